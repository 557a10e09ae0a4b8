"""Trims a stream that may be a log. Importing this compiles the patterns, so short output never does."""

from flux.trimming import genre
from flux.trimming.grading import Kind
from flux.trimming.hints import Hint
from flux.trimming.noise import drop_noise
from flux.trimming.recording import Artifact
from flux.trimming.report import report
from flux.trimming.screen import Screen
from flux.trimming.sieve import Sieve

_WORTH_IT = 0.8  # output that fits is trimmed only if that leaves less than this share of it
_EDGE = 40


class Log:
    def __init__(self) -> None:
        self._screen = Screen()
        self._sieve = Sieve()

    def feed(self, data: bytes) -> None:
        for block in self._screen.feed(data):
            self._sieve.add(block)

    def trim(self, hint: Hint, size: int, limit: int) -> bool:
        """End the stream and mark its noise. False where it is better passed on as it is, or cut by position."""
        for block in self._screen.flush():
            self._sieve.add(block)
        lines = self._lines = self._sieve.lines()
        if 10 * sum(len(line.text) for line in lines if line.kind == Kind.BINARY) > sum(
            len(line.text) for line in lines
        ):
            drop_noise(lines)
            return True
        complains = size > limit and hint == "unknown" and genre.has_complaint(lines)
        if genre.is_document(lines) and not complains:
            return False
        redrawn = self._screen.erased > size // 10
        if genre.is_log(lines) or (redrawn and hint == "unknown"):
            drop_noise(lines)
            return size > limit or sum(len(line.text) + 1 for line in lines if line.dropped is None) < _WORTH_IT * size
        if size <= limit or hint != "unknown" or len(lines) < 8:
            return False
        drop_noise(lines)
        for line in lines[:_EDGE] + lines[-_EDGE:]:  # it may be data after all, so show what it looks like
            if line.dropped == "similar":
                line.dropped = None
        return True

    def report(self, artifact: Artifact, room: int) -> str:
        return report(self._lines, artifact, room, overflowed=self._sieve.overflowed)
