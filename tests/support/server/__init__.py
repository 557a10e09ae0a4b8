"""A strict model server on loopback that bills like a real one.

It speaks Anthropic Messages, Chat Completions and Responses, answers 400 to what the real APIs refuse, and keeps a
prompt cache by Anthropic's rules. A script plays the model. A token is four bytes.
"""

from tests.support.server.exchange import PRICES, Reply, Request, Visit
from tests.support.server.provider import Provider

__all__ = ["PRICES", "Provider", "Reply", "Request", "Visit"]
