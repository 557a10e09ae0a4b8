"""The line editor: its layout and its keys."""

import asyncio
import shutil
from collections.abc import Callable
from typing import Any

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import ThreadedCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, has_focus, is_done, is_searching
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.input import Input
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, CompletionsMenu, ConditionalContainer, HSplit, VerticalAlign, Window
from prompt_toolkit.widgets import SearchToolbar

from flux.commands.app import App
from flux.config import Mode
from flux.ui import widgets
from flux.ui.completion import FluxCompleter
from flux.ui.input_history import InputHistory
from flux.ui.plain import columns
from flux.ui.toolbar import Toolbar

_NEXT_MODE: dict[Mode, Mode] = {"plan": "ask", "ask": "edit", "edit": "plan", "yolo": "plan"}


class Editor:
    def __init__(self, app: App, source: Input, on_change: Callable[[str], None]) -> None:
        self._app = app
        self._toolbar: Toolbar
        completable = Condition(lambda: self.buffer.text.startswith("/") or "@" in self.buffer.text)
        self.buffer: Buffer = Buffer(
            history=InputHistory(), completer=ThreadedCompleter(FluxCompleter(app)), complete_while_typing=completable,
            tempfile_suffix=".md", on_text_changed=lambda buffer: on_change(buffer.text),
        )  # fmt: skip
        search = SearchToolbar(ignore_case=True)
        control = BufferControl(self.buffer, search_buffer_control=search.control, preview_search=True)
        above = widgets.text_window(lambda: self._toolbar.summary(columns(), self._page()))
        below = widgets.text_window(lambda: self._toolbar.lines(columns()))
        layout = HSplit([
            ConditionalContainer(above, ~is_done),
            Window(control, wrap_lines=True, dont_extend_height=True, get_line_prefix=_prefix),
            CompletionsMenu(max_height=8),
            search,
            ConditionalContainer(below, ~is_done),
        ], align=VerticalAlign.TOP)  # fmt: skip
        self._application = widgets.application(layout, self._keys(), source, str)
        self._application.refresh_interval = 2  # the cache may go cold while the prompt waits

    def read(self, start: str) -> str:
        """The next message. Raises EOFError on Ctrl-D."""
        self._toolbar = Toolbar(self._app.agent)
        self.buffer.reset(Document(start))
        return self._application.run(self._catch_failures, set_exception_handler=False, handle_sigint=False)

    def _catch_failures(self) -> None:
        """Such as an editor that saves something other than UTF-8. The input stays as it was."""

        def report(_: object, context: dict[str, Any]) -> None:
            self._toolbar.failure = str(context.get("exception") or context["message"])
            self._application.invalidate()

        asyncio.get_running_loop().set_exception_handler(report)

    def _page(self) -> int:
        return max(3, shutil.get_terminal_size().lines - 6)

    def _keys(self) -> KeyBindings:
        keys, buffer = KeyBindings(), self.buffer
        typing = has_focus(buffer) & ~is_searching

        @keys.add("enter", filter=typing)
        def send(event: KeyPressEvent) -> None:
            chosen = buffer.complete_state and buffer.complete_state.current_completion
            if chosen and not buffer.text.startswith("/"):
                buffer.complete_state = None
            elif [key.data for key in event.previous_key_sequence] == ["\\"] and buffer.text:
                buffer.delete_before_cursor()
                buffer.insert_text("\n")
            elif buffer.text.strip():
                buffer.append_to_history()
                event.app.exit(result=buffer.text)

        @keys.add("escape", "enter", filter=typing)
        def new_line(_: KeyPressEvent) -> None:
            buffer.insert_text("\n")

        @keys.add("c-c", filter=typing)
        def clear(_: KeyPressEvent) -> None:
            buffer.save_to_undo_stack()
            buffer.document = Document()

        @keys.add("c-d", filter=typing)
        def leave(event: KeyPressEvent) -> None:
            if not buffer.delete():
                event.app.exit(exception=EOFError)

        @keys.add("s-tab", filter=typing)
        def cycle_mode(_: KeyPressEvent) -> None:
            self._app.agent.mode = _NEXT_MODE[self._app.agent.mode]
            self._app.agent.record_choices()

        @keys.add("c-g", filter=typing)
        @keys.add("c-x", "c-e", filter=typing)
        def edit(_: KeyPressEvent) -> None:
            buffer.open_in_editor()

        @keys.add("c-o", filter=typing)
        def toggle_summary(_: KeyPressEvent) -> None:
            self._toolbar.summary_from = 0 if self._toolbar.summary_from is None else None

        @keys.add("pageup")
        @keys.add("pagedown")
        def scroll_summary(event: KeyPressEvent) -> None:
            if self._toolbar.summary_from is not None:
                self._toolbar.summary_from += self._page() * (1 if event.key_sequence[0].key == "pagedown" else -1)

        @keys.add("c-z")
        def suspend(event: KeyPressEvent) -> None:
            event.app.suspend_to_background()

        return keys


def _prefix(line: int, wrap: int) -> StyleAndTextTuples:
    return [("class:prompt", "  " if line or wrap else "> ")]
