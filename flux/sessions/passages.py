"""Cutting a log into runs of whole lines, each of which can be read without the rest."""

import os
from collections.abc import Iterator
from pathlib import Path

from flux.sessions import log
from flux.sessions.entries import VERSION, Entry, Forked, Header, Partial, Title, User
from flux.sessions.matching import texts
from flux.sessions.state import State

SIZE = 8192  # a passage ends at the first chance after this many bytes
_ENDING = 1 << 19  # bytes

# No Partial entry is left waiting after one of these, so a cut there parts no phrase.
_CLOSING = (b'{"type":"user"', b'{"type":"assistant"', b'{"type":"result"')


def cut(data: bytes, start: int = 0, size: int = SIZE) -> Iterator[tuple[int, int]]:
    """The start and end of each passage. All but the last stay as they are when the log grows."""
    while start < len(data):
        end = data.rfind(b"\n", start, start + size) + 1 or start
        closed = False
        while not closed and end < len(data):
            closed = data.startswith(_CLOSING, end)
            end = data.find(b"\n", end) + 1 or len(data)
        yield start, end
        start = end


def said(passage: bytes) -> list[tuple[Entry, str]]:
    """Each searchable text, titles included, with the entry that holds it."""
    entries = log.decode(passage)[0]
    if Partial in map(type, entries):
        entries = _folded(entries).entries
    return [(entry, text) for entry in entries for text in ([entry.text] if isinstance(entry, Title) else texts(entry))]


def ending(path: Path) -> list[Entry]:
    """A session's entries from its last prompt on, or as many of them as the end of its log holds."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _ENDING))
            timeline = _folded(log.decode(file.read())[0]).timeline
    except OSError:
        return []
    return timeline[max((at for at, entry in enumerate(timeline) if isinstance(entry, User)), default=0) :]


def _folded(entries: list[Entry]) -> State:
    """What some of a log's entries come to, with whatever was still arriving at their end."""
    state = State(Header(VERSION, "", "", ""))
    for entry in (*entries, Forked()):  # the extra entry settles the Partial ones
        state.apply(entry)
    return state
