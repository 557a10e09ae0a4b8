"""The keyboard between prompts: keys typed during a turn are neither echoed nor lost, and never answer a question."""

import os
import select
import signal
import sys
import termios
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import get_typeahead, store_typeahead
from prompt_toolkit.input.vt100_parser import Vt100Parser
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from flux.ui.plain import write

_PAUSE_IN_TYPING = 0.8  # seconds


class Keyboard:
    def __init__(self) -> None:
        self.input = create_input()

    @contextmanager
    def taken(self, still: Callable[[], AbstractContextManager[None]]) -> Iterator[None]:
        """Hold the terminal for as long as the REPL runs. It is left as it was, also for Ctrl-Z."""
        before = termios.tcgetattr(sys.stdin)

        def give_back() -> None:
            termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
            write(sys.stdout, "\x1b[?2004l")

        def suspend(*_: object) -> None:
            with still():
                modes = termios.tcgetattr(sys.stdin)
                give_back()
                signal.signal(signal.SIGTSTP, signal.SIG_DFL)
                signal.raise_signal(signal.SIGTSTP)
                signal.signal(signal.SIGTSTP, suspend)
                self.quiet()
                termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)

        try:
            self._take_early_lines()
            self.quiet()
            signal.signal(signal.SIGTSTP, suspend)
            yield
        finally:
            with suppress(termios.error, SystemExit):  # the terminal may have hung up
                give_back()

    def _take_early_lines(self) -> None:
        """A Ctrl-D typed during start-up would be lost in the change of modes."""
        keys: list[KeyPress] = []
        parser = Vt100Parser(keys.append)
        while select.select([sys.stdin], [], [], 0)[0]:
            data = os.read(sys.stdin.fileno(), 4096)
            parser.feed(data.decode(errors="replace") or "\x04")
            if not data:
                break
        parser.flush()
        self.put_back(keys)

    def quiet(self) -> None:
        """No echo, Ctrl-C as a signal that spares what was typed, and pastes marked as pastes."""
        modes = termios.tcgetattr(sys.stdin)
        modes[0] &= ~termios.ICRNL
        modes[3] = modes[3] & ~(termios.ECHO | termios.ICANON) | termios.NOFLSH
        termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)
        write(sys.stdout, "\x1b[?2004h")

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Keep what was typed ahead for the next prompt. Someone in mid-sentence first gets to finish it."""
        keys = get_typeahead(self.input)
        try:
            self._gather(keys, _PAUSE_IN_TYPING)
            yield
        finally:
            self.put_back(keys)
            self.quiet()

    def put_back(self, keys: list[KeyPress]) -> None:
        store_typeahead(self.input, keys + get_typeahead(self.input))

    def disarm(self) -> None:
        """After Ctrl-C, what was typed ahead waits in the prompt and is not sent."""
        keys = get_typeahead(self.input)
        self._gather(keys, 0)
        while keys and _is_enter(keys[-1]):
            keys.pop()
        self.put_back([KeyPress(Keys.BracketedPaste, "\n") if _is_enter(key) else key for key in keys])

    def _gather(self, keys: list[KeyPress], pause: float) -> None:
        while select.select([sys.stdin], [], [], pause if keys and not _is_enter(keys[-1]) else 0)[0]:
            keys += self.input.read_keys()
            if self.input.closed:
                return


def _is_enter(key: KeyPress) -> bool:
    return key.key in (Keys.ControlM, Keys.ControlJ)
