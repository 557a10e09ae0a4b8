"""Running a command so that nothing it does can hang the turn."""

import os
import select
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from msgspec import Struct

from flux import processes
from flux.masking import StreamMasker

_CHUNK = 1 << 16
_TICK = 0.05
_NO_TERMINAL = {
    "TERM": "dumb",
    "GIT_TERMINAL_PROMPT": "0",
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "false"),
}


class Ending(Struct):
    code: int | None = None  # None if flux stopped the command
    interrupted: bool = False
    left_running: bool = False


def run(command: Sequence[str], cwd: Path, timeout: float, feed: Callable[[bytes], None]) -> Ending:
    """`feed` gets stdout and stderr as one stream with flux's keys masked, and an empty piece when it is quiet."""
    process = processes.spawn(
        command, cwd=cwd, env=os.environ | _NO_TERMINAL, bufsize=0,
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
    assert process.stdout
    masker, ending = StreamMasker(), Ending()
    try:
        ending.code = _follow(process, process.stdout, time.monotonic() + timeout, lambda d: feed(masker.feed(d)))
    except KeyboardInterrupt:
        ending.interrupted = True
    finally:
        if ending.code is None:
            processes.stop(process)
    # A child may still hold the pipe, so take only what is already in it.
    for _ in range(16):
        if not (data := _read(process.stdout, 0)):
            break
        feed(masker.feed(data))
    feed(masker.flush())
    processes.watch()
    ending.left_running = ending.code is not None and processes.is_running(process)
    if data == b"":
        process.stdout.close()
    else:
        threading.Thread(target=_discard, args=(process.stdout,), daemon=True).start()
    return ending


def _follow(process: processes.Process, pipe: IO[bytes], deadline: float, feed: Callable[[bytes], None]) -> int | None:
    while process.poll() is None and time.monotonic() < deadline:
        data = _read(pipe, _TICK)
        feed(data or b"")
        if data == b"":
            try:
                process.wait(_TICK)
            except subprocess.TimeoutExpired:
                continue
    code = process.returncode
    return code if code is None or code >= 0 else 128 - code


def _read(pipe: IO[bytes], timeout: float) -> bytes | None:
    """Some output, b"" at its end, or None if there is none yet."""
    return os.read(pipe.fileno(), _CHUNK) if select.select([pipe], [], [], timeout)[0] else None


def _discard(pipe: IO[bytes]) -> None:
    """Keep a background process from blocking on a full pipe, or dying of a closed one."""
    with pipe:
        while pipe.read(_CHUNK):
            pass
