"""Conversations on disk: the log, finding it again, and bringing in other agents' history."""
