"""A conversation as every provider sees it, before a wire format spells it out."""

from typing import Any, Literal

from msgspec import Struct

Json = dict[str, Any]


class _Part(Struct, tag=str.lower, omit_defaults=True):
    """`opaque` is what a provider wants back untouched, such as a signature. Only its own adapter reads it."""


class Text(_Part):
    text: str
    opaque: Json | None = None


class Thinking(_Part):
    text: str
    opaque: Json | None = None


class Call(_Part):
    id: str
    name: str
    arguments: str  # JSON text as the model wrote it; in a Request, always a valid object
    opaque: Json | None = None


class Image(_Part):
    media_type: str
    data: str  # base64


class Output(_Part):
    """The answer to a call."""

    call_id: str
    text: str
    is_error: bool = False
    images: list[Image] = []


ReplyPart = Text | Thinking | Call
Part = Text | Thinking | Call | Image | Output


def text_of(parts: list[ReplyPart]) -> str:
    return "".join(part.text for part in parts if isinstance(part, Text))


class Message(Struct):
    role: Literal["user", "assistant"]
    parts: list[Part]


class ToolSpec(Struct):
    name: str
    description: str
    schema: Json


class Request(Struct):
    """A valid prompt. Roles alternate, each call's output leads the next message, and no text is blank.

    Call ids are unique and match `[A-Za-z0-9_-]{1,40}`. Thinking and `opaque` data are present only where the
    model being asked made them. `stale_thinking` says that some of it is signed against an earlier prefix.
    """

    system: str
    tools: list[ToolSpec]
    messages: list[Message]
    stale_thinking: bool = False


class Usage(Struct, omit_defaults=True):
    """Tokens, in buckets that do not overlap."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.cache_write_1h


class Price(Struct):
    """Dollars for a million tokens in each bucket."""

    input: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float

    def of(self, usage: Usage) -> float:
        return float(sum(getattr(self, bucket) * getattr(usage, bucket) for bucket in self.__struct_fields__)) / 1e6


Stop = Literal["end", "length", "window", "refusal", "interrupted", "error"]


class Reply(Struct):
    """What has arrived of an answer. It is filled in as it streams, so an interruption keeps it."""

    parts: list[ReplyPart] = []
    usage: Usage | None = None  # None until the provider has reported believable figures
    stop: Stop | None = None  # "end" also for a reply that ends in calls; None while unfinished
    detail: str = ""  # the reason given for a refusal
    accepted: bool = False  # the provider began to answer, so the request is billed
    billed: float | None = None  # dollars, where the provider says what it charged
    allowance: str = ""  # what is left of a subscription plan, in words, where the provider says
