"""A project's latest session, found without the index, since `flux -c` waits for it."""

import heapq
from contextlib import suppress
from pathlib import Path

from flux.sessions import log, store

_END = 1 << 17  # bytes


def latest(project_id: str) -> Path | None:
    """The log of `recent(project_id, 1)`. In the usual case this reads only the two ends of one file."""
    newest = heapq.nlargest(2, store.survey(project_id), key=lambda file: file.mtime)
    with suppress(OSError, IndexError), open(newest[0].path, "rb") as file:
        spoken = b'\n{"type":"user"' in file.read(_END)
        file.seek(max(0, newest[0].size - _END))
        last = log.decode(file.read().rstrip().rpartition(b"\n")[2])[0][0]
        if spoken and all(last.at > other.mtime + store.CLOCK_LAG for other in newest[1:]):
            return newest[0].path
    from flux.sessions.listing import recent

    return next((summary.path for summary in recent(project_id, 1)), None)
