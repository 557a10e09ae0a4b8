"""Which project a folder belongs to, and an id for it that survives moves, worktrees and fresh clones.

The id starts as a hash of the root's path. A marker in the repository's git folder carries it through a move, and
`places/` remembers it for the new path, so that a fresh clone there finds it again.
"""

import hashlib
import itertools
import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from flux import files, paths

_MARKER = "flux-project"


class Project(Struct, frozen=True):
    id: str
    root: Path  # the main checkout, or the working directory outside a repository
    tree: Path  # the checkout that holds the working directory: `root`, or a linked worktree
    git_dir: Path | None  # the git folder that all its worktrees share

    @property
    def store(self) -> Path:
        return paths.project_store(self.id)

    @property
    def artifacts(self) -> Path:
        return self.store / "artifacts"


def identify(cwd: Path) -> Project:
    """The project of a folder, which need not exist any more. Records where the project is now."""
    root, tree, git_dir = _locate(Path(os.path.realpath(cwd)))
    place = paths.home() / "places" / _hash(root, 0)
    known = [_read(git_dir / _MARKER)] if git_dir else []
    candidates = itertools.chain(known, [_read(place)], (_hash(root, n) for n in itertools.count()))
    project_id = next(c for c in candidates if re.fullmatch("[0-9a-f]{16}", c) and not _lives_elsewhere(c, root))
    _record(paths.project_store(project_id) / "root", str(root))
    if git_dir:
        _record(git_dir / _MARKER, project_id)
    if project_id != place.name:
        _record(place, project_id)
    return Project(project_id, root, tree, git_dir)


def last_root(project_id: str) -> Path | None:
    """Where the project was when flux last ran in it."""
    root = _read(paths.project_store(project_id) / "root")
    return Path(root) if root else None


def _locate(cwd: Path) -> tuple[Path, Path, Path | None]:
    for tree in (cwd, *cwd.parents):
        git_dir = tree / ".git"
        if link := _read(git_dir).partition("gitdir: ")[2]:
            git_dir = Path(os.path.realpath(tree / link))
        if not os.path.isfile(git_dir / "HEAD"):
            continue
        if common := _read(git_dir / "commondir"):
            git_dir = Path(os.path.realpath(git_dir / common))
            return git_dir.parent if git_dir.name == ".git" else git_dir, tree, git_dir
        return tree, tree, git_dir
    return cwd, cwd, None


def _lives_elsewhere(project_id: str, root: Path) -> bool:
    """Whether another folder still holds this id, which makes `root` a copy and not a move."""
    other = last_root(project_id)
    if other is None or other == root:
        return False
    found, _, git_dir = _locate(other)
    return found == other and git_dir is not None and _read(git_dir / _MARKER) == project_id


def _hash(root: Path, attempt: int) -> str:
    return hashlib.sha256(os.fsencode(root) + b"\0" * attempt).hexdigest()[:16]


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).rstrip("\r\n")
    except OSError:
        return ""


def _record(path: Path, text: str) -> None:
    if _read(path) != text:
        with suppress(OSError):  # a read-only repository or home still has its path's id
            files.write_private(path, os.fsencode(text) + b"\n")
