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
    return os.path.realpath(path).startswith(os.path.join(tree, ""))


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
    fields = _fields(path, _split(path)[0])
    name, description = fields.get("name") or path.parent.name, fields.get("description")
    if not isinstance(description, str) or not description.strip():
        raise FluxError(f"{paths.display(path)} has no description. Add `description: <when to use it>` at the top.")
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.:-]{0,63}", name := "-".join(name.lower().split())):
        raise FluxError(f"{paths.display(path)} has an unusable name. Use up to 64 letters, digits and hyphens.")
    return Skill(name, one_line(description, MAX_DESCRIPTION), path)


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


def _fields(path: Path, front: str) -> dict[str, object]:
    # Most skills have only one-line values, often with a colon that YAML would refuse. Those need no parser.
    plain = r"""(?m)^([\w-]+):[ \t]+([^\s"'|>\[{&*!#].*)$"""
    if not re.sub(plain, "", front).strip():
        return {key.lower(): value for key, value in re.findall(plain, front)}
    import yaml

    # BaseLoader builds nothing but text, lists and tables.
    lenient = re.sub(rf"{plain}(?=\n*(?:\S|\Z))", lambda m: "{}: '{}'".format(m[1], m[2].replace("'", "''")), front)
    try:
        fields = yaml.load(lenient, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it is not valid YAML")
        place = f", line {mark.line + 1}" if mark else ""
        raise FluxError(f"{paths.display(path)}{place}: {problem}. Check the quotes and indentation.") from None
    return {key.lower(): value for key, value in fields.items()} if isinstance(fields, dict) else {}
