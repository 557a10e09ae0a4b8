"""Whether the allow list covers a command line."""

import glob
import itertools
import os
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from flux.permissions import programs, shell, wrappers
from flux.permissions.places import Places
from flux.permissions.proposals import propose
from flux.permissions.secret_files import is_secret
from flux.permissions.shell import Word
from flux.text import one_line

MAX_FILES = 100_000  # that one command line's globs and recursive searches may cover
MAX_FOLDERS = 16  # that its `cd` commands may lead to


class Review(Struct):
    objection: str = ""  # why the list does not cover it; empty if it does
    rules: list[str] = []  # adding these would cover it
    only_reads: bool = False  # every part is on the list and changes nothing, though what it reads may need approval


class _Objection(Exception):
    pass


def review(text: str, rules: list[list[str]], places: Places) -> Review:
    try:
        script = shell.parse(text)
    except shell.Unreadable:
        return Review("flux cannot read this command, so no allow rule covers it.")
    if script.obstacle:
        return Review(f"The command has {script.obstacle}, which no allow rule covers.")
    unlisted, only_reads, reading = [], True, _Reading(places)
    objection = ""
    try:
        for words in script.commands:
            start = (wrappers.starts(words) or [0])[-1]
            name, texts = wrappers.program(words[start]), [word.text for word in words]
            covering = [rule for rule in rules if len(rule) > start and texts[: len(rule)] == rule]
            if not covering:
                unlisted.append(words)
            reader = programs.is_reader(name, texts[start + 1 :])
            arguments = reading.expanded(words[start + 1 :]) if reader else texts[start + 1 :]
            hazards = programs.hazards(name, arguments)
            if unnamed := [hazard for hazard in hazards if not any(hazard in rule for rule in covering)]:
                raise _Objection(f"`{one_line(unnamed[0], 40)}` can make {name} write, run or open something else.")
            only_reads &= reader and not hazards and start == 0 and _is_installed(texts[0])
            if reader:
                objection = objection or reading.objection(name, arguments)
        objection = objection or reading.objection("cat", reading.expanded(script.inputs))
    except _Objection as found:
        return Review(str(found))
    if not unlisted:
        return Review(objection, only_reads=only_reads)
    proposed = [shlex.join(propose(words)) for words in unlisted]
    listing = f"`{one_line(shlex.join(word.text for word in unlisted[0]), 60)}` is not on the allow list."
    return Review(objection or listing, list(dict.fromkeys(proposed)) if all(proposed) and not objection else [])


def _is_installed(command: str) -> bool:
    return os.path.dirname(command) in ("", "/bin", "/usr/bin")


class _Reading:
    """Follows the files that the readers in one command line would open."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._folders = [places.cwd]  # a `cd` may fail or be skipped, so the command may be in any of these
        self._count = itertools.count()

    def expanded(self, words: list[Word]) -> list[str]:
        """The words, each followed by the files that it matches if it is a glob."""
        texts = []
        for word in words:
            texts.append(word.text)
            if word.pattern and not self._places.reading(self._places.cwd / os.path.expanduser(word.text)):
                names = word.pattern.split("/")
                after_wildcard = itertools.dropwhile(lambda name: not glob.has_magic(name), names)
                if any(name.startswith(".") and fnmatchcase("..", name) for name in after_wildcard):
                    raise _Objection(f"`{one_line(word.text, 40)}` may reach outside the project.")
                for folder in self._folders:
                    texts += self._counted(glob.iglob(os.path.expanduser(word.pattern), root_dir=folder))
        return texts

    def objection(self, name: str, arguments: list[str]) -> str:
        """Why what this reader opens needs approval, if it does."""
        if name in programs.WITHOUT_FILES:
            return ""
        if name == "cd":
            return self._enter(arguments)
        if name == "git":
            own = programs.git_command(arguments)[0]
            if objection := next(filter(None, (self._enter([b]) for a, b in itertools.pairwise(own) if a == "-C")), ""):
                return objection
        named = [folder / text for text in _possible_paths(name, arguments) for folder in self._folders]
        for path in named:
            is_pattern = name in programs.WITH_PATTERNS and not os.path.lexists(path) and not is_secret(path)
            if not is_pattern and str(path) != "/dev/null" and (objection := self._places.reading(path)):
                return objection
        return self._search_objection(name, arguments, named)

    def _enter(self, arguments: list[str]) -> str:
        if len(arguments) != 1 or arguments[0].startswith("-") or len(self._folders) >= MAX_FOLDERS:
            return "flux cannot tell which folder the command changes to."
        targets = [folder / os.path.expanduser(arguments[0]) for folder in self._folders]
        targets += [Path(os.path.normpath(target)) for target in targets]  # bash applies `..` before it follows links
        self._folders = list(dict.fromkeys(self._folders + targets))
        return next(filter(None, map(self._places.entering, targets)), "")

    def _search_objection(self, name: str, arguments: list[str], named: list[Path]) -> str:
        """A search through folders opens the secret files in them too."""
        if not (name == "diff" or programs.flagged(arguments, programs.RECURSIVE.get(name, ""))):
            return ""
        follows = name == "diff" or programs.flagged(arguments, "-R -S --dereference-recursive")
        only, skipped, skipped_folders = (
            [text.partition("=")[2] for text in arguments if text.startswith(f"--{option}=")]
            for option in ("include", "exclude", "exclude-dir")
        )
        operands = [text for text in arguments if not text.startswith("-")]
        names_files = len(operands) > 1 and any(os.path.exists(folder / operands[-1]) for folder in self._folders)
        for root in filter(os.path.isdir, named if names_files or name == "diff" else named + self._folders):
            for folder, folders, files in os.walk(root, followlinks=bool(follows)):
                folders[:] = [each for each in folders if not _any_match(each, skipped_folders)]
                files = [f for f in files if not _any_match(f, skipped) and (not only or _any_match(f, only))]
                for path in (Path(folder, each) for each in self._counted(iter(files + folders))):
                    if (is_secret(path) or (follows and path.is_symlink())) and (found := self._places.reading(path)):
                        return f"The search would open more than it names: {found}"
        return ""

    def _counted(self, names: Iterator[str]) -> Iterator[str]:
        for name in names:
            if next(self._count) > MAX_FILES:
                raise _Objection(f"The command covers more than {MAX_FILES:,} files, too many to check.")
            yield name


def _any_match(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _possible_paths(name: str, arguments: list[str]) -> set[str]:
    """Operands, the values of options, and the path in git's `revision:path`."""
    found = set()
    for previous, text in itertools.pairwise(["", *arguments]):
        if name in ("cut", "sort", "paste", "awk") and (
            previous in ("-d", "-t", "-F") or text[:2] in ("-d", "-t", "-F")
        ):
            if len(text.removeprefix(text[:2] if text.startswith("-") else "")) <= 1:
                continue  # a separator, which may well be a slash
        if text.startswith(("--include=", "--exclude")):
            continue
        found.add(text)
        if text.startswith("--"):
            found.add(text.partition("=")[2])
        elif text.startswith("-"):
            found.update(text[cut:] for cut in range(2, min(len(text), 12)))
        if name == "git":
            found.add(text.rpartition(":")[2])
    return {path for text in found if text for path in (text, os.path.expanduser(text))}
