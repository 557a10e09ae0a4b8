"""The turn loop and the requests that it makes. Nothing here prints."""
