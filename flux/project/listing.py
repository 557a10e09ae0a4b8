"""The files under a folder, less those that git ignores."""

import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from flux.errors import FluxError
from flux.project import git

MAX_WALKED = 500_000  # outside a repository, which may be a whole home folder


def files_under(folder: Path) -> list[str]:
    """Paths from `folder`. Where git lists nothing, as outside a repository or in an ignored folder, all files."""
    with suppress(FluxError):
        if listed := git.list_files(folder):
            return listed
    return list(itertools.islice(_walk(folder), MAX_WALKED))


def _walk(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in (".git", ".venv", "node_modules", "__pycache__")]
        prefix = f"{os.path.relpath(parent, folder)}/".removeprefix("./")
        yield from (prefix + name for name in names)
