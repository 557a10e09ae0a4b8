"""Sessions at a glance, and which are the most recent."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

import msgspec
from msgspec import Struct

from flux.errors import FluxError
from flux.sessions import index, store
from flux.sessions.entries import Spend, User
from flux.sessions.state import State, total_cost, total_usage
from flux.sessions.store import LogFile


class Summary(Struct, gc=False):
    id: str
    project: str
    title: str
    updated: float
    created: float
    turns: int = 0
    cost: float | None = None
    branch: str = ""
    parent: str = ""
    ancestors: list[str] = []
    cwd: str = ""

    @property
    def path(self) -> Path:
        return store.log_path(self.project, self.id)


class Spent(Struct, array_like=True, gc=False):
    """A session's own requests to one model on one local day."""

    day: str
    model: str
    requests: int
    unpriced: int  # requests that `cost` leaves out
    cost: float
    on_plan: float  # the part of `cost` that a subscription covered
    tokens: tuple[int, ...]  # in the order of Usage's fields


class _Facts(Struct):
    file: LogFile
    summary: Summary | None  # None if nothing was said
    spending: list[Spent]


_summary = msgspec.json.Decoder(Summary | None)
_spending = msgspec.json.Decoder(list[Spent])


def recent(project_id: str | None, limit: int | None = None, under: Path | None = None) -> list[Summary]:
    """The sessions of one project or of all, newest first, in the history or in the trash."""
    found = store.survey(project_id, under)
    if limit is None or limit >= len(found):
        return _newest_first(summaries(found))
    # No log was updated after its file's time, so only the newest files need a look. Where copying has moved
    # those times on, the index remembers the real ones.
    touched = index.attempt(_touched) or {}
    latest_possible = [touched.get((file.name, file.mtime), file.mtime + store.CLOCK_LAG) for file in found]
    order = sorted(range(len(found)), key=latest_possible.__getitem__, reverse=True)
    best: list[Summary] = []
    seen = 0
    while seen < len(order) and (len(best) < limit or best[-1].updated < latest_possible[order[seen]]):
        batch = order[seen : max(limit, seen * 2)]
        best = _newest_first([*best, *summaries([found[i] for i in batch])])[:limit]
        seen += len(batch)
    return best


def summaries(found: Sequence[LogFile]) -> list[Summary | None]:
    def remembered(database: Connection) -> dict[str, Summary | None]:
        query = "SELECT name, summary FROM facts WHERE name = ? AND size = ? AND mtime = ?"
        rows = (row for file in found for row in database.execute(query, (file.name, file.size, file.mtime)))
        return {name: _summary.decode(summary) for name, summary in rows}

    known = (index.attempt(remembered) if found else None) or {}
    known |= {facts.file.name: facts.summary for facts in _learn([file for file in found if file.name not in known])}
    return [known.get(file.name) for file in found]


def spending(found: Sequence[LogFile]) -> list[list[Spent]]:
    def remembered(database: Connection) -> dict[str, list[Spent]]:
        stamps = {file.name: (file.size, file.mtime) for file in found}
        rows = database.execute("SELECT name, size, mtime, spending FROM facts WHERE zone = ?", (_zone(),))
        return {name: _spending.decode(spent) for name, size, mtime, spent in rows if stamps.get(name) == (size, mtime)}

    known = (index.attempt(remembered) if found else None) or {}
    known |= {facts.file.name: facts.spending for facts in _learn([file for file in found if file.name not in known])}
    return [known.get(file.name, []) for file in found]


def summarise(state: State, path: Path) -> Summary:
    header, mtime = state.header, path.stat().st_mtime
    times = [entry.at for entry in (header, *state.entries[:1], *state.entries[-1:]) if entry.at > 0] or [mtime]
    latest = mtime + store.CLOCK_LAG
    return Summary(
        header.id, path.parent.name, state.title, min(max(times), latest), min(times[0], latest),
        len(state.turns), total_cost(state.spends), header.branch, header.parent, header.ancestors, header.cwd,
    )  # fmt: skip


def _newest_first(found: list[Summary | None]) -> list[Summary]:
    return sorted(filter(None, found), key=lambda summary: summary.updated, reverse=True)


def _touched(database: Connection) -> dict[tuple[str, float], float]:
    rows = database.execute("SELECT name, mtime, updated FROM facts INDEXED BY touched WHERE updated < mtime - 1")
    return {(name, mtime): updated for name, mtime, updated in rows}


def _learn(found: Sequence[LogFile]) -> list[_Facts]:
    """Read these logs, and have the index remember what they hold."""
    learned, zone, encode = [], _zone(), msgspec.json.encode
    for file in found:
        with suppress(OSError):
            learned.append(_read(file))
    rows = [
        (
            f.file.name,
            f.file.size,
            f.file.mtime,
            f.summary and f.summary.updated,
            zone,
            encode(f.summary),
            encode(f.spending),
        )
        for f in learned
    ]
    if rows:
        index.attempt(lambda database: database.executemany("REPLACE INTO facts VALUES (?,?,?,?,?,?,?)", rows))
    return learned


def _read(file: LogFile) -> _Facts:
    try:
        state = State.load(file.path)
    except FluxError:  # listed all the same, so that choosing it explains the matter
        return _Facts(file, Summary(file.id, file.project, "(saved by a newer flux)", file.mtime, file.mtime), [])
    spoken = any(isinstance(entry, User) for entry in state.entries)
    return _Facts(file, summarise(state, file.path) if spoken else None, _by_day_and_model(state.spends, file.mtime))


def _by_day_and_model(spends: list[Spend], mtime: float) -> list[Spent]:
    groups: dict[tuple[str, str], list[Spend]] = {}
    for spend in spends:
        day = time.strftime("%Y-%m-%d", time.localtime(spend.at if 0 < spend.at < 1e11 else mtime))
        groups.setdefault((day, spend.model), []).append(spend)
    return [
        Spent(
            day,
            model,
            requests=len(group),
            unpriced=sum(spend.cost is None for spend in group),
            cost=sum(spend.cost or 0 for spend in group),
            on_plan=sum(spend.cost or 0 for spend in group if spend.on_plan),
            tokens=msgspec.structs.astuple(total_usage(group)),
        )
        for (day, model), group in groups.items()
    ]


def _zone() -> str:
    return f"{time.tzname} {time.timezone} {time.altzone}"
