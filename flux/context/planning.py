"""Deciding what to prune and where to cut. Sizes here are rough tokens."""

from msgspec import Struct

from flux.config import CompactionSettings
from flux.context import measure
from flux.context.request import placeholder
from flux.context.view import View
from flux.providers.model import Model
from flux.sessions.entries import Assistant, Entry, Note, Result, Spend, User
from flux.tokens import rough

_PRUNE_BEFORE = 0.1  # how far below `at` pruning starts
_REAL_SHARE = 0.15  # of the usable window
_SMALL_RESULT = 100  # tokens; a placeholder would save next to nothing


class Room(Struct):
    """A model's window, in its own tokens."""

    window: int
    usable: int
    keep: int
    prune_at: float
    compact_at: float

    @property
    def step(self) -> float:
        """The least that is worth a break."""
        return _REAL_SHARE * self.usable


def room(model: Model, settings: CompactionSettings) -> Room:
    quarter = model.window // 4
    usable = model.window - min(settings.reserve, quarter, model.output)
    keep = min(settings.keep_recent, quarter)
    return Room(model.window, usable, keep, (settings.at - _PRUNE_BEFORE) * usable, settings.at * usable)


def plan_prune(view: View, room: Room, used: int, scale: float) -> list[int]:
    """Old results to prune, if together they free a real share of the window and spare a compaction."""
    last_reply = max((entry.n for entry in view.talk if isinstance(entry, Assistant)), default=0)
    first_kept = min(last_reply, plan_cut(view, room.keep / scale, room.usable / scale))  # only what has been seen
    old = [e for e in view.talk if isinstance(e, Result) and e.n < first_kept and e.n not in view.pruned]
    old = [result for result in old if measure.entry_size(result, view) > _SMALL_RESULT and not result.said]
    freed = scale * sum(measure.entry_size(result, view) - rough(placeholder(result)) for result in old)
    return [r.n for r in old] if freed >= room.step and used - freed < room.compact_at else []


def too_soon(timeline: list[Entry], view: View, room: Room, used: int) -> bool:
    """Whether the last compaction left the context full, and little has been added since."""
    start = view.compaction.n if view.compaction else float("inf")
    after = next((e for e in timeline if e.n > start and isinstance(e, Spend) and e.purpose == "agent"), None)
    return after is not None and after.usage.prompt >= room.prune_at and used < after.usage.prompt + room.step


def plan_cut(view: View, keep: float, usable: float) -> int:
    """The first entry to keep word for word, or 0 if everything fits in `keep`.

    A reply and its results stay together. The newest message is kept whatever its size, since the model has yet to
    answer it, unless it is a round of results that would fill most of the window.
    """
    total = first = 0
    for entry in reversed(view.talk):
        total += measure.entry_size(entry, view)
        if not isinstance(entry, (User, Assistant)):
            continue
        if total > keep:
            if first:
                return first
            if isinstance(entry, Assistant) and total > usable * 2 / 3:
                return view.talk[-1].n + 1
            return entry.n if any(e.n < entry.n and not isinstance(e, Note) for e in view.talk) else 0
        first = entry.n
    return 0
