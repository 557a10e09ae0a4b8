"""Output with no cursor movement: for pipes, dumb terminals and `-p`."""

import errno
import os
import sys
from collections.abc import Iterable
from typing import TextIO

from flux.events import Answer, Event, Question, ReplyEnded, TextDelta
from flux.styled import Line, has_colour, render
from flux.ui.wording import describe

_PIPE_COLUMNS = 120


def write(stream: TextIO, text: str) -> None:
    """When the reader has gone, flux saves and leaves quietly, as any command in a pipeline would."""
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        gone = error.errno in (errno.EPIPE, errno.EIO)
        raise SystemExit(141 if gone else f"flux: Cannot write the output: {error.strerror}.") from None


def columns(stream: TextIO | None = None) -> int:
    try:
        return os.get_terminal_size((stream or sys.stdout).fileno()).columns or 80
    except OSError:
        return _PIPE_COLUMNS


def nobody(_: Question) -> Answer | None:
    return None


class Plain:
    def __init__(self, stream: TextIO, colour: bool = False) -> None:
        self._stream = stream
        self._colour = colour and has_colour(stream)
        self._mid_line = False

    def emit(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            write(self._stream, render(event.text, False))
            self._mid_line = not event.text.endswith("\n")
        elif isinstance(event, ReplyEnded):
            self._end_line()
        else:
            self.show(describe(event, columns(self._stream)))

    def show(self, lines: Iterable[Line]) -> None:
        for line in lines:
            self._end_line()
            write(self._stream, render(line, self._colour) + "\n")

    def _end_line(self) -> None:
        if self._mid_line:
            self._mid_line = False
            write(self._stream, "\n")
