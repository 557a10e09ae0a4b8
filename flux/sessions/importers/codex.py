"""Codex's sessions: a list of Responses items and of events."""

import functools
import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from flux.messages import Call, ReplyPart, Text, Usage
from flux.sessions.entries import Assistant, Result, User
from flux.sessions.importers import reading
from flux.sessions.importers.reading import Content, Count, Lines, Skip
from flux.sessions.importers.transcript import Transcript

NAME = "Codex"

_EVENTS = ("user_message", "token_count", "thread_rolled_back")
_ITEMS = (
    "message", "local_shell_call",
    "function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output",
)  # fmt: skip
# Codex puts context into user messages as elements such as <environment_context>, and keeps adding kinds.
_INJECTED = r"\s*(?:# AGENTS\.md instructions|</?(?:skill|image|permissions|INSTRUCTIONS)\b|<[a-z]+[_-][a-z_-]+>)"
_ENCRYPTED = "(Codex encrypted its summary. The `recall` tool searches everything that came before.)"


class _Usage(Struct):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    output_tokens: Count = 0


class _Info(Struct):
    total_token_usage: _Usage | None = None
    last_token_usage: _Usage | None = None


class _Git(Struct):
    branch: str | None = None


class _Payload(Struct):
    type: str = ""
    id: str | None = None
    forked_from_id: str | None = None
    cwd: str | None = None
    source: Any = None
    git: _Git | None = None
    model_provider: str | None = None
    model: str | None = None
    role: str | None = None
    content: Content = None
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None
    input: str | None = None
    action: Any = None
    output: Content = None
    message: str | None = None
    replacement_history: list[dict[str, Any]] | None = None
    info: _Info | None = None
    num_turns: Count = 0


class _Line(Struct):
    type: str
    timestamp: Any = None
    payload: _Payload = field(default_factory=_Payload)


def folders() -> list[Path]:
    home = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
    return [home / "sessions", home / "archived_sessions"]


def convert(lines: Lines, transcript: Transcript) -> None:
    found = [line for value in lines.objects() if _is_known(value) and (line := lines.shaped(value, _Line))]
    metas = [line.payload for line in found if line.type == "session_meta"]  # a fork repeats its ancestors'
    if not metas:
        return
    meta = metas[0]
    if isinstance(meta.source, dict) and "custom" not in meta.source:
        raise Skip("written by a subagent")
    transcript.id, transcript.cwd, transcript.branch = (
        meta.id or "",
        meta.cwd or "",
        (meta.git and meta.git.branch) or "",
    )
    transcript.title = next(filter(None, (_titles(folder).get(transcript.id) for folder in lines.path.parents[:6])), "")
    family = metas[-1].forked_from_id or metas[-1].id
    typed = {line.payload.message for line in found if line.payload.type == "user_message"}
    model = "unknown"
    for line in found:
        payload = line.payload
        transcript.at(line.timestamp)
        if line.type == "turn_context":
            transcript.cwd = payload.cwd or transcript.cwd
            model = f"{meta.model_provider or 'openai'}/{payload.model}" if payload.model else model
        elif line.type == "response_item":
            _item(payload, transcript, model, typed)
        elif line.type == "compacted":
            transcript.compact(_summary(payload, lines, typed))
        elif payload.type == "thread_rolled_back":
            _roll_back(transcript, payload.num_turns or 0)
        elif payload.info and (used := payload.info.last_token_usage):
            # The running total names the request, since the event is repeated whenever the rate limits change.
            request = f"{family} {msgspec.structs.astuple(payload.info.total_token_usage or used)}"
            cached = min(used.cached_input_tokens or 0, used.input_tokens or 0)
            if request not in transcript.spends:
                usage = Usage((used.input_tokens or 0) - cached, cached, output=used.output_tokens or 0)
                transcript.spend(request, model, usage)


def _is_known(value: dict[str, Any]) -> bool:
    match value:
        case {"type": "response_item" | "event_msg" as kind, "payload": {"type": item}}:
            return item in (_ITEMS if kind == "response_item" else _EVENTS)
    return value.get("type") in ("session_meta", "turn_context", "compacted")


def _item(item: _Payload, transcript: Transcript, model: str, typed: set[str | None]) -> None:
    parts: list[ReplyPart] = []
    if item.type.endswith("_output"):
        transcript.add(Result(item.call_id or "", reading.text(item.output), images=reading.images(item.output)))
    elif item.type.endswith("_call"):
        arguments = item.arguments or reading.arguments(item.action or {"input": item.input})
        parts = [Call(item.call_id or item.id or "", item.name or "shell", arguments)]
    elif item.role == "assistant":
        parts = [*map(Text, reading.texts(item.content))]
    elif item.role == "user" and reading.text(item.content).startswith("<user_shell_command>"):
        transcript.context(reading.text(item.content))
    elif item.role == "user":
        transcript.prompt(_own_words(item.content, typed), reading.images(item.content))
    match transcript.talk[-1:]:
        case [Assistant() as reply]:
            reply.parts += parts
        case _:
            transcript.reply(parts, model)


def _own_words(content: Content, typed: set[str | None]) -> str:
    return "\n".join(text for text in reading.texts(content) if text in typed or not re.match(_INJECTED, text))


def _summary(compacted: _Payload, lines: Lines, typed: set[str | None]) -> str:
    history = compacted.replacement_history or []
    messages = [lines.shaped(item, _Payload) for item in history if item.get("role") in ("user", "assistant")]
    texts = [_own_words(message.content, typed) for message in messages if message]
    if compacted.message and not any(compacted.message in text for text in texts):
        texts.append(compacted.message)
    if any("encrypted_content" in item and item.get("type") != "reasoning" for item in history):
        texts.append(_ENCRYPTED)
    return "\n\n".join(filter(None, texts))


def _roll_back(transcript: Transcript, turns: int) -> None:
    while turns and transcript.talk:
        entry = transcript.talk.pop()
        turns -= isinstance(entry, User) and entry.source == "typed"


@functools.cache
def _titles(folder: Path) -> dict[str, str]:
    """The names that were given to sessions, if this is Codex's home."""
    path = folder / "session_index.jsonl"
    names = Lines(path).objects() if os.path.isfile(path) and os.access(path, os.R_OK) else ()
    return {str(name.get("id")): title for name in names if isinstance(title := name.get("thread_name"), str)}
