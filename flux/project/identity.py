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
    cwd = Path(os.path.realpath(cwd))
    root, tree, git_dir = _locate(cwd)
    marked, _, stamp = _read(git_dir / _MARKER).partition(" ") if git_dir else ("", "", "")
    # A folder that was a project of its own before a `git init` above it hands its id on.
    folders = [root, *(folder for folder in (cwd, *cwd.parents) if root in folder.parents)]
    earlier = (found for folder in folders if last_root(found := _id_at(folder)) == folder)
    candidates = itertools.chain([marked], earlier, [_id_at(root)], (_hash(root, n) for n in itertools.count()))
    project_id = next(c for c in candidates if re.fullmatch("[0-9a-f]{16}", c) and not _lives_elsewhere(c, root))
    _record(paths.project_store(project_id) / "root", str(root))
    if project_id != _hash(root, 0):
        _record(_place(root), project_id)
    if git_dir:
        inode = str(git_dir.stat().st_ino)  # a move keeps it, and a copy does not
        if project_id != marked and stamp == inode and last_root(marked):
            _copy_memories(marked, project_id)
        _record(git_dir / _MARKER, f"{project_id} {inode}")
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
    return found == other and git_dir is not None and _read(git_dir / _MARKER).startswith(project_id)


def _copy_memories(source: str, target: str) -> None:
    """For a moved repository whose id a fresh clone at its old path has taken. Both have a claim to them."""
    import shutil

    with suppress(OSError):
        shutil.copytree(paths.project_store(source) / "memory", paths.project_store(target) / "memory")


def _id_at(folder: Path) -> str:
    return _read(_place(folder)) or _hash(folder, 0)


def _place(folder: Path) -> Path:
    return paths.home() / "places" / _hash(folder, 0)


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
