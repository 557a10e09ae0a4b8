"""Bringing in the sessions of other coding agents."""
