"""Conversing and reflecting with a language model, which is never taken on trust."""
