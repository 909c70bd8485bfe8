"""Holds conversations over two replicas while things break, and then audits what is stored."""
