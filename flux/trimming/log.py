"""Trims a stream that may be a log. Importing this compiles the patterns, so short output never does."""

from flux.trimming import genre
from flux.trimming.grading import Kind
from flux.trimming.hints import Hint
from flux.trimming.lines import Line
from flux.trimming.noise import drop_noise, drop_refrain, drop_runs_of_passes
from flux.trimming.recording import Artifact
from flux.trimming.report import report
from flux.trimming.screen import Screen
from flux.trimming.sieve import Sieve

_WORTH_IT = 0.8  # output that fits is trimmed only if that leaves less than this share of it
_EDGE = 20


class Log:
    def __init__(self) -> None:
        self._screen = Screen()
        self._sieve = Sieve()
        self._lines: list[Line] = []

    def feed(self, data: bytes) -> None:
        for block in self._screen.feed(data):
            self._sieve.add(block)

    def trim(self, hint: Hint, size: int, limit: int) -> bool:
        """End the stream and mark its noise. False where it is better passed on as it is, or cut by position."""
        lines = self._lines = self._sieve.finish(self._screen.flush())
        fits = size <= limit
        binary = self._screen.had_binary
        if not binary:
            if hint == "data" and not genre.may_be_log(lines):
                return False
            if genre.is_document(lines) and (fits or hint == "data" or not genre.has_complaint(lines)):
                return False
            if not (fits or genre.may_be_log(lines) or genre.has_diagnostic(lines) or genre.is_log(lines)):
                return self._trim_cautiously()
        if binary or not fits:
            drop_noise(lines)
            return True
        if hint == "chained":
            drop_runs_of_passes(lines)
        elif genre.is_log(lines):
            drop_noise(lines)
        elif genre.has_diagnostic(lines):
            drop_noise(lines, maybe_data=True)
        else:
            drop_refrain(lines)
            if not any(line.dropped for line in lines):
                return self._screen.erased > size // 10
        left = sum(len(line.text) + 1 for line in lines if line.dropped is None)
        return left < _WORTH_IT * size

    def _trim_cautiously(self) -> bool:
        """Too long to pass on, and neither clearly data nor clearly a log: show how it starts and ends as well."""
        lines = self._lines
        if len(lines) < _EDGE and all(line.kind < Kind.WARNING for line in lines):
            return False
        drop_noise(lines)
        for line in lines[:_EDGE] + lines[-_EDGE:]:
            if line.dropped == "similar":
                line.dropped = None
        return True

    def report(self, artifact: Artifact, room: int) -> str:
        return report(self._lines, artifact, room, self._sieve.uncounted)
