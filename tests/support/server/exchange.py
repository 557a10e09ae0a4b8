"""What a test sees of a request, and what it tells the model to answer."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

from msgspec import Struct, field

Json = dict[str, Any]

# Dollars for a million tokens, as for Claude Opus 5.5.
PRICES = {"input": 4.0, "output": 20.0, "cache_read": 0.2, "cache_write": 5.0, "cache_write_1h": 8.0}
SIGNED = "signed"  # how this server's own signatures begin; those from recordings are not checked

# Places in a stream of events.
BETWEEN_PIECES = "between pieces"
AFTER_TEXT = "after text"


class Reply(Struct):
    text: str = ""
    calls: list[tuple[str, Json]] = []
    thinking: str = ""  # signed against the prompt, as current models do
    stop: str | None = None  # overrides the stop reason, in the wire format's own words
    usage: dict[str, int] | None = None  # overrides the billed tokens, keyed like PRICES
    status: int = 200  # any other status sends `text` as the error's message
    headers: dict[str, str] = {}
    raw: bytes | None = None  # a body that is sent as it is
    hang: float = 0  # seconds of silence after the text, before the stream ends
    cut: bool = False  # drop the connection after the text
    pause: float = 0  # seconds between the pieces of the text


class Block(Struct):
    """One unit of the prompt, in the order that the cache sees them."""

    role: str  # tools, system, user or assistant
    kind: str  # tool, text, tool_use, tool_result, thinking...
    text: str
    call_id: str = ""  # for thinking, the signature
    breakpoint: Json | None = None

    @property
    def tokens(self) -> int:
        return 3 + len(self.text.encode(errors="replace")) // 4

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.role, self.text, self.call_id


class Visit(Struct):
    """Any HTTP request."""

    target: str  # the path and the query
    headers: Mapping[str, str]
    data: bytes
    client_port: int

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.data.decode()))


class Request(Struct):
    """A request for a model's reply."""

    wire: str  # anthropic, chat or responses
    body: Json
    blocks: list[Block]
    at: float
    headers: Mapping[str, str]
    refused: str = ""
    usage: Counter[str] = field(default_factory=Counter)
    dollars: float = 0

    def texts(self, role: str | None = None, kind: str | None = None) -> list[str]:
        return [b.text for b in self.blocks if role in (None, b.role) and kind in (None, b.kind)]

    @property
    def text(self) -> str:
        return "\n".join(self.texts())

    @property
    def tokens(self) -> int:
        return sum(block.tokens for block in self.blocks)

    @property
    def warming(self) -> bool:
        return self.body.get("max_tokens") in (0, 1)

    def extends(self, earlier: "Request") -> bool:
        mine, theirs = ([block.identity for block in request.blocks] for request in (self, earlier))
        return mine[: len(theirs)] == theirs


def dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def parts(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def plain(content: Any) -> str:
    return "".join(part.get("text", "") for part in parts(content))


def pieces(text: str) -> list[str]:
    size = max(7, len(text) // 200)
    return [text[i : i + size] for i in range(0, len(text), size)]


def signature(before: list[Block]) -> str:
    signed = [block.identity for block in before if block.kind != "thinking"]
    return SIGNED + hashlib.sha256(dump(signed).encode()).hexdigest()
