"""The part of a summary that code writes. It is made afresh from the whole log, so it never decays."""

from collections.abc import Iterable

from flux.sessions.entries import Changes, Entry, Result, User
from flux.text import count, ends, one_line

_COMMANDS = 12
_PASTE = 8000  # bytes; a longer message is shortened to its ends


def summary(timeline: list[Entry], first_kept: int, narrative: str, window: int) -> str:
    """What stands for the entries before `first_kept`. The facts take about a quarter of the window at most."""
    budget = min(window, 200_000) * 4 // 9  # bytes for the user's messages
    older = [entry for entry in timeline if entry.n < first_kept]
    changed = dict.fromkeys(path for entry in timeline for path in _changed(entry))
    read = dict.fromkeys(path for entry in older for path in _read(entry) if path not in changed)
    ran = [entry for entry in older if isinstance(entry, (Result, User)) and entry.command]
    commands = ran[-min(_COMMANDS, max(3, window // 2000)) :]
    parts = {
        "Summary": narrative,
        "The user's messages, word for word (their rules still hold)": _within(_said(older, budget), budget, "\n"),
        "Findings of reviews and merged branches": _within(_findings(older, budget // 4), budget // 4, "\n"),
        "Files changed": _within(changed, budget // 2, ", "),
        "Files read": _within(read, budget // 5, ", "),
        "Recent commands": "\n".join(f"- {one_line(r.command, 200)} → {_ending(r)}" for r in commands),
    }
    return "\n\n".join([
        "<flux>The earlier conversation was compacted into what follows. Nothing is lost: the recall tool searches "
        "all of it, with the full output of every command. Carry on with the open work.</flux>",
        *(f"# {heading}\n{text}" for heading, text in parts.items() if text),
    ])  # fmt: skip


def _said(entries: list[Entry], budget: int) -> Iterable[str]:
    for entry in entries:
        if isinstance(entry, User) and entry.source == "typed":
            attached = f' [recall "#{entry.n}" returns what was attached]' if entry.attachments else ""
            yield f"<message>{_shortened(entry.text, entry, budget)}</message>{attached}"
        elif isinstance(entry, Result) and entry.said:
            yield f"<answer>{_shortened(entry.said, entry, budget)}</answer>"


def _findings(entries: list[Entry], budget: int) -> Iterable[str]:
    for entry in entries:
        if isinstance(entry, User) and entry.source in ("review", "merge"):
            yield f"<{entry.source}>{_shortened(entry.text, entry, budget)}</{entry.source}>"


def _shortened(text: str, entry: Entry, budget: int) -> str:
    characters = min(_PASTE, budget // 3) * len(text) // max(1, len(text.encode()))
    return ends(text, characters, f'; recall "#{entry.n}" returns them')


def _changed(entry: Entry) -> Iterable[str]:
    if isinstance(entry, Changes):
        return entry.files
    return [entry.path] if isinstance(entry, Result) and entry.changed else []


def _read(entry: Entry) -> Iterable[str]:
    if isinstance(entry, User):
        return entry.digests
    return [entry.path] if isinstance(entry, Result) and entry.path else []


def _ending(result: Result | User) -> str:
    return "did not finish" if result.exit_code is None else f"exit {result.exit_code}"


def _within(things: Iterable[str], budget: int, separator: str) -> str:
    """All the items, or else the first and as many of the newest as fit."""
    items = list(things)
    start, room = len(items), budget - len(items[0].encode()) if items else 0
    while start > 1 and (room := room - len(items[start - 1].encode()) - len(separator)) >= 0:
        start -= 1
    gap = [f"[{count(start - 1, 'more item')} left out; recall finds them]"] if start > 1 else []
    return separator.join([*items[:1], *gap, *items[start:]])
