"""Who works here: their accounts, what each may do, and a record of what they did."""
