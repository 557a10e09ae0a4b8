"""The terminal as the core sees it: somewhere to report to, and somebody to ask."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from flux.agent.agent import Agent
from flux.commands.app import Pickers
from flux.events import Answer, Question
from flux.sessions.entries import Title
from flux.styled import Line
from flux.ui import questions, widgets
from flux.ui.keyboard import Keyboard
from flux.ui.screen import Screen


class Terminal:
    def __init__(self) -> None:
        self.screen = Screen()
        self.keyboard = Keyboard()
        self.pickers = Pickers(self._pick_row, self._pick_session)

    def ask(self, question: Question) -> Answer:
        if question.detail == self.screen.just_shown and question.detail.isprintable():
            question = replace(question, detail="")
        with self.screen.still(), self.keyboard.set_aside():
            return questions.converse(question, self.screen.show, lambda prompt: self.read(prompt, question.secret))

    def read(self, prompt: str, secret: bool) -> str:
        with self._lent():
            return widgets.read_line(prompt, self.keyboard.input, secret)

    def _pick_row(self, title: str, rows: Sequence[Line]) -> int | None:
        with self._lent():
            return widgets.choose(title, rows, self.keyboard.input)

    def _pick_session(self, agent: Agent) -> Path | None:
        from flux.ui.picker import pick

        with self._lent():
            return pick(agent.project.id, agent.session.id, lambda name: agent.session.append(Title(name)))

    @contextmanager
    def _lent(self) -> Iterator[None]:
        with self.screen.lent():
            try:
                yield
            finally:
                self.keyboard.quiet()
