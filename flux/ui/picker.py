"""The inline list from which a session is chosen: its keys."""

import asyncio
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.input import create_input
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, ConditionalContainer, HSplit, Window
from prompt_toolkit.layout.processors import BeforeInput

from flux.errors import FluxError
from flux.sessions.views import listing_lines
from flux.styled import Line, Span, clip, render
from flux.text import one_line
from flux.ui.picker_list import SessionList
from flux.ui.picker_view import screen
from flux.ui.widgets import application, text_window

_HINTS = {
    "list": "Enter resume  / search  R rename  D delete  Esc cancel",
    "filter": "Enter resume  ^R rename  ^X delete  Esc back",
    "rename": "Enter save  Esc back",
}


def pick(project_id: str, current: str = "", rename_current: Callable[[str], None] | None = None) -> Path | None:
    """The log to resume. `current` is the session that this process holds open."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise FluxError("Choosing a session needs a terminal. `flux sessions list` shows ids for `flux --resume ID`.")
    sessions = SessionList(project_id, current, rename_current)
    if os.environ.get("TERM") == "dumb":
        return _pick_by_number(sessions)
    picker = _Picker(sessions)
    picker.app.run(handle_sigint=False)
    return picker.picked


def _pick_by_number(sessions: SessionList) -> Path | None:
    lines = listing_lines(sessions.rows, 79, numbered=True, current=sessions.current)
    print("\n".join(render(line, False) for line in lines) or "This project has no sessions yet.")
    try:
        answer = input("Number to resume: ").strip() if lines else ""
    except (EOFError, KeyboardInterrupt):
        return None
    return next((row.path for number, row in enumerate(sessions.rows, 1) if answer == str(number)), None)


class _Picker:
    def __init__(self, sessions: SessionList) -> None:
        self.sessions = sessions
        self.picked: Path | None = None
        self.filtering = False
        self.asking = ""  # "rename" or "delete", over the list or the filter
        self.filter = Buffer(multiline=False, on_text_changed=lambda _: self._refresh())
        self.name = Buffer(multiline=False)
        self._searching: asyncio.Task[None] | None = None
        self._one_search = asyncio.Lock()
        self._lines: tuple[int, list[Line]] = -1, []
        self._list = text_window(self._screen)
        rows = [
            self._list,
            self._field("Search: ", self.filter, "filter"),
            self._field("New name: ", self.name, "rename"),
            text_window(self._footer),
        ]
        self.app = application(HSplit(rows), self._keys(), create_input(), object)
        self.app.erase_when_done = True
        self.app.layout.focus(self._list)

    @property
    def mode(self) -> str:
        return self.asking or ("filter" if self.filtering else "list")

    def _in(self, *modes: str) -> Condition:
        return Condition(lambda: self.mode in modes)

    def _field(self, label: str, buffer: Buffer, mode: str) -> ConditionalContainer:
        control = BufferControl(buffer, input_processors=[BeforeInput(label, "class:prompt")])
        return ConditionalContainer(Window(control, height=1), self._in(mode))

    def _keys(self) -> KeyBindings:
        keys, sessions = KeyBindings(), self.sessions

        def bind(names: str, modes: str, action: Callable[[], object]) -> None:
            def handle(event: KeyPressEvent) -> None:
                sessions.message = ""
                action()
                self.app.layout.focus({"filter": self.filter, "rename": self.name}.get(self.mode) or self._list)

            for name in names.split():
                keys.add(name, filter=self._in(*modes.split()), eager=name == "escape")(handle)

        for names, letters, step in (
            ("up c-p", "k", -1),
            ("down c-n", "j", 1),
            ("pageup", "", -10),
            ("pagedown", "", 10),
        ):
            bind(names, "list filter", partial(self._once_found, sessions.move, step))
            bind(letters, "list", partial(sessions.move, step))
        bind("enter", "list filter", partial(self._once_found, self._accept))
        bind("tab", "list filter", self._switch_scope)
        bind("/", "list", lambda: self._set_filtering(True))
        bind("escape", "filter", lambda: self._set_filtering(False))
        bind("r R m M", "list", lambda: self._ask("rename"))
        bind("c-r", "list filter", lambda: self._ask("rename"))
        bind("enter", "rename", lambda: self._answer(lambda: sessions.rename(self.name.text)))
        bind("d D", "list", lambda: self._ask("delete"))
        bind("c-x", "list filter", lambda: self._ask("delete"))
        bind("y Y", "delete", lambda: self._answer(sessions.delete))
        bind("n N q enter", "delete", self._answer)
        bind("escape", "rename delete", self._answer)
        bind("escape q Q c-d", "list", lambda: self._leave(None))
        bind("c-c", "list filter rename delete", lambda: self._leave(None))
        return keys

    def _set_filtering(self, filtering: bool) -> None:
        self.filtering = filtering
        self.filter.text = ""

    def _switch_scope(self) -> None:
        self.sessions.everywhere = not self.sessions.everywhere
        self._refresh()

    def _refresh(self) -> None:
        """Search in a thread, so that typing never waits. A search gives up as soon as it is out of date."""
        wanted = self.sessions.want(self.filter.text)
        if not wanted.query:
            self.sessions.show(wanted, self.sessions.fetch(wanted))
            return

        async def search() -> None:
            async with self._one_search:
                self.sessions.show(wanted, await asyncio.to_thread(self.sessions.fetch, wanted))
            self.app.invalidate()

        self._searching = self.app.create_background_task(search())

    def _once_found(self, action: Callable[..., None], *arguments: int) -> None:
        """A key that outruns the search is meant for its results."""
        if self.sessions.waiting and self._searching and not self._searching.done():
            self._searching.add_done_callback(lambda _: self._once_found(action, *arguments))
        else:
            action(*arguments)

    def _accept(self) -> None:
        if self.sessions.chosen:
            self._leave(self.sessions.chosen.path)

    def _leave(self, path: Path | None) -> None:
        self.sessions.want("")
        if self.app.is_running and not self.app.is_done:
            self.picked = path
            self.app.exit()

    def _ask(self, what: str) -> None:
        chosen = self.sessions.chosen
        if not chosen or self.sessions.waiting:  # the rows must not change under a question
            return
        if what == "delete" and chosen.id == self.sessions.current:
            self.sessions.message = "This session is open here. /new leaves it."
            return
        self.asking = what
        self.name.reset()

    def _answer(self, action: Callable[[], None] = lambda: None) -> None:
        self.asking = ""
        try:
            action()
        except FluxError as error:
            self.sessions.message = one_line(str(error), 300)

    def _screen(self) -> list[Line]:
        if self._lines[0] != self.app.render_counter:  # the layout asks several times for each frame
            size = self.app.output.get_size()
            self._lines = self.app.render_counter, screen(self.sessions, size.columns - 1, size.rows - 3)
        return self._lines[1]

    def _footer(self) -> list[Line]:
        columns, chosen = self.app.output.get_size().columns - 1, self.sessions.chosen
        if self.asking == "delete" and chosen:
            return [[Span("Delete ", "warning"), *clip(chosen.title, columns - 14), Span("? (y/n)", "warning")]]
        if self.sessions.message:
            return [clip(Span(self.sessions.message, "warning"), columns)]
        return [clip(Span(_HINTS[self.mode], "dim"), columns)]
