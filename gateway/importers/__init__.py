"""Brings in what other memory systems hold on one person."""
