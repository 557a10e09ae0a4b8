"""Events as lines of styled text, the same in every front end."""

import re
from collections.abc import Iterator

from flux.events import Event, Notice, ToolEnded, ToolStarted
from flux.styled import Line, Span, Style, clip

_DIFF_LINES = 40
_BRIEF_LINES = 8


def describe(event: Event, columns: int) -> Iterator[Line]:
    """Nothing for events that are only shown while they last."""
    if isinstance(event, Notice):
        yield Span(event.text, "dim" if event.level == "info" else event.level)
    elif isinstance(event, ToolStarted) and event.name != "!":
        first, _, rest = event.summary.strip().partition("\n")
        name = " ".join(event.name.split())
        yield clip([Span("● ", "accent"), Span(name, "bold"), f" {first}", Span(" …" if rest else "", "dim")], columns)
    elif isinstance(event, ToolEnded) and event.name == "!":
        yield event.brief.rstrip("\n")
    elif isinstance(event, ToolEnded):
        yield from _result(event, columns)


def diff_lines(diff: str) -> Iterator[Line]:
    """A unified diff, with line numbers in place of its hunk headers."""
    old = new = 0
    for line in diff.split("\n"):
        if header := re.match(r"@@ -(\d+)(?:,\d+)? \+(\d+)", line):
            if old or new:
                yield Span("     ⋮", "dim")
            old, new = int(header[1]), int(header[2])
        elif line.startswith("\\ "):
            yield Span(f"  {line[2:]}", "dim")
        elif line:
            style: Style = "good" if line[0] == "+" else "error" if line[0] == "-" else "dim"
            yield [Span(f"{old if line[0] == '-' else new:>6} ", "dim"), Span(f"{line[0]} {line[1:]}", style)]
            old, new = old + (line[0] != "+"), new + (line[0] != "-")


def _result(event: ToolEnded, columns: int) -> Iterator[Line]:
    lines = event.brief.split("\n")[-_BRIEF_LINES:] if event.brief else []
    for index, line in enumerate(lines, 1):
        last = index == len(lines)
        shown = Span(f"  {line}", "error" if event.is_error and last else "dim")
        whole = event.name == "save_memory" or (event.is_error and last)
        yield shown if whole else clip(shown, columns)
    hunks = event.diff.split("\n")
    yield from (clip(line, columns) for line in diff_lines("\n".join(hunks[:_DIFF_LINES])))
    if len(hunks) > _DIFF_LINES:
        yield Span(f"       … {len(hunks) - _DIFF_LINES:,} more lines", "dim")
