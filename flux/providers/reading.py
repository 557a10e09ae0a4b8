"""What the three wire formats share in reading a reply."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from flux.errors import ProviderError
from flux.events import TextDelta, ThinkingDelta
from flux.messages import Call, Json, Reply, ReplyPart, Text, Thinking, Usage
from flux.providers import failures, sse
from flux.providers.model import Model
from flux.text import well_formed

OnDelta = Callable[[TextDelta | ThinkingDelta], None]
_WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Draft:
    """A part that is still arriving. Its pieces are joined once, at the end."""

    def __init__(self, kind: type[ReplyPart]) -> None:
        self.kind = kind
        self.pieces: list[str] = []
        self.held = ""  # the first half of a surrogate pair, which is not shown without the second
        self.id = self.name = ""
        self.opaque: Json = {}

    def part(self) -> ReplyPart:
        text, opaque = well_formed("".join(self.pieces)), _well_formed_data(self.opaque) or None
        if issubclass(self.kind, Call):
            return Call(well_formed(self.id), well_formed(self.name), text, opaque)
        return self.kind(text, opaque)


class Reader(ABC):
    """Fills a reply from a response body, whether that is a stream of events or one JSON object."""

    def __init__(self, model: Model, reply: Reply, request_bytes: int = 0) -> None:
        self.model, self.reply = model, reply
        self.drafts: dict[Hashable, Draft] = {}
        self.ended = False  # the last event has come
        self._deltas: list[TextDelta | ThinkingDelta] = []
        # The window may be a guess, or set low on purpose, but no prompt has more tokens than bytes.
        self._most_tokens = max(model.window, model.listing.limit.context or 0, request_bytes)

    @abstractmethod
    def take(self, event: Json) -> None:
        """Handle one event, or a whole answer. Data of the wrong shape may raise what it likes."""

    def read(self, chunks: Iterable[bytes], on_delta: OnDelta) -> None:
        try:
            for document in sse.documents(chunks):
                try:
                    self._take_document(document)
                finally:
                    deltas, self._deltas = self._deltas, []
                    for delta in deltas:
                        on_delta(delta)
                if self.ended:
                    return
            if not self.is_complete():
                raise ProviderError(f"{self.model.provider.label} ended its answer early.", retryable=True)
        except BaseException:
            self.reply.stop = None
            raise
        finally:
            parts = [draft.part() for draft in self.drafts.values()]
            self.reply.parts = [part for part in parts if isinstance(part, Call) or part.text or part.opaque]

    def is_complete(self) -> bool:
        """Whether a body that ends here, without its last event, holds the whole answer."""
        return False

    def _take_document(self, document: str) -> None:
        if document == "[DONE]":
            return self.take({"type": "done"})
        try:
            event = json.loads(document, strict=False)
            self.take(event)
            if event.get("error") or event.get("type") == "error" or event.get("object") == "error":
                raise failures.from_event(self.model, event)
        except _WRONG_SHAPE:
            if document.startswith(("<", "[")):
                raise failures.from_response(self.model, 200, {}, document) from None
            label = self.model.provider.label
            raise ProviderError(f"{label} sent an answer that is cut off or malformed.", retryable=True) from None
        self.reply.accepted = True
        return None

    def draft(self, key: Hashable, kind: type[ReplyPart]) -> Draft:
        if (key, kind) not in self.drafts:
            self.drafts[key, kind] = Draft(kind)
        return self.drafts[key, kind]

    def add(self, draft: Draft, piece: Any) -> None:
        """More text, thinking or arguments. Some servers send arguments as an object."""
        if draft.kind is Call and isinstance(piece, (dict, list)):
            piece = json.dumps(piece, ensure_ascii=False)
        if not (piece := string(piece)):
            return
        draft.pieces.append(piece)
        if draft.kind is not Call:
            shown = draft.held + piece
            draft.held = shown[-1] if "\ud800" <= shown[-1] <= "\udbff" else ""
            if shown := well_formed(shown.removesuffix(draft.held)):
                self._deltas.append(ThinkingDelta(shown) if draft.kind is Thinking else TextDelta(shown))

    def add_text(self, key: Hashable, piece: Any) -> None:
        if piece:
            self.add(self.draft(key, Text), piece)

    def count(self, usage: Callable[[], Usage]) -> None:
        """Record the provider's figures, unless they are impossible."""
        try:
            used = usage()
            believable = used.input >= 0 and 0 < used.prompt <= self._most_tokens and used.output <= self._most_tokens
        except _WRONG_SHAPE:
            believable = False
        self.reply.usage = used if believable else None


def string(value: Any) -> str:
    if value is not None and not isinstance(value, str):
        raise TypeError(value)
    return value or ""


def figure(usage: Json | None, key: str) -> int:
    """A count of tokens. Missing and null both mean none."""
    value = (usage or {}).get(key)
    if value is None:
        return 0
    if isinstance(value, bool) or value != int(min(value, 1e15)) or value < 0:
        raise ValueError(value)
    return int(value)


def nested_usage(prompt: int, details: Json | None, output: int) -> Usage:
    """OpenAI's formats count cached tokens inside the prompt's total."""
    read, written = figure(details, "cached_tokens"), figure(details, "cache_write_tokens")
    return Usage(input=prompt - read - written, cache_read=read, cache_write=written, output=output)


def _well_formed_data(value: Any, depth: int = 0) -> Any:
    """Opaque data goes into the log and into later requests, so it must be encodable."""
    if isinstance(value, str):
        return well_formed(value)
    if depth > 32:
        return None
    if isinstance(value, list):
        return [_well_formed_data(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {well_formed(key): _well_formed_data(item, depth + 1) for key, item in value.items()}
    return value
