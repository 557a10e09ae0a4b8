"""Finding skills: folders whose SKILL.md tells the model how to do one kind of task."""

import functools
import os
import re
from pathlib import Path

from msgspec import Struct

from flux import paths, userfiles
from flux.errors import FluxError
from flux.project.identity import Project
from flux.text import one_line

MAX_DESCRIPTION = 1024
MAX_FRONT_MATTER = 20_000

_SHARED_FOLDERS = (".agents/skills", ".claude/skills")


class Skill(Struct, frozen=True):
    name: str
    description: str
    path: Path  # of SKILL.md


def discover(project: Project, cwd: Path) -> tuple[list[Skill], list[str]]:
    """The skills by name, and a warning for each broken one. Of two with one name, the nearer to `cwd` wins."""
    skills: dict[str, Skill] = {}
    warnings = []
    for shelf, confined in _shelves(project, cwd).items():
        for path in filter(None, (_skill_file(f"{shelf}/{name}") for name in _names(shelf))):
            if confined and not all(_inside(each, project.tree) for each in (path, path.parent)):
                found: Skill | str = f"{paths.display(path)} links to a place outside the project."
            else:
                found = _cached(path, _stamp(path))
            if isinstance(found, Skill):
                skills.setdefault(found.name, found)
            else:
                warnings.append(f"Skipped the skill {path.parent.name}: {found}")
    return sorted(skills.values(), key=lambda skill: skill.name), warnings


def body(skill: Skill) -> str:
    """The instructions that follow the front matter."""
    return _split(skill.path)[1].strip()


def _shelves(project: Project, cwd: Path) -> dict[str, bool]:
    """Each folder that may hold skills, nearest first, and whether it is the project's rather than the user's."""
    users = [f"{paths.home()}/skills", *(os.path.expanduser(f"~/{name}") for name in _SHARED_FOLDERS)]
    levels = [level for level in (cwd, *cwd.parents) if level.is_relative_to(project.tree)] or [project.tree]
    projects = [f"{level}/{name}" for level in levels for name in (".flux/skills", *_SHARED_FOLDERS)]
    return dict.fromkeys(projects, True) | dict.fromkeys(users, False)


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _skill_file(folder: str) -> Path | None:
    return next((Path(folder, name) for name in _names(folder) if name.lower() == "skill.md"), None)


def _inside(path: Path, tree: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(tree)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=4096)
def _cached(path: Path, stamp: tuple[int, ...]) -> Skill | str:
    """The skill, or what is wrong with it. `stamp` only makes a changed file miss the cache."""
    try:
        return _load(path)
    except FluxError as error:
        return str(error)


def _load(path: Path) -> Skill:
    front = _split(path)[0]
    name = "-".join((_field(path, front, "name").partition(" #")[0] or path.parent.name).lower().split())
    description = one_line(_field(path, front, "description"), MAX_DESCRIPTION)
    if not description:
        raise FluxError(f"{paths.display(path)} has no description. Add `description: <when to use it>` at the top.")
    if not re.fullmatch(r"\w[\w.:-]{0,63}", name):
        raise FluxError(f"{paths.display(path)} has an unusable name. Use up to 64 letters, digits and hyphens.")
    return Skill(name, description, path)


def _split(path: Path) -> tuple[str, str]:
    """The front matter, with as many lines before it as the file has, and the rest."""
    text = userfiles.read_text(path)
    opening = re.match(r"\s*---[ \t]*\n", text)
    closing = opening and re.compile(r"(?m)^---[ \t]*$").search(text, opening.end(), MAX_FRONT_MATTER)
    if not opening or not closing:
        raise FluxError(
            f"{paths.display(path)} does not begin with front matter. "
            f"Put `name:` and `description:` between two `---` lines, within {MAX_FRONT_MATTER:,} characters."
        )
    return "\n" * opening[0].count("\n") + text[opening.end() : closing.start()], text[closing.end() :]


def _field(path: Path, front: str, key: str) -> str:
    """One key's text. Keys are read one by one, since few real files are valid YAML as a whole."""
    found = re.search(rf"(?im)^{key}[ \t]*:(.*(?:\n(?:[ \t].*)?$)*)", front)
    if not found:
        return ""
    value = found[1].strip()
    if block := re.match(r"[|>][-+0-9]*[ \t]*(?:#.*)?(?:\n|$)", value):
        return value[block.end() :].strip()
    if not value.startswith(('"', "'", "[", "{", "- ", "#")):
        return value  # as it stands, colons and all
    if re.fullmatch(r"""\"[^"\\]*"|'[^']*'""", value):
        return value[1:-1]
    import yaml

    try:
        parsed = yaml.load(value, yaml.BaseLoader)  # builds nothing but text, lists and tables
    except (yaml.YAMLError, RecursionError, ValueError):
        parsed = []
    if not isinstance(parsed, str | None):
        line = front.count("\n", 0, found.start()) + 1
        raise FluxError(f"{paths.display(path)}, line {line}: the {key} is not text. Put it all in one pair of quotes.")
    return parsed or ""
