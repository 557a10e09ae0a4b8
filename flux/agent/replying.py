"""Getting the model's next reply: shown and saved as it streams, and kept however it ends."""

import os

from flux.agent import briefing, compacting, overflow, warming
from flux.agent.agent import Agent
from flux.agent.requesting import Listener, ask_model
from flux.context import measure
from flux.context.request import build_request
from flux.errors import ContextOverflow, StaleThinking
from flux.events import Notice, ReplyEnded, TextDelta, ThinkingDelta
from flux.masking import StreamMasker
from flux.messages import Call, Reply, Stop, Text
from flux.providers.model import Model
from flux.sessions.entries import Assistant, Break


def next_reply(agent: Agent, model: Model) -> tuple[Reply, Model]:
    """Also returns the model, whose window an overflow may have corrected."""
    compacting.make_room(agent, model)
    overflowed = stripped = False
    while True:
        try:
            return _stream(agent, model), model
        except ContextOverflow as refusal:
            model, overflowed = overflow.recover(agent, model, refusal, again=overflowed), True
        except StaleThinking:
            if stripped:
                raise
            stripped = True
            agent.session.append(Break("thinking that the provider refused"))
            briefing.brief(agent, model)


def _stream(agent: Agent, model: Model) -> Reply:
    view, shown = agent.view(), _Shown(agent)
    request = build_request(view, model)
    try:
        reply = ask_model(agent, model, request, "agent", measure.size(view), shown)
    except BaseException as error:
        if shown.text.strip():
            stop: Stop = "error" if isinstance(error, Exception) else "interrupted"
            agent.session.append(Assistant([Text(shown.text)], model.name, stop))
        shown.end()
        raise
    shown.flush()
    for part in reply.parts:
        if isinstance(part, Call) and not part.id:
            part.id = f"call_{os.urandom(6).hex()}"
    agent.session.append(Assistant(reply.parts, model.name, reply.stop or "end"))
    shown.end()
    warming.keep_warm(agent, idle=False)
    return reply


class _Shown(Listener):
    """Passes text on. A retry that repeats what is already on the screen does not show it again."""

    def __init__(self, agent: Agent) -> None:
        super().__init__("Reviewing" if agent.purpose == "review" else "Thinking")
        self._session, self._emit = agent.session, agent.front.emit
        self._pieces: list[str] = []
        self._earlier = ""  # shown by a failed attempt
        self._repeated = 0  # how much of that this attempt has said again
        self._masker, self._thinking_masker = StreamMasker(), StreamMasker()

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def restart(self) -> None:
        super().restart()
        self._earlier, self._repeated, self._masker = self.text, 0, StreamMasker()

    def hear(self, delta: TextDelta | ThinkingDelta) -> None:
        if isinstance(delta, ThinkingDelta):
            self._emit(ThinkingDelta(self._thinking_masker.feed(delta.text.encode()).decode()))
        else:
            self._show(self._masker.feed(delta.text.encode()).decode())

    def _show(self, text: str) -> None:
        diverged = False
        if expected := self._earlier[self._repeated : self._repeated + len(text)]:
            diverged = not text.startswith(expected)
            if diverged:
                self.end()
                self._emit(Notice("The reply starts again, and the text above is dropped.", "warning"))
                text, self._earlier, self._pieces = self._earlier[: self._repeated] + text, "", []
            else:
                text = text[len(expected) :]
                self._repeated += len(expected)
        if text:
            self._pieces.append(text)
            self._session.progress(text, restart=diverged)
            self._emit(TextDelta(text))

    def flush(self) -> None:
        self._show(self._masker.flush().decode())

    def end(self) -> None:
        if self._pieces:
            self._emit(ReplyEnded())
