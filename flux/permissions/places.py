"""Which files may be read or changed without asking. Each method returns its objection, or nothing."""

import errno
import os
from pathlib import Path

from flux import paths
from flux.permissions.secret_files import is_secret
from flux.project.identity import Project
from flux.text import one_line

_LONGEST_PATH = 4096
_PROTECTED = (".git", ".flux", ".mcp.json")


class Places:
    def __init__(self, project: Project, cwd: Path, readable: list[Path]) -> None:
        self.cwd = cwd
        self._project = project
        self._readable = readable

    def reading(self, path: Path) -> str:
        real = _resolved(path)
        if real is None or not any(_within(real, folder) for folder in (self._project.tree, *self._readable)):
            return self._outside(path, real)
        if is_secret(path) or is_secret(real):
            return f"{self._name(path, real)} may hold secrets."
        return ""

    def entering(self, folder: Path) -> str:
        """git obeys the config of a bare repository that it finds itself in, and a clone can carry one."""
        real = Path(os.path.realpath(folder))
        inside = [each for each in (real, *real.parents) if each.is_relative_to(self._project.tree)]
        if any(os.path.isfile(each / "HEAD") for each in inside):
            return f"{self._name(folder, real)} is in a git folder, whose config can run programs."
        return self.reading(folder)

    def writing(self, path: Path) -> str:
        real, tree = _resolved(path), self._project.tree
        if real is None or not real.is_relative_to(tree):
            return self._outside(path, real)
        names = [name for each in (path, real) if each.is_relative_to(tree) for name in each.relative_to(tree).parts]
        elsewhere = [tree / name for name in _PROTECTED] + [self._project.git_dir or tree / ".git"]  # through links
        if not _within(tree, paths.home()):
            elsewhere.append(paths.home())
        if any(name.casefold() in _PROTECTED for name in names) or any(_within(real, each) for each in elsewhere):
            return f"{self._name(path, real)} controls what git or flux runs."
        return ""

    def _outside(self, path: Path, real: Path | None) -> str:
        return (
            f"{self._name(path, real)} is outside the project."
            if real
            else f"{one_line(str(path))} cannot be resolved."
        )

    def _name(self, path: Path, real: Path) -> str:
        name, target = paths.display(Path(os.path.normpath(path)), self.cwd), paths.display(real, self.cwd)
        return name if name == target else f"{name}, which leads to {target},"


def _resolved(path: Path) -> Path | None:
    """None for a path that no system takes, or that has a loop of links, past which realpath resolves nothing."""
    if len(str(path)) > _LONGEST_PATH or "\0" in str(path):
        return None
    try:
        return Path(os.path.realpath(path, strict=True))
    except ValueError:
        return None
    except OSError as error:
        if error.errno == errno.ELOOP:
            return None
    real = os.path.realpath(path)
    return Path(real) if os.path.realpath(real) == real else None


def _within(real: Path, folder: Path) -> bool:
    return real.is_relative_to(os.path.realpath(folder))
