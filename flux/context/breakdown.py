"""What fills the context, by kind and by item."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from flux import tokens
from flux.context import measure
from flux.context.view import Talk, View
from flux.messages import Call, text_of
from flux.sessions.entries import Assistant, Result, User
from flux.text import one_line

ROWS = ("conversation", "tool schemas", "MCP", "skills", "instructions", "memories", "flux prompt")
_NAMED_ITEMS = 3


class Row(Struct):
    name: str
    tokens: int
    largest: list[tuple[str, int]]


def breakdown(view: View, total: int | None = None) -> list[Row]:
    """The rows, largest first. With the provider's `total`, they are scaled to add up to it exactly."""
    items = list(_items(view))
    counts = tokens.count_each([text for _, _, text, _ in items])
    counts = [counted + item[3] * tokens.IMAGE_TOKENS for counted, item in zip(counts, items, strict=True)]
    scale = total / sum(counts) if total and sum(counts) else 1
    calls = {p.id: p for entry in view.talk if isinstance(entry, Assistant) for p in entry.parts if isinstance(p, Call)}
    rows = []
    for name in ROWS:
        mine = [(counted, item[1]) for counted, item in zip(counts, items, strict=True) if item[0] == name]
        top = sorted(mine, key=lambda pair: -pair[0])[: 0 if name == "flux prompt" else _NAMED_ITEMS]
        largest = [(_label(what, calls), round(counted * scale)) for counted, what in top]
        rows.append(Row(name, round(sum(counted for counted, _ in mine) * scale), largest))
    rows.sort(key=lambda row: -row.tokens)
    if total:
        rows[0].tokens += total - sum(row.tokens for row in rows)
    return rows


def _items(view: View) -> Iterator[tuple[str, str | Talk, str, int]]:
    """Each item's row, its name or its entry, its text and its number of images."""
    for section in view.prompt.sections:
        yield "flux prompt" if section.kind == "flux" else section.kind, section.name, section.text, 0
    for tool in view.prompt.tools:
        yield "MCP" if tool.name.startswith("mcp__") else "tool schemas", tool.name, measure.tool_text(tool), 0
    if view.compaction:
        yield "conversation", "summary of the earlier conversation", view.compaction.summary, 0
    for entry in view.talk:
        yield "conversation", entry, *measure.content(entry, view)


def _label(what: str | Talk, calls: dict[str, Call]) -> str:
    if isinstance(what, str):
        return what
    if isinstance(what, Result):
        return _call_label(calls[what.call_id]) if what.call_id in calls else "a tool's output"
    if isinstance(what, Assistant):
        made = [part for part in what.parts if isinstance(part, Call)]
        return f"call of {_call_label(made[0])}" if made else f"reply: {one_line(text_of(what.parts), 50)}"
    return f"{'message' if isinstance(what, User) else 'note'}: {one_line(what.text, 50)}"


def _call_label(call: Call) -> str:
    try:
        arguments = msgspec.json.decode(call.arguments, type=dict[str, object])
    except ValueError:
        return call.name
    subject = next((arguments[key] for key in ("command", "pattern", "path", "query") if key in arguments), "")
    return one_line(f"{call.name} {subject}", 100)
