"""A stretch of a long stream, with the views of it that the sieve needs, each made only when asked for."""

from collections import Counter
from functools import cached_property

from flux.trimming import outlines
from flux.trimming.grading import CAPTURED, CHANGE, LABEL

BEFORE = 12
_AFTER = 300
_COMMON = 32


class Block:
    """Some lines of the stream. `earlier` is the ones just before them, at negative positions."""

    def __init__(self, text: bytes, start: int, earlier: list[bytes]) -> None:
        self.text, self.start, self.earlier = text, start, earlier
        self.lines = text.split(b"\n")

    def __getitem__(self, index: int) -> bytes:
        return self.lines[index] if index >= 0 else self.earlier[index]

    @cached_property
    def _marked(self) -> bytes:
        return outlines.marked(self.text)

    @cached_property
    def shapes(self) -> list[bytes]:
        return outlines.shapes(self._marked)

    @cached_property
    def words(self) -> list[bytes]:
        return outlines.words(self.text)

    @cached_property
    def outlines(self) -> list[bytes]:
        return outlines.outlines(self._marked, self.words)

    @cached_property
    def shape_tally(self) -> Counter[bytes]:
        return Counter(self.shapes)

    @cached_property
    def outline_tally(self) -> Counter[bytes]:
        return Counter(self.outlines)

    def after(self, index: int) -> range:
        """How far a diagnostic may reach: over diffs, indented lines that are not the usual noise, and a few others."""
        end, loose = index + 1, -_AFTER if LABEL.match(self.lines[index]) else 0
        while end < min(index + _AFTER, len(self.lines)) and loose < BEFORE:
            line = self.lines[end]
            if CAPTURED.match(line):
                loose = -_AFTER
            elif line.strip() and not CHANGE.match(line):
                indented = line[:1] in b" \tE|#"
                loose += (1 if indented else 6) if self._common(end) else not indented
            end += 1
        return range(index + 1, end)

    def before(self, index: int) -> range:
        start, earliest = index - 1, max(index - BEFORE, -len(self.earlier))
        while start > earliest and (start < 0 or not self._common(start)):
            start -= 1
        return range(max(start, earliest), index)

    def _common(self, index: int) -> bool:
        usual = self.outline_tally[self.outlines[index]] > len(self.lines) // 10
        return bool(self.lines[index]) and (usual or self.shape_tally[self.shapes[index]] > _COMMON)
