"""Following the files that the reading commands in one command line would open."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import dropwhile, islice, pairwise
from pathlib import Path

from flux.permissions import programs
from flux.permissions.places import Places
from flux.permissions.secret_files import is_secret
from flux.permissions.shell import Word
from flux.text import one_line

MAX_NAMED = 10_000  # paths that the line may name, globs expanded
MAX_SEARCHED = 200_000  # files under the folders that it may search
MAX_FOLDERS = 16  # that it may change to

_FILTERS = ("--include=", "--exclude=", "--exclude-dir=")


class Uncheckable(Exception):
    """What the line opens cannot be worked out. The message says why."""


class Opening:
    def __init__(self, places: Places) -> None:
        self.objection = ""  # to the first file that needs approval
        self._places = places
        self._folders = [places.cwd]  # a `cd` may fail or be skipped, so a later command may be in any of these
        self._named = self._searched = 0

    def follow(self, name: str, words: list[Word]) -> list[str]:
        """Look at one reader. Returns its arguments, each glob followed by the names that it matches."""
        arguments = [text for word in words for text in (word.text, *self._matches(word))]
        if not self.objection and name not in programs.WITHOUT_FILES:
            self.objection = next(filter(None, self._objections(name, arguments)), "")
        return arguments

    def _matches(self, word: Word) -> list[str]:
        if not word.pattern:
            return []
        if objection := self._places.reading(self._places.cwd / os.path.expanduser(word.text)):
            self.objection = self.objection or objection
            return []
        after_wildcard = dropwhile(lambda name: not glob.has_magic(name), word.pattern.split("/"))
        if any(name.startswith(".") and fnmatchcase("..", name) for name in after_wildcard):
            raise Uncheckable(f"`{one_line(word.text, 40)}` may reach outside the project.")
        pattern = os.path.expanduser(word.pattern)
        found = [name for at in self._folders for name in islice(glob.iglob(pattern, root_dir=at), MAX_NAMED + 1)]
        self._count(1 + len(found))
        return found

    def _objections(self, name: str, arguments: list[str]) -> Iterator[str]:
        if name == "cd":
            yield from self._enter(arguments)
            return
        if name == "git":
            for option, value in pairwise(programs.git_command(arguments)[0]):
                yield from self._enter([value]) if option == "-C" else ()
        texts = _possible_paths(name, arguments)
        self._count(len(texts))
        named = [folder / text for text in texts for folder in self._folders]
        for path in named:
            is_pattern = name in programs.WITH_PATTERNS and not os.path.lexists(path)
            is_pattern &= not (name == "git" and is_secret(path))  # git may still have it in its history
            if not is_pattern and str(path) != "/dev/null":
                yield self._places.reading(path)
        if name == "diff":
            yield from self._search(named, arguments, follows_links=True)
        elif programs.flagged(arguments, programs.RECURSIVE.get(name, "")):
            operands = [b for a, b in pairwise(["", *arguments]) if b[:1] != "-" and not _may_take_a_value(a)]
            roots = named if len(operands) > 1 else named + self._folders  # given only a pattern, it searches here
            yield from self._search(roots, arguments, bool(programs.flagged(arguments, programs.FOLLOWS_LINKS)))

    def _enter(self, arguments: list[str]) -> Iterator[str]:
        if len(arguments) != 1 or arguments[0].startswith("-") or len(self._folders) >= MAX_FOLDERS:
            yield "flux cannot tell which folder the command changes to."
            return
        targets = [folder / os.path.expanduser(arguments[0]) for folder in self._folders]
        targets += [Path(os.path.normpath(target)) for target in targets]  # bash applies `..` before it follows links
        self._folders = list(dict.fromkeys(self._folders + targets))
        yield from map(self._places.entering, targets)

    def _search(self, roots: list[Path], arguments: list[str], follows_links: bool) -> Iterator[str]:
        """A search through folders opens the secret files in them too."""
        only, skipped, skipped_folders = (
            [text.partition("=")[2] for text in arguments if text.startswith(option)] for option in _FILTERS
        )
        for root in filter(os.path.isdir, roots):
            for folder, folders, files in os.walk(root, followlinks=follows_links):
                self._searched += 1 + len(files)
                if self._searched > MAX_SEARCHED:
                    raise Uncheckable(f"The command searches more than {MAX_SEARCHED:,} files, too many to check.")
                folders[:] = [name for name in folders if not _any_match(name, skipped_folders)]
                files = [f for f in files if not _any_match(f, skipped) and _any_match(f, only or ["*"])]
                for path in (Path(folder, name) for name in files + folders):
                    suspect = is_secret(path) or (follows_links and path.is_symlink())
                    if suspect and (objection := self._places.reading(path)):
                        yield f"The search opens more than it names: {objection}"

    def _count(self, paths: int) -> None:
        self._named += paths
        if self._named > MAX_NAMED:
            raise Uncheckable(f"The command names more than {MAX_NAMED:,} files, too many to check.")


def _may_take_a_value(option: str) -> bool:
    return bool(re.fullmatch(r"--[\w-]+|-\w*[ABCDdefgjmMtT]", option))


def _any_match(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _possible_paths(name: str, arguments: list[str]) -> list[str]:
    """Operands, the values of options, and the path in git's `revision:path`."""
    found = []
    for previous, text in pairwise(["", *arguments]):
        if programs.SLASH_AS_SEPARATOR.get(name) in (text, previous + text) or text.startswith(_FILTERS):
            continue
        found.append(text)
        if text.startswith("--"):
            found.append(text.partition("=")[2])
        elif cluster := re.match(r"-[A-Za-z0-9]{1,20}", text):  # a value may begin after any letter
            found += [text[cut:] for cut in range(2, cluster.end() + 1)]
        if name == "git":
            found.append(text.rpartition(":")[2])
    return list(dict.fromkeys(path for text in found if text for path in (text, os.path.expanduser(text))))
