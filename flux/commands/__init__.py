"""Slash commands. Handlers return data, and the front end formats it."""
