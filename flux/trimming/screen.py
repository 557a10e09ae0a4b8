"""Turns raw bytes into the lines that a terminal would be left showing, without changing their numbering."""

import re
from collections.abc import Iterator

from flux.trimming.binary import garbled, salvaged
from flux.trimming.grading import Kind, grade
from flux.trimming.outlines import marked, shapes

BLOCK = 2**18
_LAST = 2**16  # kept back, so that the last block holds the closing summary
WIDEST = 6000
_ENDS = 1500  # of a longer line, this much is kept at each end
_EXCERPTS = 8

_TO_FIRST_COLUMN = re.compile(rb"\x1b\[[01]?G")
_SEQUENCE = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]{0,2000}+(?:\x07|\x1b\\)|[ -/]{0,2}[0-~])")
_ALARMS = (b"error", b"fail", b"warn", b"fatal", b"panic", b"exception")
CLIPPED = "[… part of a long line]".encode()


class Screen:
    """Takes output in any chunks, and gives it back in blocks of whole lines."""

    def __init__(self) -> None:
        self.erased = 0  # bytes of colour codes and of text that was drawn over
        self.had_binary = False
        self._waiting = bytearray()
        self._unfinished = b""

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._waiting += data
        while len(self._waiting) >= BLOCK + _LAST:
            block, ended, rest = (self._unfinished + self._waiting[:BLOCK]).rpartition(b"\n")
            del self._waiting[:BLOCK]
            if len(rest) > BLOCK:  # the end stays raw, since a redraw or a sequence may be cut in two there
                rest = self._cleaned(rest[:-WIDEST]) + rest[-WIDEST:]
            self._unfinished = rest
            if ended:
                yield self._cleaned(block)

    def flush(self) -> bytes:
        """The last block."""
        return self._cleaned((self._unfinished + self._waiting).removesuffix(b"\n"))

    def _cleaned(self, block: bytes) -> bytes:
        if garbled(block):
            self.had_binary = True
            block = b"\n".join(map(salvaged, block.split(b"\n")))
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").removesuffix(b"\r")
        self.erased += len(block)
        if b"\x1b" in block:
            block = _SEQUENCE.sub(b"", _TO_FIRST_COLUMN.sub(b"\r", block))
        block = block.replace(b"\b", b"")
        if b"\r" in block:
            block = b"\n".join([_last_drawn(line) if b"\r" in line else line for line in block.split(b"\n")])
        self.erased -= len(block)
        step = WIDEST // 2
        if any(block.find(b"\n", at, at + step) < 0 for at in range(0, len(block) - step, step)):
            block = b"\n".join([_clipped(line) if len(line) > WIDEST else line for line in block.split(b"\n")])
        return block


def _last_drawn(line: bytes) -> bytes:
    """What was drawn last, after any diagnostics that it was drawn over."""
    earlier, _, last = line.rstrip().rpartition(b"\r")
    lower = earlier.lower()
    if not any(word in lower for word in _ALARMS):
        return last
    distinct = dict(zip(shapes(marked(earlier.replace(b"\r", b"\n"))), earlier.split(b"\r"), strict=True))
    alarming = (part for part in distinct.values() if any(word in part.lower() for word in _ALARMS))
    return b"\r".join([*(part for part in alarming if grade(part[:WIDEST]) >= Kind.WARNING), last])


def _clipped(line: bytes) -> bytes:
    """Both ends of a long line, and the first few places between them that speak of trouble."""
    lower = line.lower()
    spans = []
    for word in _ALARMS:
        at = _ENDS - 20
        for _ in range(_EXCERPTS):
            if (at := lower.find(word, at, len(line) - _ENDS + 20)) < 0:
                break
            spans.append((at - 80, at + 220))
            at += 220
    parts, end = [line[:_ENDS]], _ENDS
    for start, stop in [*sorted(spans[:_EXCERPTS]), (len(line) - _ENDS, len(line))]:
        parts += [CLIPPED, line[start:stop]] if start > end else [line[end:stop]]
        end = max(end, stop)
    return b"".join(parts)
