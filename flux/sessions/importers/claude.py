"""Claude Code's sessions: a tree of lines, in which one reply spans several."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from flux.messages import Call, ReplyPart, Text, Usage
from flux.sessions.entries import Result, User
from flux.sessions.importers import reading
from flux.sessions.importers.reading import Content, Count, Lines, Skip
from flux.sessions.importers.transcript import Transcript

NAME = "Claude Code"

_KINDS = ("user", "assistant", "system", "attachment", "progress", "custom-title", "ai-title")
_NOISE = ("<local-command-", "<ide_opened_file>", "<ide_selection>", "[Request interrupted by user")
_CONTEXT = ("<bash-input>", "<bash-stdout>", "<bash-stderr>", "<task-notification>")


class _Cache(Struct):
    ephemeral_1h_input_tokens: Count = 0


class _Usage(Struct):
    input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_creation: _Cache | None = None
    output_tokens: Count = 0


class _Message(Struct):
    id: str | None = None
    model: str | None = None
    content: Content = None
    usage: Any = None  # checked apart, so that a senseless figure does not cost the reply


class _Kept(Struct, rename="camel"):
    uuids: list[str] = []
    head_uuid: str = ""


class _Compacted(Struct, rename="camel"):
    preserved_messages: _Kept | None = None
    preserved_segment: _Kept | None = None


class _Line(Struct, rename="camel"):
    type: str
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    git_branch: str | None = None
    message: _Message = field(default_factory=_Message)
    attachment: dict[str, Any] = {}
    compact_metadata: _Compacted | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    team_name: str | None = None
    custom_title: str | None = None
    ai_title: str | None = None

    @property
    def reply_id(self) -> str:
        return self.message.id or self.uuid or ""


def folders() -> list[Path]:
    return [Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "projects"]


def convert(lines: Lines, transcript: Transcript) -> None:
    nodes: dict[str, _Line] = {}
    custom = generated = ""
    for line in lines.of_type(_Line, _KINDS):
        custom, generated = line.custom_title or custom, line.ai_title or generated
        if line.uuid:
            nodes.setdefault(line.uuid, line)
    spoken = [line for line in nodes.values() if line.type in ("user", "assistant")]
    own = [line for line in spoken if not (line.is_sidechain or line.team_name or line.is_meta)]
    if spoken and not own:
        raise Skip("without a prompt" if spoken[0].is_meta else "written by a subagent")
    if not own:
        return
    path = reading.ancestry(nodes, own[-1].uuid or "", lambda line: line.parent_uuid or line.logical_parent_uuid)
    transcript.id = own[-1].session_id or lines.path.stem
    transcript.cwd = next((line.cwd for line in (*path, *own) if line.cwd), "")
    transcript.branch = next((line.git_branch for line in own if line.git_branch not in (None, "", "HEAD")), "") or ""
    transcript.title = custom or generated
    conversation = _Conversation(spoken, lines, transcript)
    for line in path:
        conversation.follow(line)


class _Conversation:
    def __init__(self, spoken: list[_Line], lines: Lines, transcript: Transcript) -> None:
        """Parallel calls and their results branch off the path, so replies are gathered from the whole file."""
        self._lines, self._transcript = lines, transcript
        self._replies: dict[str, list[_Line]] = {}
        self._results: dict[str, list[tuple[_Line, reading.Block]]] = {}  # by reply
        self._positions: dict[str | None, int] = {}  # where in the transcript each line went
        self._kept: list[str] = []
        self._command: User | None = None  # a slash command, which counts as a prompt only if the model answers it
        callers: dict[str | None, str] = {}
        for line in spoken:
            if line.type == "assistant":
                self._replies.setdefault(line.reply_id, []).append(line)
            for block in reading.blocks(line.message.content):
                if block.type == "tool_use":
                    callers[block.id] = line.reply_id
                elif block.type == "tool_result" and block.tool_use_id in callers:
                    self._results.setdefault(callers.pop(block.tool_use_id), []).append((line, block))
        for pieces in self._replies.values():
            self._spend(pieces)

    def follow(self, line: _Line) -> None:
        transcript = self._transcript
        transcript.at(line.timestamp)
        self._positions.setdefault(line.uuid, len(transcript.talk))
        if line.compact_metadata:
            kept = line.compact_metadata.preserved_messages or line.compact_metadata.preserved_segment or _Kept()
            self._kept = [*kept.uuids, kept.head_uuid]
        elif line.is_compact_summary:
            first_kept = min((self._positions[uuid] for uuid in self._kept if uuid in self._positions), default=None)
            transcript.compact(reading.text(line.message.content), first_kept)
        elif line.type == "assistant":
            self._reply(line.reply_id)
        elif line.type == "attachment":
            self._attachment(line.attachment)
        elif line.type == "user" and not line.is_meta:
            self._user(line.message.content)
        elif line.type == "user" and self._command:
            self._command.attachments += map(Text, _own_words(line.message.content))

    def _user(self, content: Content) -> None:
        text = "\n".join(_own_words(content))
        if text.startswith(("<command-name>", "<command-message>")):
            words = (
                text.partition(f"<command-{tag}>")[2].partition(f"</command-{tag}>")[0] for tag in ("name", "args")
            )
            self._command = User(" ".join(words).strip())
        elif text.startswith(_CONTEXT):
            self._transcript.context(text)
        elif text or reading.images(content):
            self._command = None
            self._transcript.prompt(text, reading.images(content))

    def _attachment(self, attachment: dict[str, Any]) -> None:
        match attachment, self._transcript.talk[-1:]:
            case {"type": "queued_command", "prompt": prompt}, _:
                self._user((self._lines.shaped({"content": prompt}, _Message) or _Message()).content)
            case {"type": "file", "filename": str(name), "content": {"file": {"content": str(text)}}}, [User() as user]:
                user.attachments.append(Text(f"{name}:\n{text}"))

    def _reply(self, reply_id: str) -> None:
        pieces, transcript = self._replies.pop(reply_id, []), self._transcript
        if not pieces or pieces[0].message.model == "<synthetic>":
            return
        if command := self._command:
            self._command = None
            transcript.prompt(command.text, command.attachments)
        parts: list[ReplyPart] = []
        for piece in pieces:
            self._positions[piece.uuid] = len(transcript.talk)
            for block in reading.blocks(piece.message.content):
                if block.type == "tool_use":
                    parts.append(Call(block.id or "", block.name or "", reading.arguments(block.input)))
                elif block.type == "text" and block.text:
                    parts.append(Text(block.text))
        transcript.reply(parts, _model(pieces[0]))
        for line, block in self._results.get(reply_id, []):
            content = (self._lines.shaped({"content": block.content}, _Message) or _Message()).content
            transcript.at(line.timestamp)
            transcript.add(
                Result(block.tool_use_id or "", reading.text(content), bool(block.is_error), reading.images(content))
            )

    def _spend(self, pieces: list[_Line]) -> None:
        """Every line repeats the reply's usage, with the output so far."""
        figures = (piece.message.usage for piece in pieces if piece.message.usage)
        reports = [report for each in figures if (report := self._lines.shaped(each, _Usage))]
        if not reports or pieces[0].message.model == "<synthetic>":
            return
        used = max(reports, key=lambda report: report.output_tokens or 0)
        written = used.cache_creation_input_tokens or 0
        for_an_hour = min(written, (used.cache_creation or _Cache()).ephemeral_1h_input_tokens or 0)
        usage = Usage(
            used.input_tokens or 0,
            used.cache_read_input_tokens or 0,
            written - for_an_hour,
            for_an_hour,
            used.output_tokens or 0,
        )
        self._transcript.at(pieces[0].timestamp)
        self._transcript.spend(f"{pieces[0].reply_id} {pieces[0].timestamp}", _model(pieces[0]), usage)


def _own_words(content: Content) -> list[str]:
    """The texts of a message, less what Claude Code put into it."""
    texts = (
        re.sub(r"\A\s*+(?:<system-reminder>.*?</system-reminder>\s*+)++", "", text, flags=re.S)
        for text in reading.texts(content)
    )
    return [text for text in texts if text.strip() and not text.startswith(_NOISE)]


def _model(line: _Line) -> str:
    return f"anthropic/{line.message.model or 'unknown'}"
