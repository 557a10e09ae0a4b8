"""Where session logs lie, and finding one by its id."""

import os
from collections.abc import Iterator
from pathlib import Path

from flux import paths
from flux.errors import FluxError
from flux.sessions.state import State
from flux.text import age

SUFFIX = ".jsonl"
SHORT_ID = 8  # characters of an id that lists show


def new_id() -> str:
    return os.urandom(8).hex()


def log_path(project_id: str, session_id: str) -> Path:
    return paths.history() / project_id / f"{session_id}{SUFFIX}"


def logs(project_id: str | None = None, under: Path | None = None) -> Iterator[os.DirEntry[str]]:
    """The logs of one project or of all, in the history or in another folder laid out like it."""
    top = under or paths.history()
    for folder in [top / project_id] if project_id else _entries(top):
        yield from (entry for entry in _entries(folder) if entry.name.endswith(SUFFIX))


def find(prefix: str, under: Path | None = None) -> Path:
    """The one log, in any project, whose id starts with `prefix`."""
    wanted = prefix.strip().lower()
    found = [Path(entry) for entry in logs(under=under) if wanted and entry.name.startswith(wanted)]
    found = [path for path in found if path.stem == wanted] or found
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


def _entries(folder: os.PathLike[str]) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
