"""The one pure function from a log to a request. It alone makes the request valid."""

import re
from typing import Literal

import msgspec

from flux.context.view import View
from flux.messages import Call, Message, Output, Part, Request, Text, Thinking
from flux.providers.model import Model
from flux.sessions.entries import Assistant, Note, Result
from flux.sessions.state import UNKNOWN_OUTCOME
from flux.text import one_line

_VALID_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_object = msgspec.json.Decoder(dict[str, object])


def build_request(view: View, model: Model) -> Request:
    foreign = max((e.n for e in view.talk if isinstance(e, Assistant) and e.model != model.name), default=0)
    retired = max(view.last_break, foreign)
    spared = view.open_round if model.drops_stale_thinking and view.open_round > foreign else 0
    stale_thinking = False
    messages = _Messages(joins_text=model.api != "anthropic")
    if view.compaction:
        messages.add("user", [Text(view.compaction.summary)])
    for entry in view.talk:
        if isinstance(entry, Result):
            messages.answer(entry, pruned=entry.n in view.pruned)
        elif isinstance(entry, Assistant):
            parts = messages.reply(entry, with_thinking=entry.n > retired or entry.n == spared)
            stale_thinking |= entry.n == spared and any(isinstance(part, Thinking) for part in parts)
        elif isinstance(entry, Note):
            messages.add("user", [Text(f"<flux>{entry.text}</flux>")])
        else:
            messages.add("user", [*entry.attachments, Text(entry.text)])
            messages.unanswered = entry.source in ("typed", "review")
    messages.close_calls()
    system = "\n\n".join(section.text for section in view.prompt.sections)
    return Request(system, view.prompt.tools, messages.all, stale_thinking)


def extended(request: Request, text: str) -> Request:
    """The same request with one more block of text at its end."""
    *earlier, last = request.messages
    if last.role == "user":
        ending = [Message("user", [*last.parts, Text(text)])]
    else:
        ending = [last, Message("user", [Text(text)])]
    return msgspec.structs.replace(request, messages=earlier + ending)


def placeholder(result: Result, call: Call | None = None) -> str:
    what = one_line(result.command or result.path or (f"{call.name} {call.arguments}" if call else ""), 100)
    code = "" if result.exit_code is None else f", exit code {result.exit_code}"
    return (
        f"[Output{f' of {what}' if what else ''} pruned ({len(result.text):,} characters{code}). "
        f'recall "#{result.n}" returns it.]'
    )


class _Messages:
    def __init__(self, joins_text: bool) -> None:
        self.all: list[Message] = []
        self.unanswered = False  # the last message has been sent, and no reply to it was kept
        self._joins_text = joins_text
        self._ids: set[str] = set()
        self._waiting: list[tuple[str, Call]] = []  # unanswered calls: the id in the log, and the call as sent

    def add(self, role: Literal["user", "assistant"], parts: list[Part]) -> None:
        self.close_calls()
        if self.unanswered and self._joins_text and role == "user":
            # Where a message is one string, adding to it would change what was sent.
            self._extend("assistant", [Text("(No reply was given.)")])
        self._extend(role, [p for p in parts if not isinstance(p, Text) or (p.text and not p.text.isspace())])

    def reply(self, entry: Assistant, with_thinking: bool) -> list[Part]:
        parts: list[Part] = []
        waiting: list[tuple[str, Call]] = []
        for part in entry.parts:
            if isinstance(part, Call):
                call = self._valid(part, f"call_{entry.n}_{len(waiting)}", with_thinking)
                waiting.append((part.id, call))
                parts.append(call)
            elif isinstance(part, Text):
                if part.text.strip():
                    parts.append(part if with_thinking else Text(part.text))
            elif with_thinking:
                parts.append(part)
        while parts and isinstance(parts[-1], Thinking):
            parts.pop()
        if parts and not self.all:
            self.add("user", [Text("(The start of this conversation is missing.)")])
        self.add("assistant", parts)
        self._waiting = waiting
        return parts

    def answer(self, result: Result, pruned: bool) -> None:
        """A result whose call is not waiting, as after a damaged line, is left out."""
        for index, (logged, sent) in enumerate(self._waiting):
            if logged == result.call_id:
                del self._waiting[index]
                text = placeholder(result, sent) if pruned else result.text
                text = text if text and not text.isspace() else "(no output)"
                images = [] if pruned or result.is_error else result.images
                self._extend("user", [Output(sent.id, text, result.is_error, images)])
                return

    def close_calls(self) -> None:
        if self._waiting:
            self._extend("user", [Output(sent.id, UNKNOWN_OUTCOME, is_error=True) for _, sent in self._waiting])
            self._waiting = []

    def _extend(self, role: Literal["user", "assistant"], parts: list[Part]) -> None:
        if self.all and self.all[-1].role == role:
            self.all[-1].parts += parts
        elif parts:
            self.all.append(Message(role, parts))
            self.unanswered = False

    def _valid(self, call: Call, spare_id: str, with_opaque: bool) -> Call:
        sent = call.id if _VALID_ID.fullmatch(call.id) and call.id not in self._ids else spare_id
        while sent in self._ids:
            sent += "_"
        self._ids.add(sent)
        name = call.name if _VALID_NAME.fullmatch(call.name) else "unknown"
        arguments = call.arguments
        try:
            _object.decode(arguments)
        except (ValueError, RecursionError):
            arguments = "{}"
        return Call(sent, name, arguments, call.opaque if with_opaque else None)
