"""Turns a command's stream of output into what the model is told."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from flux import text
from flux.trimming import cutting
from flux.trimming.binary import garbled, legible
from flux.trimming.recording import Recording

if TYPE_CHECKING:
    from flux.trimming.hints import Hint
    from flux.trimming.log import Log

_SHORT = 4096  # output up to this size is never trimmed
_STEP = 2**18


class Captured(Struct):
    text: str  # what the model is told
    size: int  # bytes of raw output
    lines: int  # lines of raw output
    artifact: Path | None  # the untouched output, if anything was left out and it could be saved


class Capture:
    """Takes output in any chunks. `trim=False` leaves only the cut at `limit` bytes."""

    def __init__(self, command: str, artifacts: Path, *, trim: bool, limit: int) -> None:
        self._command, self._artifacts, self._trim, self._limit = command, artifacts, trim, limit
        self._output = Recording()
        self._hint: Hint | None = None
        self._log: Log | None = None
        self._commits = 0
        self._seam = b"\n"

    def feed(self, data: bytes) -> None:
        for start in range(0, len(data), _STEP):
            part = data[start : start + _STEP]
            self._output.add(part)
            if self._hint:
                self._analyse(part)
            elif self._output.size > self._limit:
                self._start()

    def finish(self) -> Captured:
        output = self._output
        fits = output.size <= self._limit
        start = bytes(output.head[: self._limit])
        binary = garbled(start)
        if not self._hint and (output.size > _SHORT or binary):
            self._start()
        trimmed = False
        if self._log and self._hint:
            trimmed = self._log.trim(self._hint, output.size, self._limit)
        if fits and not trimmed and not binary and (whole := legible(start)) == start.decode(errors="replace"):
            return Captured(whole, output.size, output.lines, None)

        artifact = output.save(self._artifacts.absolute() / f"{os.urandom(4).hex()}.log")
        note = f"[{'Trimmed' if trimmed else 'Cut'} from {text.size(output.size)}. {artifact.notice}]"
        room = max(self._limit - len(note.encode()) - 100, 300)
        if trimmed and self._log:
            body = self._log.report(artifact, room)
        elif binary:
            body = artifact.gap(1, output.lines, "binary")
        elif fits:
            body = legible(start).removesuffix("\n")
        elif self._hint == "listing":
            body = cutting.first_results(output, artifact, room, self._commits)
        else:
            body = cutting.ends(output, artifact, room)
        return Captured(f"{body}\n{note}", output.size, output.lines, artifact.path)

    def _start(self) -> None:
        """Begin the work that short output is spared, on all that has come so far."""
        from flux.trimming.hints import hint

        self._hint = hint(self._command)
        asked_for = self._hint in ("data", "mixed") and self._output.size <= self._limit
        if self._trim and self._hint != "listing" and not asked_for:
            from flux.trimming.log import Log

            self._log = Log()
        self._analyse(self._output.last(self._output.size))

    def _analyse(self, data: bytes) -> None:
        if self._log:
            self._log.feed(data)
        elif self._output.head.startswith(b"commit "):
            joined = self._seam + data
            self._commits += joined.count(b"\ncommit ")
            self._seam = joined[-7:]
