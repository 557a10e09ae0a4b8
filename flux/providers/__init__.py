"""Model services: their catalog, their keys and their wire formats."""
