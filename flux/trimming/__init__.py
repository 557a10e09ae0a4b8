"""Cutting long command output down to what the model needs."""
