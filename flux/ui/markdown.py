"""Markdown as it streams. Each finished block, and each line of code, is rendered once."""

import re
from collections.abc import Iterator

from flux.styled import Span, render
from flux.ui.highlighting import Highlighter
from flux.ui.prose import render_prose

_FENCE = re.compile(r"(\s*(?:[-*+] +|\d{1,9}[.)] +)?)(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)")
_BLOCK_START = re.compile(r"#{1,6} |[-*+] |\d{1,9}[.)] ")
_PREVIEW = 1500  # characters of an unfinished block that are drawn while it grows


class MarkdownStream:
    def __init__(self, colour: bool) -> None:
        self._colour = colour
        self._line: list[str] = []  # the pieces of the unfinished line
        self._block: list[str] = []  # the finished lines of the unfinished block
        self._fence = ""
        self._code: Highlighter | None = None
        self._gap = False  # a blank line is due before whatever comes next
        self._begun = False

    def feed(self, text: str, columns: int) -> list[str]:
        """The terminal lines that this much more text has finished."""
        *finished, rest = text.split("\n")
        if finished:
            finished[0], self._line = "".join(self._line) + finished[0], []
        self._line.append(rest)
        lines = [shown for line in finished for shown in self._take(line, columns)]
        return [*lines, *self._flush(columns)] if self._code else lines

    def finish(self, columns: int) -> list[str]:
        return [*(self.feed("\n", columns) if any(self._line) else []), *self._flush(columns)]

    def preview(self, columns: int) -> list[str]:
        """The end of what is unfinished, as it looks so far."""
        self._line = ["".join(self._line)]
        line = self._line[0][-_PREVIEW:]
        if self._code or _FENCE.match(line):
            return [line.expandtabs(4)[: columns // 2 if not line.isascii() else columns]] if line.strip("`~ ") else []
        text = "\n".join([*self._block[-40:], line])[-_PREVIEW:]
        return [""] * (self._gap and self._begun) + render_prose(text, columns, self._colour) if text.strip() else []

    def _take(self, line: str, columns: int) -> Iterator[str]:
        fence = _FENCE.match(line)
        if self._code:
            if fence and fence[2].startswith(self._fence) and not fence[1].strip() and not fence[3]:
                yield from self._flush(columns)
                self._code = None
                yield render(Span(line, "dim"), self._colour)
            else:
                self._block.append(line)
        elif fence:
            yield from self._flush(columns)
            self._fence, self._code = fence[2], Highlighter(fence[3], self._colour)
            yield from self._spaced([render(Span(line, "dim"), self._colour)])
        elif not line.strip():
            yield from self._flush(columns)
            self._gap = True
        else:
            if _BLOCK_START.match(line):
                yield from self._flush(columns)
            self._block.append(line)

    def _flush(self, columns: int) -> list[str]:
        block, self._block = self._block, []
        if not block:
            return []
        lines = self._code.lines(block) if self._code else render_prose("\n".join(block), columns, self._colour)
        return self._spaced(lines)

    def _spaced(self, lines: list[str]) -> list[str]:
        gap, self._gap, self._begun = [""] * (self._gap and self._begun), False, True
        return gap + lines
