"""AGENTS.md files: the user's own, then the repository's from its root down to the working directory."""

import os
from pathlib import Path

from flux import paths, userfiles
from flux.errors import FluxError
from flux.permissions.secret_files import is_secret
from flux.project.identity import Project

_NAMES = ("AGENTS.md", "CLAUDE.md")
MAX_CHARACTERS = 200_000


def load(project: Project, cwd: Path, warnings: list[str]) -> dict[Path, str]:
    inside = [folder for folder in (*reversed(cwd.parents), cwd) if folder.is_relative_to(project.tree)]
    found = {}
    for folder in (paths.home(), *inside):
        if not (path := _file_in(folder)):
            continue
        try:
            if folder != paths.home():
                _refuse_stray_link(path, project.tree)
            text = userfiles.read_text(path).strip()
            if len(text) > MAX_CHARACTERS:
                raise FluxError(f"{paths.display(path)} is over {MAX_CHARACTERS:,} characters. Shorten it.")
            if text:
                found[path] = text
        except FluxError as error:
            warnings.append(f"{error} It is not loaded.")
    return found


def _file_in(folder: Path) -> Path | None:
    try:
        present = sorted(os.listdir(folder))
    except OSError:
        return None
    return next((folder / name for wanted in _NAMES for name in present if name.lower() == wanted.lower()), None)


def _refuse_stray_link(path: Path, tree: Path) -> None:
    target = Path(os.path.realpath(path))
    if target != path and (not target.is_relative_to(tree) or is_secret(target) or ".git" in target.parts):
        raise FluxError(f"{paths.display(path)} is a link to a file that is outside the project, or private.")
