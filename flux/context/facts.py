"""The part of a summary that code writes. It is made afresh from the whole log, so it never decays."""

from collections.abc import Iterable

from flux.sessions.entries import Changes, Entry, Result, User
from flux.text import count, ends, one_line

_COMMANDS = 12
_PASTE = 8000  # characters; a longer message is shortened to its ends


def summary(timeline: list[Entry], first_kept: int, narrative: str, window: int) -> str:
    """What stands for the entries before `first_kept`. The facts take about a fifth of the window at most."""
    budget = min(window, 200_000) * 4 // 9  # characters for the user's messages
    older = [entry for entry in timeline if entry.n < first_kept]
    results = [entry for entry in timeline if isinstance(entry, Result)]
    changed = dict.fromkeys(path for entry in timeline for path in _changed(entry))
    read = dict.fromkeys(path for entry in older for path in _read(entry) if path not in changed)
    commands = [r for r in results if r.command and r.n < first_kept][-min(_COMMANDS, max(3, window // 2000)) :]
    parts = {
        "Summary": narrative,
        "The user's messages, word for word (their rules still hold)": _within(_said(older, budget), budget, "\n"),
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
        if isinstance(entry, User):
            text, tag = ("", "") if entry.source == "shell" else (entry.text, entry.source.replace("typed", "message"))
        else:
            text, tag = entry.said if isinstance(entry, Result) else "", "answer"
        if text:
            shortened = ends(text, min(_PASTE, budget // 3), f'; recall "#{entry.n}" returns them')
            yield f"<{tag}>{shortened}</{tag}>"


def _changed(entry: Entry) -> Iterable[str]:
    if isinstance(entry, Changes):
        return entry.files
    return [entry.path] if isinstance(entry, Result) and entry.changed else []


def _read(entry: Entry) -> Iterable[str]:
    if isinstance(entry, User):
        return entry.digests
    return [entry.path] if isinstance(entry, Result) and entry.path else []


def _ending(result: Result) -> str:
    return "did not finish" if result.exit_code is None else f"exit {result.exit_code}"


def _within(things: Iterable[str], budget: int, separator: str) -> str:
    """All the items, or else the first and as many of the newest as fit."""
    items = list(things)
    start, room = len(items), budget - len(items[0]) if items else 0
    while start > 1 and (room := room - len(items[start - 1]) - len(separator)) >= 0:
        start -= 1
    gap = [f"[{count(start - 1, 'more item')} left out; recall finds them]"] if start > 1 else []
    return separator.join([*items[:1], *gap, *items[start:]])
