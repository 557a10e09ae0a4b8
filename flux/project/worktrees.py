"""Giving a session a git worktree of its own."""

import itertools
import os
import re
import time
from pathlib import Path

from flux import files, paths
from flux.errors import FluxError
from flux.project import git
from flux.project.identity import Project


def create(project: Project, branch: str) -> Path:
    """The branch's worktree, made if flux has none yet. A new branch starts at HEAD; "" picks a fresh name."""
    if not project.git_dir:
        raise FluxError("A worktree needs a git repository. Run flux inside one, or `git init` and commit first.")
    branch = branch or f"flux/{time.strftime('%Y%m%d')}-{os.urandom(3).hex()}"
    if branch.startswith("-") or not git.run(project.root, "check-ref-format", "--branch", branch, ok=(0, 128)):
        raise FluxError(f"{branch!r} is not a valid branch name. Use letters, digits, hyphens and slashes.")
    try:
        with files.locked(project.store / "worktrees"):
            return _find_or_add(project, branch)
    except OSError as error:
        raise FluxError(f"Cannot make a worktree in {project.store}: {error.strerror}. Check that folder.") from None


def recreate(project: Project, path: Path, branch: str) -> None:
    """Make `path` a working checkout again: link it to a repository that has moved, or check `branch` out anew."""
    name = paths.display(path)
    if not project.git_dir:
        raise FluxError(f"The repository of the worktree {name} is gone from {project.root}. Run flux where it is now.")
    branch = _branches(project).get(path.resolve()) or branch  # git knows if the worktree went on to another
    if (path / ".git").exists():
        if not _is_linked(project, path):
            raise FluxError(f"{name} no longer belongs to this repository. Move it away to have it made anew.")
    elif branch and git.commit(project.root, f"refs/heads/{branch}"):
        _add(project, path, branch, str(path), branch)
    else:
        raise FluxError(
            f"The worktree {name} is gone, and so is its branch {branch}. Restore the branch to go on there."
        )


def _find_or_add(project: Project, branch: str) -> Path:
    folder = (project.store / "worktrees").resolve()
    for path in sorted(folder.iterdir()):
        if (path / ".git").is_file() and _is_linked(project, path) and _branches(project).get(path) == branch:
            return path
    stem = re.sub(r"[^\w.-]+", "-", branch)[:60]
    path = next(p for n in itertools.count(1) if not (p := folder / (f"{stem}-{n}" if n > 1 else stem)).exists())
    known = (f"refs/heads/{branch}", f"refs/remotes/*/{branch}")
    refs = os.fsdecode(git.run(project.root, "for-each-ref", "--format=%(refname)", *known)).split()
    if any(ref.endswith(f"/{branch}") for ref in refs):
        _add(project, path, branch, str(path), branch)
    elif head := git.commit(project.tree, "HEAD"):
        _add(project, path, branch, "-b", branch, str(path), head)
    else:
        raise FluxError("A worktree starts from a commit, and this repository has none yet. Commit something first.")
    return path


def _add(project: Project, path: Path, branch: str, *arguments: str) -> None:
    for other, held in _branches(project).items():
        ours = other == path.resolve() or (held == branch and other.is_relative_to(project.store.resolve()))
        if ours and not other.exists():
            git.run(project.root, "worktree", "remove", str(other))  # only git's record of it; `prune` takes them all
        elif held == branch and not ours:
            raise FluxError(
                f"The branch {branch} is checked out in {paths.display(other)}. "
                "Switch that checkout to another branch, or name a new one."
            )
    git.run(project.root, "worktree", "add", "--quiet", *arguments)


def _is_linked(project: Project, path: Path) -> bool:
    """Whether the worktree is this repository's. One that a move of the repository cut off is linked again."""
    if not git.own_folder(path).exists():
        git.run(project.root, "worktree", "repair", str(path), ok=(0, 1))
    return git.own_folder(path).exists() and path.resolve() in _branches(project)


def _branches(project: Project) -> dict[Path, str]:
    listing = os.fsdecode(git.run(project.root, "worktree", "list", "--porcelain"))
    found = re.findall(r"(?m)^worktree (.*)\n(?:HEAD .*\n)?(?:branch refs/heads/(.*))?", listing)
    return {Path(path): branch for path, branch in found}
