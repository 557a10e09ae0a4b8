"""How full the context is: the provider's last figure, plus an estimate of what has come since."""

import msgspec

from flux.context.request import placeholder
from flux.context.view import Talk, View
from flux.messages import Call, Image, Text, ToolSpec
from flux.sessions.entries import Assistant, Entry, Note, Result, Spend
from flux.tokens import IMAGE_TOKENS, rough


def content(entry: Talk, view: View) -> tuple[str, int]:
    """The text that an entry puts in the request, and its number of images."""
    if isinstance(entry, Result):
        return (placeholder(entry), 0) if entry.n in view.pruned else (entry.text, len(entry.images))
    if isinstance(entry, Assistant):
        parts = (p for p in entry.parts if entry.n > view.last_break or isinstance(p, (Text, Call)))
        return "".join(p.name + p.arguments if isinstance(p, Call) else p.text for p in parts), 0
    if isinstance(entry, Note):
        return entry.text, 0
    text = "".join(part.text for part in entry.attachments if isinstance(part, Text)) + entry.text
    return text, sum(isinstance(part, Image) for part in entry.attachments)


def tool_text(tool: ToolSpec) -> str:
    return msgspec.json.encode(tool).decode()


def entry_size(entry: Talk, view: View) -> int:
    text, images = content(entry, view)
    return rough(text) + images * IMAGE_TOKENS


def prompt_size(view: View) -> int:
    return sum(rough(s.text) for s in view.prompt.sections) + sum(rough(tool_text(t)) for t in view.prompt.tools)


def size(view: View) -> int:
    """Rough tokens in the whole request. `scale` turns such figures into the model's own tokens."""
    summary = rough(view.compaction.summary) if view.compaction else 0
    return prompt_size(view) + summary + sum(entry_size(entry, view) for entry in view.talk)


def last_report(timeline: list[Entry]) -> Spend | None:
    """The latest request of this conversation whose size the provider reported."""
    spends = (entry for entry in reversed(timeline) if isinstance(entry, Spend))
    return next((s for s in spends if s.purpose == "agent" and s.size and s.usage.prompt and not s.estimated), None)


def scale(timeline: list[Entry]) -> float:
    report = last_report(timeline)
    return min(3.0, max(0.5, report.usage.prompt / report.size)) if report else 1.0


def talk_scale(timeline: list[Entry], view: View, total: int) -> float:
    """The same for the conversation alone, which answers for all of `total` that the system prompt cannot."""
    usual, fixed = scale(timeline), prompt_size(view)
    return max(usual, (total - fixed * usual) / max(1, size(view) - fixed))


def used(timeline: list[Entry], view: View) -> int:
    """Tokens that the next request would hold."""
    report = last_report(timeline)
    if report and report.n > view.last_break:
        since = sum(entry_size(entry, view) for entry in view.talk if entry.n > report.n)
        return report.usage.prompt + round(since * scale(timeline))
    return round(size(view) * scale(timeline))
