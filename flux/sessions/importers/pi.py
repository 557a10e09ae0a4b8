"""pi's sessions: a header, then a tree of entries."""

import os
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from flux.messages import Call, ReplyPart, Text, Usage
from flux.sessions.entries import Purpose, Result
from flux.sessions.importers import reading
from flux.sessions.importers.reading import Content, Count, Lines
from flux.sessions.importers.transcript import Transcript

NAME = "pi"

_PURPOSES: dict[str | None, Purpose] = {
    "compaction": "compaction",
    "branch_summary": "compaction",
    "cache_warm": "cache warming",
}


class _Cost(Struct):
    total: Annotated[float, Meta(ge=0, le=1e9)] | None = None


class _Usage(Struct, rename="camel"):
    input: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = field(default=0, name="cacheWrite1h")
    output: Count = 0
    cost: _Cost | None = None


class _Message(Struct, rename="camel"):
    role: str = ""
    content: Content = None
    provider: str | None = None
    model: str | None = None
    usage: Any = None  # checked apart, so that a senseless figure does not cost the reply
    stop_reason: str | None = None
    tool_call_id: str | None = None
    is_error: bool | None = None
    command: str | None = None
    output: str | None = None
    exclude_from_context: bool | None = None


class _Line(_Message, rename="camel"):
    """Some kinds of entry hold a message's fields themselves."""

    type: str = ""
    id: str | None = None
    parent_id: str | None = None
    timestamp: Any = None
    message: _Message = field(default_factory=_Message)
    cwd: str | None = None
    parent_session: str | None = None
    name: str | None = None
    kind: str | None = None
    model_id: str | None = None
    summary: str | None = None
    first_kept_entry_id: str | None = None
    first_kept_entry_index: int | None = None
    target_id: str | None = None
    replacement: Any = None


def folders() -> list[Path]:
    agent = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
    return [Path(os.environ.get("PI_CODING_AGENT_SESSION_DIR") or agent / "sessions").expanduser()]


def convert(lines: Lines, transcript: Transcript) -> None:
    # Entries of every kind, known or not, are links in the tree.
    found = [line for value in lines.objects() if (line := lines.shaped(value, _Line))]
    header = next((line for line in found if line.type == "session"), None)
    entries = [line for line in found if line.type != "session"]
    if not header or not entries:
        return
    transcript.id, transcript.cwd = header.id or "", header.cwd or ""
    transcript.title = next((line.name or "" for line in reversed(entries) if line.type == "session_info"), "")
    transcript.at(header.timestamp)
    _spending(entries, lines, transcript, since=transcript.now if header.parent_session else 0)
    if nodes := {line.id: line for line in entries if line.id}:
        entries = reading.ancestry(nodes, next(reversed(nodes)), lambda line: line.parent_id)
    edits = {line.target_id: line.replacement for line in entries if line.type == "context_edit" and line.target_id}
    positions: dict[str | int | None, int] = {}
    for number, line in enumerate(entries, 1):
        transcript.at(line.timestamp)
        positions[line.id or number] = len(transcript.talk)  # the first format has no ids, and counts lines
        message = line.message if line.type == "message" else line
        if line.id in edits:
            if (edit := edits[line.id]) is None:
                continue
            message.content = (
                lines.shaped(edit if isinstance(edit, dict) else {"content": edit}, _Message) or message
            ).content
        if line.type == "message":
            _message(message, transcript)
        elif line.type == "compaction":
            transcript.compact(
                line.summary or "", positions.get(line.first_kept_entry_id or line.first_kept_entry_index)
            )
        elif line.type in ("branch_summary", "custom_message"):
            transcript.context(line.summary or reading.text(message.content))


def _message(message: _Message, transcript: Transcript) -> None:
    text, images = reading.text(message.content), reading.images(message.content)
    if message.role == "user":
        transcript.prompt(text, images)
    elif message.role == "toolResult":
        transcript.add(Result(message.tool_call_id or "", text, bool(message.is_error), images))
    elif message.role == "bashExecution" and not message.exclude_from_context:
        transcript.context(f"$ {message.command or ''}\n{message.output or ''}")
    elif message.role in ("custom", "hookMessage"):
        transcript.context(text)
    elif message.role == "assistant" and message.stop_reason not in ("error", "aborted"):
        parts: list[ReplyPart] = []
        for block in reading.blocks(message.content):
            if block.type == "toolCall":
                parts.append(Call(block.id or "", block.name or "", reading.arguments(block.arguments)))
            elif block.type == "text" and block.text:
                parts.append(Text(block.text))
        transcript.reply(parts, f"{message.provider}/{message.model}")


def _spending(entries: list[_Line], lines: Lines, transcript: Transcript, since: float) -> None:
    """All that was paid for, on any branch. What a fork copied from before `since` is its parent's."""
    model = "unknown"
    for number, line in enumerate(entries):
        holder = line.message if line.type == "message" else line
        if holder.provider and (holder.model or line.model_id):
            model = f"{holder.provider}/{holder.model or line.model_id}"
        transcript.at(line.timestamp)
        if holder.usage and transcript.now >= since and (used := lines.shaped(holder.usage, _Usage)):
            written = used.cache_write or 0
            for_an_hour = min(written, used.cache_write_1h or 0)
            usage = Usage(used.input or 0, used.cache_read or 0, written - for_an_hour, for_an_hour, used.output or 0)
            # pi writes a cost of 0 for a model whose price it does not know.
            cost = (used.cost and used.cost.total) or None
            purpose = _PURPOSES.get(line.kind or line.type, "agent")
            transcript.spend(f"{transcript.id} {line.id or number}", model, usage, cost, purpose)
