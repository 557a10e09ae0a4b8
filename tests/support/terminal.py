"""flux in a real pseudo-terminal, with an emulator that shows what a user would see."""

import time

import pexpect
import pyte

from tests.support.cli import COMMAND


class Terminal:
    def __init__(self, flux, *args, columns=80, rows=30, cwd=None, env=None):
        self.raw = b""
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self._stream = pyte.ByteStream(self.screen)
        self.child = pexpect.spawn(
            COMMAND[0], list(args), cwd=str(cwd or flux.project), env=flux.env | (env or {}), dimensions=(rows, columns)
        )
        self.child.delaybeforesend = None
        self.screen.write_process_input = self.child.send  # answers requests for the cursor's position

    @property
    def text(self):
        """The scrollback and the screen."""
        columns = range(self.screen.columns)
        scrolled = ["".join(line[x].data for x in columns) for line in self.screen.history.top]
        return "\n".join(line.rstrip() for line in [*scrolled, *self.screen.display]).rstrip()

    def send(self, keys):
        self.child.send(keys.encode())

    def enter(self, line):
        """Wait for an empty prompt, then type a line into it."""
        self.wait_for_prompt()
        self.send(line)
        self.until(lambda: not self._at_prompt(), f"the echo of {line!r}")
        self.send("\r")

    def wait_for_prompt(self):
        self.until(self._at_prompt, "the prompt")

    def expect(self, text):
        self.until(lambda: text in self.text, repr(text))

    def until(self, condition, what="a condition", timeout=20):
        deadline = time.monotonic() + timeout
        while not condition():
            alive = self.read()
            assert (alive and time.monotonic() < deadline) or condition(), f"waiting for {what}:\n{self.text}"

    def read(self, timeout=0.05):
        try:
            data = self.child.read_nonblocking(65536, timeout)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        self._stream.feed(data)
        return True

    def wait_for_exit(self):
        self.until(lambda: not self.read(), "flux to exit")
        self.child.wait()
        return self.child.exitstatus

    def close(self):
        self.child.close(force=True)

    def _at_prompt(self):
        cursor = self.screen.cursor
        return cursor.x == 2 and self.screen.display[cursor.y].rstrip() == ">"
