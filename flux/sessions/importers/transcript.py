"""Another agent's session, as flux's entries."""

import functools
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from flux.errors import FluxError
from flux.messages import Image, ReplyPart, Text, Usage
from flux.providers.catalog import find_model
from flux.providers.model import Model
from flux.sessions.entries import Assistant, Compaction, Purpose, Result, Spend, User

Talk = User | Assistant | Result | Compaction


class Transcript:
    """Until it is saved, entries have no numbers, and a compaction's `first_kept` is an index into `talk`."""

    def __init__(self, saved: float) -> None:
        self.id = self.cwd = self.branch = self.title = ""
        self.talk: list[Talk] = []
        self.spends: dict[str, Spend] = {}  # by a name for the request that is the same in every copy of it
        self.now = self.created = round(saved, 3)  # the file's own time, for as long as no line has given one
        self._dated = False

    def at(self, timestamp: object) -> None:
        """Date what is added next."""
        with suppress(ValueError, OverflowError):
            moment = round(datetime.fromisoformat(str(timestamp)).timestamp(), 3)
            if 0 < moment < time.time() + 86400:
                self.created = min(self.created, moment) if self._dated else moment
                self.now, self._dated = moment, True

    def add(self, entry: Talk) -> None:
        entry.at = self.now
        self.talk.append(entry)

    def prompt(self, text: str, attachments: Sequence[Text | Image] = ()) -> None:
        if text.strip() or attachments:
            self.add(User(text, list(attachments)))

    def context(self, text: str) -> None:
        """Something that reached the model from the user's side, and was not a prompt."""
        if text.strip():
            self.add(User(text, source="shell"))

    def reply(self, parts: list[ReplyPart], model: str) -> None:
        if parts:
            self.add(Assistant(parts, model))

    def compact(self, summary: str, first_kept: int | None = None) -> None:
        """By default nothing before this point is kept."""
        text = f"The earlier part of this conversation was replaced by this summary.\n\n{summary}"
        self.add(Compaction(text, len(self.talk) if first_kept is None else first_kept, narrative=summary))

    def spend(
        self, request: str, model: str, usage: Usage, cost: float | None = None, purpose: Purpose = "agent"
    ) -> None:
        """Without a `cost` from the other agent, the request is priced from today's catalog."""
        if not (usage.prompt or usage.output):
            return
        listed = _model(model) if cost is None else None
        price = listed.price(usage.prompt) if listed else None
        cost = price.of(usage) if price else cost
        self.spends[request] = Spend(purpose, model, usage, price, cost, sent=self.now, at=self.now)


@functools.cache
def _model(name: str) -> Model | None:
    try:
        return find_model(name) if name.partition("/")[2].strip() else None
    except FluxError:
        return None
