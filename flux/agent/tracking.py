"""Recording which files the agent changes, so that a rewind can put them back.

In a repository, changing calls are bracketed by snapshots. Calls in quick succession share a bracket. It closes in the
background as soon as the agent pauses, so that what the user edits meanwhile is not taken for the agent's work.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from flux.errors import FluxError
from flux.project.identity import Project
from flux.sessions.entries import Changes, Checkpoint
from flux.sessions.session import Session

if TYPE_CHECKING:
    from flux.project.checkpoints import Checkpoints

_PAUSE = 0.25


class Tracker:
    def __init__(self, project: Project, session: Session, warn: Callable[[str], None]) -> None:
        self._project, self._session, self._warn = project, session, warn
        self._before = ""  # the tree that opened the bracket, while it is open
        self._closer: threading.Timer | None = None

    @cached_property
    def store(self) -> "Checkpoints":
        from flux.project.checkpoints import Checkpoints

        return Checkpoints(self._project)

    @contextmanager
    def changing(self, files: list[Path]) -> Iterator[None]:
        """Wraps a call that may change anything. Outside a repository, only `files` are covered."""
        if self._project.git_dir is None:
            with self._watching(files):
                yield
            return
        self._stop_closer()
        if not self._before:
            with self._reporting():
                self._before = self._snapshot()
                self._session.append(Checkpoint(self._before))
        try:
            yield
        finally:
            self._close_in(_PAUSE)

    def settle(self, patience: float | None = None) -> None:
        """Close the bracket now. If that takes longer than `patience`, it is finished in the background."""
        self._stop_closer()
        if self._before:
            self._close_in(0).join(patience)

    def _close_in(self, seconds: float) -> threading.Timer:
        self._closer = threading.Timer(seconds, self._close)
        self._closer.daemon = True
        self._closer.start()
        return self._closer

    def _stop_closer(self) -> None:
        if self._closer:
            self._closer.cancel()
            self._closer.join()

    def _close(self) -> None:
        before, self._before = self._before, ""
        if before:
            with self._reporting():
                after = self._snapshot()
                self._session.append(Changes(self.store.changes(before, after) if after != before else {}))

    def _snapshot(self) -> str:
        tree, huge = self.store.snapshot()
        if huge:
            more = f" and {len(huge) - 5} more" if len(huge) > 5 else ""
            self._warn(f"Too large to checkpoint, so /rewind leaves them as they are: {', '.join(huge[:5])}{more}.")
        return tree

    @contextmanager
    def _watching(self, files: list[Path]) -> Iterator[None]:
        real, tree = (Path(os.path.realpath(file)) for file in files), self._project.tree
        before: dict[str, str] = {}
        with self._reporting():
            names = (str(file.relative_to(tree)) for file in real if file.is_relative_to(tree))
            before = {name: self.store.version(name) for name in names}
        yield
        with self._reporting():
            if changes := {n: (old, new) for n, old in before.items() if (new := self.store.version(n)) != old}:
                self._session.append(Changes(changes))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (FluxError, OSError) as error:
            self._warn(f"No checkpoint was made, so /rewind cannot restore these changes. {error}")
