"""Lists of sessions, search results and transcripts, as lines that any front end can print."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from flux.messages import Call, Text
from flux.project.identity import last_root
from flux.sessions.entries import Assistant, Compaction, Entry, Result, User
from flux.sessions.listing import Summary
from flux.sessions.matching import argument_values
from flux.sessions.search import Hit, Snippet
from flux.sessions.store import SHORT_ID
from flux.styled import Line, Span, clip, spans, table, width
from flux.text import age, count, dollars, one_line, printable

_SPEAKERS = {"user": "you", "assistant": "agent", "result": "tool", "title": "title"}
_RESULT_LINES = 5


def listing_lines(
    summaries: Sequence[Summary], columns: int, *, numbered: bool = False, current: str = "", ids: bool = True
) -> list[Line]:
    """One line a session. Where they come from several projects, each names its own."""
    mixed = len({summary.project for summary in summaries}) > 1
    narrow = columns < 80
    rows = []
    for number, summary in enumerate(summaries, 1):
        lead = [Span(f"{number}.", "dim")] if numbered else []
        lead += [Span(summary.id[:SHORT_ID], "accent")] if ids else []
        where = ":".join(filter(None, [project_name(summary) if mixed else "", summary.branch]))
        when = age(summary.updated).removesuffix(" ago").removeprefix("just ") if narrow else age(summary.updated)
        facts = [when, count(summary.turns, "turn"), dollars(summary.cost), _cut(where, max(8, columns // 6))]
        rows.append([*lead, Span(""), *(Span(fact, "dim") for fact in facts)])
    at = numbered + ids
    room = max(12, columns - sum(max(width(cell.text) for cell in cells) + 2 for cells in zip(*rows, strict=True)) + 2)
    for summary, row in zip(summaries, rows, strict=True):
        mark = " (current)" if summary.id == current else ""
        row[at] = Span(_cut(summary.title, room - len(mark)) + mark, "bold" if mark else "")
    return [clip(line, columns) for line in table(rows, right={at + 1, at + 2, at + 3, 0 if numbered else -1})]


def search_lines(hits: Sequence[Hit], more: bool, project_id: str, columns: int) -> list[Line]:
    if not hits:
        return ["No session matches."]
    lines: list[Line] = []
    for hit in hits:
        where = "" if hit.summary.project == project_id else f"  in {_cut(project_name(hit.summary), columns // 5)}"
        facts = f"  {age(hit.summary.updated)}{where}"
        title = _cut(hit.summary.title, max(12, columns - len(hit.prefix) - 2 - width(facts)))
        lines.append(clip([Span(hit.prefix, "accent"), "  ", Span(title, "bold"), Span(facts, "dim")], columns))
        lines += [["  ", *snippet_line(snippet, min(columns, 160) - 2)] for snippet in hit.snippets]
    if more:
        lines.append(Span("More sessions match. A longer query narrows them down.", "dim"))
    return lines


def snippet_line(snippet: Snippet, columns: int) -> list[Span]:
    """Who said it, then as much as fits, with the match in view."""
    pieces = snippet.text[: snippet.start], snippet.text[snippet.start : snippet.end], snippet.text[snippet.end :]
    before, match, after = (re.sub(r"\s+", " ", printable(piece)) for piece in pieces)
    label = f"{_SPEAKERS[snippet.source]:<6}"
    spare = columns - len(label) - width(match)
    before = _cut(before.lstrip()[::-1], max(1, spare // 3, spare - width(after)))[::-1]
    return clip([Span(label, "dim"), before, Span(match, "match"), after.rstrip()], columns)


def transcript_lines(entries: Iterable[Entry]) -> Iterator[Line]:
    """The conversation in full, with each tool call on one line and the start of its result."""
    for entry in entries:
        if isinstance(entry, User):
            yield ""
            yield from (Span(f"> {line}", "bold") for line in entry.text.split("\n"))
        elif isinstance(entry, Assistant):
            for part in entry.parts:
                if isinstance(part, Text):
                    yield from part.text.strip("\n").split("\n")
                elif isinstance(part, Call):
                    yield [Span(f"● {one_line(part.name)} ", "accent"), call_brief(part)]
        elif isinstance(entry, Result):
            lines = entry.text.strip("\n").split("\n")
            yield from (Span(f"  {line[:200]}", "dim") for line in lines[:_RESULT_LINES])
            if len(lines) > _RESULT_LINES:
                yield Span(f"  … {count(len(lines) - _RESULT_LINES, 'more line')}", "dim")
        elif isinstance(entry, Compaction):
            yield Span("(compacted)", "dim")


def call_brief(call: Call) -> str:
    return one_line(next(iter(argument_values(call)), ""))


def project_name(summary: Summary) -> str:
    return one_line(os.path.basename(last_root(summary.project) or summary.cwd)) or summary.project[:SHORT_ID]


def _cut(text: str, columns: int) -> str:
    return "".join(span.text for span in spans(clip(text, columns)))
