"""A pseudo-terminal with no emulator, so that only the program is timed."""

import os
import re
import select
import signal
import statistics
import subprocess
import time
from contextlib import suppress

import pexpect

KEY = "§"
_SEQUENCES = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")


class Pty:
    def __init__(self, argv, env, cwd):
        self.started = time.monotonic()
        self.child = pexpect.spawn(argv[0], list(argv[1:]), env=env, cwd=str(cwd), echo=False, dimensions=(50, 120))
        self.child.delaybeforesend = None
        self._seen = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.close(force=True)

    def send(self, keys):
        """Returns the time. Whatever was printed before is forgotten."""
        while self._read(0):
            pass
        self._seen = b""
        now = time.monotonic()
        self.child.send(keys.encode())
        return now

    def wait(self, text, pressing="", timeout=60):
        """The time at which `text` is printed. `pressing` is typed again and again until then."""
        deadline = time.monotonic() + timeout
        while text.encode() not in _SEQUENCES.sub(b"", self._seen):
            assert time.monotonic() < deadline, f"{text!r} never came: {self._seen[-2000:]!r}"
            self._seen = self._seen[-2000:]
            if not self._read(0.01) and pressing:
                self.child.send(pressing.encode())
        return time.monotonic()

    def echo(self):
        """Seconds from launch until the line editor shows a key."""
        self.child.send(KEY.encode())
        return self.wait(KEY, pressing=KEY) - self.started

    def rest(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._read(left)

    def megabytes(self):
        """Resident memory of the program and its children."""
        rows = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True).splitlines()
        return sum(int(row.split()[2]) for row in rows if str(self.child.pid) in row.split()[:2]) / 1024

    def _read(self, timeout):
        if ready := select.select([self.child.child_fd], [], [], timeout)[0]:
            self._seen += os.read(self.child.child_fd, 1 << 16)
        return bool(ready)


def median(measure, runs=7):
    return statistics.median(measure() for _ in range(runs))
