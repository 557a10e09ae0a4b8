"""A server that is a child process, with one JSON message on each line."""

import os
import queue
import subprocess
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import IO

from flux import processes
from flux.masking import mask
from flux.mcp import protocol
from flux.mcp.protocol import Disconnected, TimedOut
from flux.messages import Json
from flux.text import one_line, size

_INHERITED = (
    "HOME", "PATH", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE",
    "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
)  # fmt: skip


class Stdio:
    """A thread tends each pipe, so that a server that stops reading, or logs without end, blocks nothing."""

    def __init__(self, command: list[str], env: dict[str, str], cwd: Path) -> None:
        inherited = {name: value for name, value in os.environ.items() if name.upper() in _INHERITED}
        pipe = subprocess.PIPE
        try:
            self._process = processes.spawn(command, cwd=cwd, env=inherited | env, stdin=pipe, stdout=pipe, stderr=pipe)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise Disconnected(f"cannot run {command[0]} ({reason}); install it or correct the entry") from None
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._incoming: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._awaited: object = None
        self._log, self._fault = b"", ""
        self._reader = threading.Thread(target=self._read, args=[self._process.stdout], daemon=True)
        self._logger = threading.Thread(target=self._drain, args=[self._process.stderr], daemon=True)
        writer = threading.Thread(target=self._write, args=[self._process.stdin], daemon=True)
        for thread in (self._reader, self._logger, writer):
            thread.start()

    def exchange(self, request: Json, headers: dict[str, str], silence: float) -> Generator[Json, None, None]:
        self._awaited, deadline = request["id"], time.monotonic() + silence
        self.send(request, headers)
        while time.monotonic() < deadline:
            ending = self.obituary()
            try:
                message = self._incoming.get(timeout=0.1)
            except queue.Empty:
                if ending:
                    raise Disconnected(ending) from None
                continue
            if protocol.concerns(message, request["id"]):
                yield message
                deadline = time.monotonic() + silence
        raise TimedOut(silence)

    def send(self, message: Json, headers: dict[str, str]) -> None:
        self._outgoing.put(protocol.encode(message) + b"\n")

    def obituary(self) -> str:
        if self._fault or (self._reader.is_alive() and self._process.poll() is None):
            return self._fault
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.1)
        self._logger.join(0.1)
        code = self._process.returncode
        ending = "closed its output" if code is None else f"exited with status {code}"
        last_words = one_line(mask(self._log.decode(errors="replace"))[-400:], 400)
        return f"{ending}; it last said: {last_words}" if last_words else ending

    def close(self) -> None:
        self._outgoing.put(b"")
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.3)
        processes.stop(self._process, grace=0.3)

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while data := self._outgoing.get():
                pipe.write(data)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(protocol.MAX_MESSAGE):
                if len(line) == protocol.MAX_MESSAGE:
                    self._fault = f"sent a message of more than {size(protocol.MAX_MESSAGE)}"
                    return
                for message in protocol.decode(line.decode("utf-8-sig", "replace")):
                    if reply := protocol.reply_to(message):
                        self.send(reply, {})
                    elif protocol.concerns(message, self._awaited):
                        self._incoming.put(message)

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while data := os.read(pipe.fileno(), 1 << 16):
                self._log = (self._log + data)[-2000:]
