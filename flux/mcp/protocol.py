"""JSON-RPC messages, and what the two transports have in common."""

import json
from collections.abc import Generator
from typing import Any, Protocol

from flux.messages import Json
from flux.text import one_line, well_formed

MAX_MESSAGE = 64_000_000  # bytes


class Failure(Exception):
    """A request that gave no result. The message completes a sentence that begins with the server's name."""


class Disconnected(Failure):
    """The server is gone, or is not an MCP server."""


class TimedOut(Failure):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"did not answer for {seconds:g} seconds")


class Refused(Failure):
    """An error from the server. `status` is HTTP's, if the request was turned away before it was carried out."""

    def __init__(self, error: Any, status: int = 0) -> None:
        error = error if isinstance(error, dict) else {"message": error}
        super().__init__(f"answered with an error: {one_line(str(error.get('message')), 2000)}")
        self.code, self.data, self.status = error.get("code"), error.get("data"), status


class Transport(Protocol):
    def exchange(self, request: Json, headers: dict[str, str], silence: float) -> Generator[Json, None, None]:
        """Send a request, and yield the messages that concern it. Raises a Failure rather than end."""

    def send(self, message: Json, headers: dict[str, str]) -> None:
        """Send a message that gets no answer."""

    def obituary(self) -> str:
        """How the server ended, if it is known to have."""

    def close(self) -> None: ...


def encode(message: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode()


def decode(text: str) -> list[Json]:
    """The messages in a line or an event. Servers do print other things, and those are skipped."""
    try:
        found = json.loads(text, parse_constant=lambda _: None)
        if "\\ud" in text or "\\uD" in text:
            found = json.loads(well_formed(json.dumps(found, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return []
    return [message for message in (found if isinstance(found, list) else [found]) if isinstance(message, dict)]


def reply_to(message: Json) -> Json | None:
    """The answer to a server's own request, if that is what this is. flux offers servers nothing but `ping`."""
    if "method" not in message or "id" not in message:
        return None
    if message["method"] == "ping":
        return {"id": message["id"], "result": {}}
    return {"id": message["id"], "error": {"code": -32601, "message": "Method not found"}}


def concerns(message: Json, request_id: object) -> bool:
    """Whether this is the answer to that request, or news of its progress."""
    if message.get("method") == "notifications/progress":
        return isinstance(params := message.get("params"), dict) and params.get("progressToken") == request_id
    return "method" not in message and message.get("id") == request_id
