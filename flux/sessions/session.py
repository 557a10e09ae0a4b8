"""An open session: its state, and the only writer of its log."""

import fcntl
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from flux import files, interrupts, paths
from flux.errors import FluxError
from flux.sessions import log, store
from flux.sessions.entries import Choice, Entry, Forked, Header, Partial, Title, User
from flux.sessions.state import State, supersedes

PARTIAL_SECONDS = 0.4  # the longest that text on the screen goes unsaved


class SessionBusy(FluxError):
    """Another process has the session open."""


def lock(path: Path, flags: int = 0) -> int:
    """Open a log for appending, as its only writer. The lock ends with the descriptor, even after a kill."""
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | flags, 0o600)
    holder = paths.home() / "open" / path.stem
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        who = holder.read_text(errors="replace") if holder.exists() else "another flux"
        raise SessionBusy(f"Session {path.stem[: store.SHORT_ID]} is already open in {who}.") from None
    with suppress(OSError):
        terminal = f" on {os.ttyname(0)}" if os.isatty(0) else ""
        files.write_private(holder, f"flux process {os.getpid()}{terminal}".encode())
    return descriptor


def unlock(path: Path, descriptor: int) -> None:
    with suppress(OSError):
        (paths.home() / "open" / path.stem).unlink()
    os.close(descriptor)


class Session:
    """Entries that cannot be written yet are kept, and written with the next one."""

    def __init__(self, path: Path, state: State, unwritten: bytes = b"") -> None:
        self.path = path
        self.state = state
        self.scratch = False  # a side conversation, such as a reviewer's, which is never written
        self.trouble = ""  # why entries are not being saved
        self.on_trouble: Callable[[], None] = lambda: None  # called when saving stops or starts again
        self._unwritten = bytearray(unwritten)
        self._descriptor: int | None = None
        self._mutex = threading.RLock()  # the partial timer and the cache warmer append too
        self._partial: Partial | None = None
        self.started = any(isinstance(entry, User) for entry in state.entries)  # an empty session leaves no file

    @classmethod
    def new(cls, project_id: str, header: Header) -> "Session":
        header.at = round(time.time(), 3)
        return cls(store.log_path(project_id, header.id), State(header), log.encode([header]))

    @classmethod
    def open(cls, path: Path) -> "Session":
        try:
            descriptor = lock(path)
        except OSError:  # a read-only log can still be resumed; the first append reports the trouble
            return cls(path, State.load(path), b"\n")
        try:
            session = cls(path, State.load(path))
        except BaseException:
            unlock(path, descriptor)
            raise
        session._descriptor = descriptor
        end = os.fstat(descriptor).st_size
        if end and os.pread(descriptor, 1, end - 1) != b"\n":
            session._unwritten += b"\n"  # so that a torn line does not spoil the next
        if session.state.cut_short:
            session.append(Choice())  # changes nothing, but no later entry can now be taken for the rest of it
        return session

    @classmethod
    def fork(cls, path: Path, parent: State, name: str) -> "Session":
        """A new session that holds a copy of all of `parent`, whose log is at `path`."""
        old = parent.header
        ancestors = [*old.ancestors, old.parent] if old.parent else []
        header = msgspec.structs.replace(old, id=store.new_id(), parent=old.id, ancestors=ancestors, origin="")
        session = cls.new(path.parent.name, header)
        for entry in parent.entries:
            session.state.apply(entry)
        session._unwritten += log.encode(parent.entries)
        session.append(Forked())
        session.started = True
        session.append(Title(name))
        return session

    @property
    def id(self) -> str:
        return self.state.header.id

    def append(self, entry: Entry) -> None:
        with interrupts.held(), self._mutex:
            if self._partial and supersedes(entry, self._partial):
                self._partial = None
            entry.n, entry.at = self.state.last_n + 1, round(time.time(), 3)
            line = log.encode([entry])
            self._unwritten += line
            self.state.apply(log.decode(line)[0][0])  # what a later resume will read, masks and all
            self.started = self.started or isinstance(entry, (User, Partial))
            self.save()

    def progress(self, text: str, call_id: str = "", restart: bool = False) -> None:
        """Record more of a reply or of a command's output. It is written shortly, unless the whole comes first."""
        with self._mutex:
            if self._partial is None:
                timer = threading.Timer(PARTIAL_SECONDS, self._save_partial)
                timer.daemon = True
                timer.start()
            if self._partial is None or restart:
                self._partial = Partial("", call_id, restart)
            self._partial.text += text

    def save(self) -> None:
        """Write whatever is waiting. A failure is remembered in `trouble`, never raised."""
        with interrupts.held(), self._mutex:
            if not (self.started and self._unwritten) or self.scratch:
                return
            trouble = ""
            try:
                self._write()
            except OSError as error:
                trouble = f"{paths.display(self.path)}: {error.strerror}"
            except SessionBusy as error:
                trouble = str(error)
            changed, self.trouble = bool(trouble) != bool(self.trouble), trouble
            if changed:
                self.on_trouble()

    def sync(self) -> None:
        """Push the log to the disk itself, so that it also survives a power cut."""
        if self._descriptor is not None:
            with suppress(OSError):
                os.fsync(self._descriptor)

    def close(self) -> None:
        with self._mutex:
            self._save_partial()
            self.save()
            if self._descriptor is not None:
                unlock(self.path, self._descriptor)
                self._descriptor = None

    def _save_partial(self) -> None:
        with self._mutex:
            partial, self._partial = self._partial, None
            if partial:
                self.append(partial)

    def _write(self) -> None:
        if self._descriptor is not None and not os.fstat(self._descriptor).st_nlink:  # the log was deleted
            os.close(self._descriptor)
            self._descriptor = None
            if not self.path.exists():  # if it was replaced, as by an editor, the copy is appended to
                self._unwritten = bytearray(log.encode([self.state.header, *self.state.entries]))
        if self._descriptor is None:
            files.private_folder(self.path.parent)
            self._descriptor = lock(self.path, os.O_CREAT)
        while self._unwritten:
            del self._unwritten[: os.write(self._descriptor, self._unwritten)]
