"""`flux -p`: one turn, with the answer alone on stdout, or every event as a line of JSON."""

import json
import sys
from collections.abc import Iterable

import msgspec

from flux.agent import composing
from flux.commands import dispatch
from flux.commands.app import App
from flux.errors import FluxError
from flux.events import Event, Notice, ReplyEnded, TextDelta, ToolStarted, TurnEnded
from flux.masking import mask
from flux.styled import Line, render
from flux.ui.plain import Plain, write

_CODES = {"done": 0, "failed": 1, "interrupted": 130}


class Headless:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._progress = Plain(sys.stderr, colour=True)
        self._said: list[str] = []  # a reply is progress only once a call shows that it was not the answer

    def emit(self, event: Event) -> None:
        if self._as_json:
            write(sys.stdout, mask(json.dumps(msgspec.to_builtins(event))) + "\n")
            if isinstance(event, Notice) and event.level == "error":
                self._progress.emit(event)
        elif isinstance(event, TextDelta):
            self._said.append(event.text)
        elif isinstance(event, ReplyEnded):
            self._said.append("\n")
        elif isinstance(event, TurnEnded) and event.status == "done":
            self._said = []
            self.show([event.answer.rstrip("\n")] if event.answer.strip() else [])
        else:
            if isinstance(event, (ToolStarted, TurnEnded)):
                self._progress.show(self._take_said())
            self._progress.emit(event)

    def show(self, lines: Iterable[Line]) -> None:
        for line in lines:
            if self._as_json:
                self.emit(Notice(render(line, False)))
            else:
                write(sys.stdout, render(line, False) + "\n")

    def run(self, app: App, prompt: str, piped: str) -> int:
        if dispatch.is_command(prompt):
            self.show(dispatch.handle(app, prompt, piped))
            self.show(self._take_said())
        else:
            app.send(composing.message(app.agent, prompt, piped))
        return _CODES[app.last_turn.status] if app.last_turn else 0

    def _take_said(self) -> list[Line]:
        said, self._said = "".join(self._said).strip(), []
        return [said] if said else []


def read_piped() -> str:
    import select

    if sys.stdin.isatty():
        return ""
    if not select.select([sys.stdin], [], [], 3)[0]:
        write(sys.stderr, "Waiting for the piped input to end. If there is none, add: < /dev/null\n")
    text = sys.stdin.read(dispatch.MAX_MESSAGE + 1)
    if len(text) > dispatch.MAX_MESSAGE:
        raise FluxError(f"The piped input is over {dispatch.MAX_MESSAGE:,} characters. Name its file in the prompt.")
    return text.strip("\n") if text.strip() else ""
