"""Where flux keeps things."""

import os
from pathlib import Path

from flux.errors import FluxError

DATA = Path(__file__).parent / "data"


def home() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("FLUX_HOME") or "~/.flux")))


def cwd() -> Path:
    try:
        return Path.cwd()
    except OSError:
        raise FluxError("The working directory is gone. Change to one that exists.") from None


def history() -> Path:
    """Holds one folder of session logs for each project."""
    return home() / "history"


def project_store(project_id: str) -> Path:
    """Holds a project's memories, saved rules, artifacts, checkpoints and worktrees."""
    return home() / "projects" / project_id


def display(path: Path, cwd: Path | None = None) -> str:
    """The path as a person would write it: from `cwd` if it lies there, else from the home folder."""
    if cwd and path.is_relative_to(cwd):
        return str(path.relative_to(cwd))
    user = os.path.expanduser("~")
    return str("~" / path.relative_to(user)) if user != "/" and path.is_relative_to(user) else str(path)
