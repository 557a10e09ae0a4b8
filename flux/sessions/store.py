"""Where session logs lie, and finding one by its id."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from msgspec import Struct

from flux import paths
from flux.errors import FluxError
from flux.sessions.state import State
from flux.text import age

SUFFIX = ".jsonl"
CLOCK_LAG = 0.02  # seconds by which a file's time, taken from a coarse clock, may trail its last entry's
SHORT_ID = 8  # characters of an id that lists show


def new_id() -> str:
    return os.urandom(8).hex()


def log_path(project_id: str, session_id: str) -> Path:
    return paths.history() / project_id / f"{session_id}{SUFFIX}"


class LogFile(Struct, gc=False):
    """A log on the disk. What is known about it holds for as long as its size and time are these."""

    top: str  # the history or the trash
    name: str  # "<project>/<id>.jsonl"
    size: int
    mtime: float

    @property
    def path(self) -> Path:
        return Path(self.top, self.name)

    @property
    def project(self) -> str:
        return self.name.partition("/")[0]

    @property
    def id(self) -> str:
        return self.name.partition("/")[2].removesuffix(SUFFIX)


def survey(project_id: str | None = None, under: Path | None = None, prefix: str = "") -> list[LogFile]:
    """The logs as they are on the disk now. This is most of the time that a search or a listing takes."""
    top, found = str(under or paths.history()), list[LogFile]()
    with suppress(OSError):
        for project in [project_id] if project_id else os.listdir(top):
            with suppress(OSError):
                found += _survey_project(top, project, prefix)
    return found


def _survey_project(top: str, project: str, prefix: str) -> Iterator[LogFile]:
    descriptor = os.open(f"{top}/{project}", os.O_RDONLY | os.O_DIRECTORY)
    try:
        names = os.listdir(descriptor)
        for file in [name for name in names if name.startswith(prefix)] if prefix else names:
            try:
                status = os.stat(file, dir_fd=descriptor)
            except OSError:
                continue
            if file.endswith(SUFFIX) and S_ISREG(status.st_mode) and (name := f"{project}/{file}").isprintable():
                yield LogFile(top, name, status.st_size, status.st_mtime)
    finally:
        os.close(descriptor)


def starting(prefix: str, under: Path | None = None) -> list[LogFile]:
    """The logs, in any project, whose ids start that way. `under` is a folder laid out like the history."""
    wanted = prefix.strip().lower()
    return survey(None, under, wanted) if wanted else []


def find(prefix: str, under: Path | None = None) -> Path:
    """The one log, in any project, whose id starts with `prefix`."""
    found = [file.path for file in starting(prefix, under)]
    found = [path for path in found if path.stem == prefix.strip().lower()] or found
    if not found:
        raise FluxError(f"No session has an id that starts with {prefix!r}. `flux sessions list --all` shows the ids.")
    if len(found) > 1:
        rows = [f"  {path.stem}  {_describe(path)}" for path in sorted(found)[:20]]
        raise FluxError("\n".join([f"{len(found)} sessions start with {prefix!r}. Give more of the id:", *rows]))
    return found[0]


def _describe(path: Path) -> str:
    try:
        return f"{age(path.stat().st_mtime):>8}  {State.load(path).title}"
    except (FluxError, OSError):
        return "(cannot be read)"
