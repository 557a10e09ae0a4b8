"""Showing a turn on a terminal: finished lines go to the scrollback, and a few live ones are redrawn below them."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from flux import interrupts
from flux.events import Event, ReplyEnded, TextDelta, ThinkingDelta, ToolEnded, ToolOutput, ToolStarted, Waiting
from flux.styled import Line, Span, clip, has_colour, render, width, wrap
from flux.text import last_lines, printable
from flux.ui.plain import columns, write
from flux.ui.wording import describe

if TYPE_CHECKING:
    from flux.ui.markdown import MarkdownStream

_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TICK = 0.06
_TAIL_LINES = 5


class Screen:
    def __init__(self) -> None:
        self.colour = has_colour(sys.stdout)
        self.status: Callable[[], str] = lambda: ""  # shown beside the spinner
        self.just_shown = ""  # a call's summary, if the last line has all of it
        self._mutex = threading.RLock()
        self._live: list[int] = []  # the width of each live line on the screen
        self._ticking = False
        self._held: list[str] | None = None  # lines that came while a prompt had the screen
        self._label, self._since, self._beside = "", 0.0, ""
        self._tail = ""  # of the model's thinking or a command's output
        self._reply: MarkdownStream | None = None
        self._preview: list[str] | None = None
        self._last = ""  # the kind of the last lines: a blank line goes between two kinds

    def emit(self, event: Event) -> None:
        with interrupts.held(), self._mutex:
            if isinstance(event, TextDelta):
                self._stream(event.text)
            elif isinstance(event, ReplyEnded):
                self._end_reply()
            elif isinstance(event, (ThinkingDelta, ToolOutput)):
                self._tail = (self._tail + event.text)[-4000:]
            elif isinstance(event, Waiting):
                self._wait(event.label)
            else:
                if isinstance(event, (ToolStarted, ToolEnded)):
                    self._wait("Running" if isinstance(event, ToolStarted) else "Working")
                self._print(self._rendered(describe(event, columns())), "tool")
                whole = isinstance(event, ToolStarted) and width(f"● {event.name} {event.summary}") <= columns()
                self.just_shown = event.summary if isinstance(event, ToolStarted) and whole else ""

    def show(self, lines: Iterable[Line]) -> None:
        for line in lines:
            with interrupts.held(), self._mutex:
                self._print(self._rendered([line]), self._last)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keep a spinner going. It appears only if the work takes a moment."""
        done = threading.Event()
        self._label, self._since, self._beside, self._tail, self._last = "Working", time.monotonic(), "", "", ""
        self._ticking = True
        threading.Thread(target=self._tick, args=(done,), daemon=True).start()
        try:
            yield
        finally:
            with interrupts.held(), self._mutex:
                done.set()
                self._ticking = False
                self._end_reply()
                self._draw([])

    @contextmanager
    def still(self) -> Iterator[None]:
        """Stop the spinner, as for a question."""
        with self._mutex:
            was, self._ticking = self._ticking, False
            self._draw([])
        try:
            yield
        finally:
            self._ticking, self._since = was, time.monotonic()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Leave the screen to a prompt. What other threads report meanwhile is printed afterwards."""
        with self.still():
            self._held = []
            try:
                yield
            finally:
                with self._mutex:
                    held, self._held = self._held, None
                    self._print(held, self._last)

    def _rendered(self, lines: Iterable[Line]) -> list[str]:
        return [render(row, self.colour) for line in lines for row in wrap(line, columns())]

    def _wait(self, label: str) -> None:
        # A label with a figure in it, such as a download's, changes without the wait starting anew.
        if label.partition(" ")[0] != self._label.partition(" ")[0]:
            self._since = time.monotonic()
        self._label, self._tail = label, ""
        if label != "Working":
            self._beside = self.status()

    def _stream(self, text: str) -> None:
        if self._reply is None:
            from flux.ui.markdown import MarkdownStream

            self._reply, self._label, self._tail = MarkdownStream(self.colour), "Writing", ""
        self._preview = None
        self._print(self._reply.feed(render(text, False), columns()), "text")

    def _end_reply(self) -> None:
        reply, self._reply, self._preview = self._reply, None, None
        if reply:
            self._print(reply.finish(columns()), "text")
            self._last = self._last and "reply"

    def _print(self, lines: list[str], kind: str) -> None:
        if self._held is not None:
            self._held += lines
        elif lines:
            gap, self._last = [""] * (self._last not in ("", kind)), kind
            self._draw(gap + lines)

    def _tick(self, done: threading.Event) -> None:
        with suppress(SystemExit):
            while not done.wait(_TICK):
                with self._mutex:
                    if self._ticking and not done.is_set():
                        self._draw([], self._live_lines())

    def _live_lines(self) -> list[str]:
        size, elapsed = shutil.get_terminal_size(), time.monotonic() - self._since
        if self._reply and self._preview is None:
            self._preview = self._reply.preview(columns())
        clock = f"{elapsed:.0f}s" if elapsed < 60 else f"{elapsed // 60:.0f}m {int(elapsed % 60)}s"
        frame = Span(_FRAMES[int(time.monotonic() * 10) % len(_FRAMES)], "accent")
        lines: list[Line] = [Span(f"  {line}", "dim") for line in last_lines(self._tail, _TAIL_LINES)]
        lines.append([frame, f" {self._label} {clock}", Span(self._beside and f" · {self._beside}", "dim")])
        shown = [*(self._preview or []), *(render(clip(line, columns() - 1), self.colour) for line in lines)]
        return shown[-max(1, size.lines - 2) :]

    def _draw(self, finished: list[str], live: list[str] | None = None) -> None:
        """Erase the live lines, which a narrowed terminal may have wrapped, and write the new ones, in one go."""
        rows = sum(max(1, -(-each // columns())) for each in self._live)
        erase = "\r" + f"\x1b[{rows - 1}A" * (rows > 1) + "\x1b[J" if rows else ""
        self._live = [width(printable(line)) for line in live or []]
        if text := erase + "".join(f"{line}\n" for line in finished) + "\n".join(live or []):
            write(sys.stdout, text)
