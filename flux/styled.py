"""Lines of styled text: what commands return, and what every front end can print."""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Literal, TextIO

from msgspec import Struct

from flux.masking import mask
from flux.text import printable

Style = Literal["", "dim", "bold", "accent", "good", "warning", "error", "match"]

# Only the terminal's own palette is used, so that light and dark themes both work.
_CODES = {"dim": "2", "bold": "1", "accent": "36", "good": "32", "warning": "33", "error": "31", "match": "7"}


class Span(Struct):
    text: str
    style: Style = ""


Line = str | Span | Sequence[str | Span]


def spans(line: Line) -> list[Span]:
    pieces = [line] if isinstance(line, (str, Span)) else line
    return [Span(piece) if isinstance(piece, str) else piece for piece in pieces]


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def render(line: Line, colour: bool) -> str:
    """The line for a terminal. No control sequence in its text gets through, and none of flux's keys."""
    pieces = ((mask(printable(span.text)), span.style) for span in spans(line))
    return "".join(f"\x1b[{_CODES[style]}m{text}\x1b[0m" if colour and style else text for text, style in pieces)


def width(text: str) -> int:
    """Columns on a terminal."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.category(c) in ("Mn", "Me", "Cf") else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def clip(line: Line, columns: int) -> list[Span]:
    """The line cut to fit, with an ellipsis if anything was lost."""
    pieces = [Span(printable(span.text[: columns * 20]).expandtabs(4), span.style) for span in spans(line)]
    if sum(width(span.text) for span in pieces) <= columns:
        return pieces
    kept: list[Span] = []
    room = columns - 1
    for span in pieces:
        for index, character in enumerate(span.text):
            room -= width(character)
            if room < 0:
                return [*kept, Span(span.text[:index] + "…", span.style)]
        kept.append(span)
    return kept


def wrap(line: Line, columns: int) -> list[list[Span]]:
    """Break at spaces, keeping the line's indent. A word that is too long stays whole, so that it can be copied."""
    pieces = [Span(printable(span.text), span.style) for span in spans(line)]
    text = "".join(span.text for span in pieces)
    if "\n" in text or width(text) <= columns:
        return [pieces]
    indent = " " * min(len(text) - len(text.lstrip(" ")), columns // 2)
    rows: list[list[Span]] = [[]]
    used = 0
    for span in pieces:
        for word in re.findall(r" *[^ ]+| +", span.text):
            if used > len(indent) and used + width(word) > columns and word.strip():
                rows.append([Span(indent)])
                used, word = len(indent), word.lstrip(" ")
            rows[-1].append(Span(word, span.style))
            used += width(word)
    return rows


def table(rows: Sequence[Sequence[str | Span]], right: Collection[int] = ()) -> list[Line]:
    """Align cells in columns. Those whose index is in `right` are right-aligned."""
    cells = [spans(row) for row in rows]
    widths = [max(width(row[i].text) for row in cells if i < len(row)) for i in range(max(map(len, cells), default=0))]
    lines: list[Line] = []
    for row in cells:
        line: list[str | Span] = []
        for i, cell in enumerate(row):
            padding = " " * (widths[i] - width(cell.text))
            line += [padding, cell, "  "] if i in right else [cell, padding, "  "]
        while line and not spans(line[-1])[0].text.strip():
            line.pop()
        lines.append(line)
    return lines


def bar(share: float, columns: int = 20) -> Span:
    """Drawn to an eighth of a column, and never empty for a share above zero."""
    whole, eighths = divmod(min(8 * columns, max(round(8 * share * columns), share > 0)), 8)
    return Span(("█" * whole + " ▏▎▍▌▋▊▉"[eighths]).rstrip().ljust(columns), "accent")
