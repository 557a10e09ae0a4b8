"""What flux knows about the folder that it works in."""
