"""Child processes that have a process group of their own and never outlive flux, even after `kill -9`."""

import atexit
import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import IO, Any

from flux import interrupts

Process = subprocess.Popen[bytes]

# Reads the list of live groups each time it changes. The pipe closes when flux dies, however it dies.
_WATCHER = """
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
kill -s TERM -- $groups; sleep 1; kill -s KILL -- $groups
"""

_children: list[Process] = []
_mutex = threading.Lock()


def spawn(command: Sequence[str], **options: Any) -> Process:
    """Start a process with no terminal, out of reach of Ctrl-C. `options` go to Popen."""
    with interrupts.held():
        watch()  # the watcher starts first, so that the process is unwatched only for an instant
        process: Process = subprocess.Popen(command, start_new_session=True, **options)
        watch(process)
    return process


def watch(*new: Process) -> None:
    """Tell the watcher which groups live now, so that it never signals an id that has been reused."""
    with _mutex, suppress(OSError):
        _children[:] = [child for child in (*_children, *new) if is_running(child)]
        _watcher().write(" ".join(f"-{child.pid}" for child in _children).encode() + b"\n")


def is_running(process: Process) -> bool:
    """Whether the process, or anything that it started in its group, is still there."""
    process.poll()
    return _signal(process, 0)


def stop(*processes: Process, grace: float = 0.1) -> None:
    """End whole groups: politely first, and by force after `grace` seconds."""
    with interrupts.held():
        deadline = time.monotonic() + grace
        for process in processes:
            _signal(process, signal.SIGTERM)
        while any(map(is_running, processes)) and time.monotonic() < deadline:
            time.sleep(0.005)
        for process in processes:
            _signal(process, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):
                process.wait(grace)
        watch()


def _signal(process: Process, number: int) -> bool:
    try:
        os.killpg(process.pid, number)
    except OSError:
        return False
    return True


@cache
def _watcher() -> IO[bytes]:
    atexit.register(lambda: stop(*filter(is_running, _children), grace=0.5))
    null = subprocess.DEVNULL
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHER], stdin=subprocess.PIPE, stdout=null, stderr=null, bufsize=0, start_new_session=True
    )
    assert watcher.stdin
    return watcher.stdin
