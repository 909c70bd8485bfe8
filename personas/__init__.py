"""What was meant, and what to say."""
