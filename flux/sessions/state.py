"""Folding a log's entries into what the session is now."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from flux.messages import Text, Usage
from flux.sessions import log
from flux.sessions.entries import (
    OWN_COMMAND,
    VERSION,
    Assistant,
    Changes,
    Choice,
    Entry,
    Forked,
    Header,
    Limit,
    Partial,
    Result,
    Rewind,
    Spend,
    Title,
    User,
)
from flux.text import ends, one_line

E = TypeVar("E")

UNKNOWN_OUTCOME = "flux stopped before this call finished, so its outcome is unknown. Check before you repeat it."


class State:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.entries: list[Entry] = []  # all but the header; of Partial entries, only what they came to
        self.timeline: list[Entry] = []  # those that no rewind has taken back
        self.rewinds: list[tuple[Rewind, list[Entry]]] = []  # those still in force, each with the timeline it left
        self.spends: list[Spend] = []  # this session's own, rewound or not
        self.inherited: list[Spend] = []  # made before it was forked
        self.limits: dict[str, int] = {}
        self.name = self.model = self.thinking = self.mode = ""
        self.last_n = 0
        self.damaged = 0
        self.cut_short = False  # the log ends in something that was still arriving
        self._partials: list[Partial] = []

    @classmethod
    def load(cls, path: Path) -> "State":
        """A damaged line costs only itself; if it was the header, `cwd` and `root` are empty."""
        entries, damaged = log.decode(log.read(path))
        first = entries[0] if entries else None
        state = cls(first if isinstance(first, Header) else Header(VERSION, path.stem, "", ""))
        state.header.id = path.stem
        state.damaged = damaged
        for entry in entries:
            state.apply(entry)
        state.cut_short = bool(state._partials)
        state._settle()
        return state

    def apply(self, entry: Entry) -> None:
        self.last_n = max(self.last_n, entry.n)
        if isinstance(entry, Partial):
            self._add_partial(entry)
            return
        if self._partials and not isinstance(entry, (Spend, Changes)):  # these two are logged from the background
            if supersedes(entry, self._partials[0]):
                self._partials = []
            self._settle()
        if isinstance(entry, Header):
            return
        self.entries.append(entry)
        if isinstance(entry, Rewind):
            self._rewind(entry)
            return
        self.timeline.append(entry)
        if isinstance(entry, Spend):
            self.spends.append(entry)
        elif isinstance(entry, Choice):
            self.model = entry.model or self.model
            self.thinking = entry.thinking or self.thinking
            self.mode = entry.mode or self.mode
        elif isinstance(entry, Title):
            self.name = entry.text
        elif isinstance(entry, Limit):
            self.limits[entry.model] = entry.tokens
        elif isinstance(entry, Forked):
            self.inherited += self.spends
            self.spends = []

    @property
    def title(self) -> str:
        """The name that the user gave, or else the first prompt."""
        said = [entry for entry in self.entries if isinstance(entry, User)]
        first = next((entry for entry in said if entry.source == "typed"), said[0] if said else None)
        return one_line(self.name, 200) or one_line(first.text if first else "") or "(untitled)"

    @property
    def turns(self) -> list[User]:
        return [entry for entry in self.timeline if isinstance(entry, User) and entry.source in ("typed", "review")]

    def last(self, kind: type[E]) -> E | None:
        return next((entry for entry in reversed(self.timeline) if isinstance(entry, kind)), None)

    def _add_partial(self, entry: Partial) -> None:
        if entry.restart:
            self._partials = []
        elif self._partials and self._partials[0].call_id != entry.call_id:
            self._settle()
        self._partials.append(entry)

    def _settle(self) -> None:
        """Turn what was still arriving when flux died into an ordinary entry."""
        partials, self._partials = self._partials, []
        if not partials:
            return
        first, text = partials[0], "".join(partial.text for partial in partials)
        if not first.call_id:
            self.apply(Assistant([Text(text)], self.model, "interrupted", n=first.n, at=first.at))
        elif first.call_id == OWN_COMMAND:
            self.apply(User(f"{ends(text, 30_000)}\n[cut short]", source="shell", n=first.n, at=first.at))
        else:
            text = f"{UNKNOWN_OUTCOME} It had printed:\n{ends(text, 60_000)}"
            self.apply(Result(first.call_id, text, is_error=True, n=first.n, at=first.at))

    def _rewind(self, entry: Rewind) -> None:
        if entry.to:
            self.rewinds.append((entry, self.timeline))
            self.timeline = [kept for kept in self.timeline if kept.n < entry.to]
        elif self.rewinds:
            self.timeline = self.rewinds.pop()[1]


def supersedes(entry: Entry, partial: Partial) -> bool:
    """Whether the entry is the finished form of what was arriving."""
    if partial.call_id == OWN_COMMAND:
        return isinstance(entry, User) and entry.source == "shell"
    if partial.call_id:
        return isinstance(entry, Result) and entry.call_id == partial.call_id
    return isinstance(entry, Assistant)


def total_cost(spends: Iterable[Spend]) -> float | None:
    """Dollars, or None if any request had no known price."""
    costs = [spend.cost for spend in spends]
    return None if None in costs else sum(cost or 0 for cost in costs)


def total_usage(spends: Iterable[Spend]) -> Usage:
    usages = [spend.usage for spend in spends]
    return Usage(*(sum(getattr(usage, bucket) for usage in usages) for bucket in Usage.__struct_fields__))
