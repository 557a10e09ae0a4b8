"""Ctrl-C, hang-ups and termination as exceptions that never land in the middle of a write."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_holds: list[list[int]] = []  # for each `held` block that the main thread is in, the signals that came meanwhile
_raised: list[float] = []  # when the Ctrl-C that is now being dealt with came
_UNWINDING = 0.5  # seconds for which a second Ctrl-C is ignored, since it would lose what the first one keeps


def install() -> None:
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM):
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # nohup stays in force
            signal.signal(number, _handle)


def rearm() -> None:
    """New work begins, so the next Ctrl-C counts however soon it comes."""
    _raised.clear()


@contextmanager
def held() -> Iterator[None]:
    """Put off any interruption until the block has ended."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _holds.append([])
    try:
        yield
    finally:
        for number in _holds.pop():
            _handle(number, None)


def _handle(number: int, _frame: object) -> None:
    if number == signal.SIGINT and _raised and time.monotonic() - _raised[0] < _UNWINDING:
        return
    if _holds:
        _holds[-1].append(number)
    elif number == signal.SIGINT:
        _raised[:] = [time.monotonic()]
        raise KeyboardInterrupt
    else:
        raise SystemExit(128 + number)
