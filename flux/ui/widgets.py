"""Small inline prompt_toolkit pieces: styled lines, a one-line prompt and a searchable list."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from prompt_toolkit import ANSI, Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.input import Input
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import AnyContainer, BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput, PasswordProcessor, Processor
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style

from flux.styled import Line, Span, clip, has_colour, render, spans
from flux.ui.plain import columns

T = TypeVar("T")

_LIST_ROWS = 10
_STYLE = {
    "prompt": "ansicyan bold",
    "completion-menu": "bg:default fg:default",
    "completion-menu.completion.current": "bg:default fg:default reverse",
    "completion-menu.meta.completion": "bg:default fg:default dim",
    "completion-menu.meta.completion.current": "bg:default fg:default dim",
}


def application(container: AnyContainer, keys: KeyBindings, source: Input, result: type[T]) -> Application[T]:
    """One that draws where the cursor is. It never asks the terminal for the cursor's position."""
    output = Vt100_Output.from_pty(sys.stdout)
    output.enable_cpr = False
    depth = ColorDepth.DEPTH_4_BIT if has_colour(sys.stdout) else ColorDepth.DEPTH_1_BIT
    app: Application[T] = Application(
        Layout(container), Style.from_dict(_STYLE), include_default_pygments_style=False,
        key_bindings=keys, input=source, output=output, color_depth=depth,
    )  # fmt: skip
    app.ttimeoutlen, app.timeoutlen = 0.05, 0.5
    return app


def text_window(lines: Callable[[], Sequence[Line]]) -> Window:
    """As tall as its lines, and absent while there are none."""
    colour = has_colour(sys.stdout)
    control = FormattedTextControl(lambda: ANSI("\n".join(render(line, colour) for line in lines())))
    return Window(control, height=lambda: len(lines()))


def read_line(prompt: str, source: Input, secret: bool = False) -> str:
    """Ctrl-C, Ctrl-D and Esc raise KeyboardInterrupt."""
    buffer, keys = Buffer(multiline=False), KeyBindings()
    keys.add("enter")(lambda event: event.app.exit(result=buffer.text))
    for key in ("c-c", "c-d", "escape"):
        keys.add(key)(lambda event: event.app.exit(exception=KeyboardInterrupt))
    return application(_input_window(buffer, prompt, secret), keys, source, str).run(handle_sigint=False)


def choose(title: str, rows: Sequence[Line], source: Input) -> int | None:
    """The index of the chosen row. Typing narrows the list to rows that hold every word."""
    texts = ["".join(span.text for span in spans(row)).lower() for row in rows]
    found, cursor, keys = list(range(len(rows))), 0, KeyBindings()

    def narrow(query: Buffer) -> None:
        nonlocal found, cursor
        found, cursor = [i for i, text in enumerate(texts) if all(w in text for w in query.text.lower().split())], 0

    def move(steps: int) -> Callable[[KeyPressEvent], None]:
        def handler(_: KeyPressEvent) -> None:
            nonlocal cursor
            cursor = max(0, min(len(found) - 1, cursor + steps))

        return handler

    def lines() -> list[Line]:
        top = max(0, min(cursor - _LIST_ROWS // 2, len(found) - _LIST_ROWS))
        shown = found[top : top + _LIST_ROWS]
        marked: list[Line] = [[Span("› " if i == found[cursor] else "  ", "accent"), *spans(rows[i])] for i in shown]
        hint = Span(
            f"{len(found)} of {len(rows)}. Type to search, Up and Down move, Enter chooses, Esc cancels.", "dim"
        )
        return [clip(line, columns() - 1) for line in (*marked, hint)]

    for key, steps in {"up": -1, "down": 1, "c-p": -1, "c-n": 1, "pageup": -_LIST_ROWS, "pagedown": _LIST_ROWS}.items():
        keys.add(key)(move(steps))
    keys.add("enter")(lambda event: event.app.exit(result=found[cursor]) if found else None)
    for key in ("c-c", "c-d", "escape"):
        keys.add(key, eager=True)(lambda event: event.app.exit(result=-1))
    query = _input_window(Buffer(multiline=False, on_text_changed=narrow), "Search: ")
    app = application(
        HSplit([text_window(lambda: [Span(title, "bold")]), query, text_window(lines)]), keys, source, int
    )
    app.erase_when_done = True
    index = app.run(handle_sigint=False)
    return None if index < 0 else index


def _input_window(buffer: Buffer, prompt: str, secret: bool = False) -> Window:
    processors: list[Processor] = [*[PasswordProcessor()] * secret, BeforeInput(prompt, "class:prompt")]
    return Window(BufferControl(buffer, processors), wrap_lines=True, dont_extend_height=True)
