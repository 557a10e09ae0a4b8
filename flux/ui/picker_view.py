"""What the session picker draws."""

from functools import lru_cache
from itertools import groupby
from pathlib import Path

from flux.sessions import passages
from flux.sessions.entries import User
from flux.sessions.views import listing_lines, snippet_line, transcript_lines
from flux.styled import Line, Span, clip, spans, width
from flux.text import one_line
from flux.ui.picker_list import SessionList

_PREVIEW = 6  # lines


def screen(sessions: SessionList, columns: int, height: int) -> list[Line]:
    """A heading, the rows around the cursor, and a preview."""
    preview_height = min(_PREVIEW, height // 4)
    room = max(1, height - preview_height - 2)
    first = max(0, min(sessions.cursor - room // 2, len(sessions.rows) - room))
    rows = listing_lines(sessions.rows, columns - 2, current=sessions.current, ids=columns >= 90)
    lines: list[Line] = [_heading(sessions, len(rows) > room)]
    for number, row in list(enumerate(rows))[first : first + room]:
        chosen = [Span("› ", "accent"), *(Span(span.text, "accent") for span in spans(row))]
        lines.append(chosen if number == sessions.cursor else ["  ", *spans(row)])
    if not rows:
        lines.append("  Nothing matches." if sessions.wanted.query else "  No sessions yet.")
    elif preview_height:
        preview = _preview(sessions, columns, preview_height)
        lines += [Span("─" * columns, "dim"), *preview, *[""] * (preview_height - len(preview))]
    return [clip(line, columns) for line in lines]


def _heading(sessions: SessionList, scrolls: bool) -> Line:
    here, there = ("all projects", "this project") if sessions.everywhere else ("this project", "all projects")
    notes = [f"Tab: {there}"]
    if sessions.waiting:
        notes.append("searching…")
    elif scrolls or sessions.found.more:
        notes.append(f"{sessions.cursor + 1}/{len(sessions.rows)}{'+' * sessions.found.more}")
    return [Span(f"Sessions in {here}", "bold"), Span("".join(f"  {note}" for note in notes), "dim")]


def _preview(sessions: SessionList, columns: int, height: int) -> list[Line]:
    chosen = sessions.rows[sessions.cursor]
    matches = [snippet for snippet in sessions.found.snippets.get(chosen.id, []) if snippet.source != "title"]
    if matches:
        share = max(1, height // len(matches))
        return [row for one in matches[:height] for row in _wrapped(snippet_line(one, (columns - 1) * share), columns)]
    return _last_exchange(chosen.path, chosen.updated, height)


@lru_cache(64)
def _last_exchange(path: Path, updated: float, height: int) -> list[Line]:
    """The start of the last prompt, and the end of what followed it. `updated` keeps the cache true."""
    entries, lines = passages.ending(path), list[Line]()
    if entries and isinstance(prompt := entries[0], User):
        entries, lines = entries[1:], [Span(f"> {one_line(prompt.text, 300)}", "bold")]
    rest = [line for line in transcript_lines(entries) if any(span.text.strip() for span in spans(line))]
    return [*lines, *rest[max(0, len(rest) + len(lines) - height) :]]


def _wrapped(line: list[Span], columns: int) -> list[Line]:
    rows: list[list[Span]] = [[]]
    room = columns
    for span in line:
        for character in span.text:
            if width(character) > room:
                rows.append([])
                room = columns
            room -= width(character)
            rows[-1].append(Span(character, span.style))
    return [
        [Span("".join(c.text for c in run), style) for style, run in groupby(row, lambda c: c.style)] for row in rows
    ]
