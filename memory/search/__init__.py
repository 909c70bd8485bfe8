"""Finding what is relevant among everything that is held on one caller."""
