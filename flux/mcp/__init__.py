"""A small synchronous client for the Model Context Protocol."""
