"""Bringing flux's own index of a checkout up to date, with one `git status` against that index."""

import os
import re
import stat

from msgspec import Struct

from flux import files, paths
from flux.errors import FluxError
from flux.project import git
from flux.project.identity import Project
from flux.project.objects import Objects, object_id
from flux.text import size

HUGE = 20_000_000  # bytes; a larger file is left out
MAX_NEW_BYTES = 2_000_000_000  # that one scan may have to store

# From this many files on they go into one uncompressed pack, which is several times quicker than an object for each.
_MANY = 100
_PACKED = ("-c", "core.bigFileThreshold=1", "-c", "pack.compression=0")
_OWN_SETTINGS = ("core.protectNTFS=false", "core.compression=1", "core.fsync=none", "index.skipHash=true")
_USERS_SETTINGS = r"^core\.(excludesfile|ignorecase|precomposeunicode)$"
_PLACEHOLDER = ".flux-placeholder"


class Scan(Struct):
    tree: str
    huge: list[str]
    uncovered: list[str]  # ignored, huge or unreadable; a folder ends in a slash
    repositories: list[str]  # nested ones that no earlier scan had seen


class Scanner:
    """Call `scan` with the store locked."""

    def __init__(self, project: Project, objects: Objects) -> None:
        self._project, self._objects = project, objects
        self._index = objects.folder / f"index-{object_id('path', os.fsencode(project.tree))[:16]}"
        home = paths.home().resolve()  # which lies inside a repository that is rooted at the user's home folder
        self._home = f"{home.relative_to(project.tree)}/" if home.is_relative_to(project.tree) else ""
        self._settings: list[str] = []
        self._stamp: object = None  # of everything that `_forced` was worked out from
        self._forced: set[str] = set()

    def scan(self) -> Scan:
        self._follow_the_users_ignore_rules()
        for _ in range(2):  # git gives up on a file that shrinks while it is read
            try:
                return self._scan()
            except git.Failed:
                continue
        self._index.unlink(missing_ok=True)  # only a cache, and perhaps a damaged one
        self._stamp = None
        return self._scan()

    def _scan(self) -> Scan:
        self._index.with_suffix(".lock").unlink(missing_ok=True)  # left by a process that was killed
        status, repositories = self._status()
        ignored, gone = _paths(status, "!!"), _paths(status, "AD")
        stamp = self._ignore_stamp(status)
        newly_ignored, forced = [], self._forced
        if stamp != self._stamp:
            tracked_but_ignored = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
            forced = set(git.names(git.run(self._project.tree, *tracked_but_ignored)))
            newly_ignored = [name for name in git.names(self._git(*tracked_but_ignored)) if name not in forced]
        unseen = set(ignored)
        missed = {name for name in forced if covers(unseen, name) and self._is_direct(name)}
        stored, huge, unreadable, absent = self._sort([*_paths(status, r"\?\?|A[MT]"), *missed])
        self._update(["--force-remove"], gone + huge + unreadable + absent)
        self._update(["--add", "--remove", "--replace"], stored)
        tree = self._git("write-tree").decode().strip()
        # These stay in this one tree, so that a turn that changed a file and then ignored it can be taken back.
        self._update(["--force-remove"], newly_ignored)
        self._stamp, self._forced = stamp, forced
        if missed.intersection(stored):  # an ignored folder that holds them is now listed file by file
            ignored = _paths(self._status()[0], "!!")
        return Scan(tree, sorted(huge), sorted(ignored + newly_ignored + huge + unreadable), repositories)

    def _status(self) -> tuple[bytes, list[str]]:
        """git stops at a nested repository unless the index has an entry inside, so each gets one for the moment."""
        repositories: list[str] = []
        while True:
            options = ("--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames")
            status = b"\0" + self._git("status", *options)
            found = [name for name in _paths(status, r"\?\?") if name.endswith("/") and name not in repositories]
            if not (found := [name for name in found if not self._is_fluxs_own(name)]):
                return status, repositories
            repositories += found
            empty = self._objects.put("blob", b"")
            entries = "".join(f"100644 {empty}\t{name}{_PLACEHOLDER}\0" for name in found)
            self._git("update-index", "-z", "--index-info", stdin=os.fsencode(entries))

    def _sort(self, names: list[str]) -> tuple[list[str], list[str], list[str], list[str]]:
        """Files to store, huge ones, unreadable ones, and what is not a file at all."""
        stored, huge, unreadable, absent = [], [], [], []
        total = 0
        for name in names:
            path = f"{self._project.tree}/{name}"
            status = _lstat(path)
            if not status or stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFLNK):
                absent.append(name)
            elif self._is_fluxs_own(name):
                continue
            elif status.st_size > HUGE:
                huge.append(name)
            elif stat.S_ISREG(status.st_mode) and not os.access(path, os.R_OK):
                unreadable.append(name)
            else:
                stored.append(name)
                total += status.st_size
        if total > MAX_NEW_BYTES:
            raise FluxError(
                f"A checkpoint would have to store {size(total)}, and the limit is {size(MAX_NEW_BYTES)}. "
                "Add data and build folders to .gitignore."
            )
        return stored, huge, unreadable, absent

    def _update(self, options: list[str], names: list[str]) -> None:
        if names:
            packed = _PACKED if len(names) >= _MANY else ()
            listing = os.fsencode("".join(f"{name}\0" for name in sorted(names)))
            self._git(*packed, "update-index", *options, "-z", "--stdin", stdin=listing)

    def _follow_the_users_ignore_rules(self) -> None:
        found = git.names(git.run(self._project.tree, "config", "-z", "--get-regexp", _USERS_SETTINGS, ok=(0, 1)))
        settings = [*_OWN_SETTINGS, *(setting.replace("\n", "=", 1) for setting in found)]
        self._settings = [part for setting in settings for part in ("-c", setting)]
        link, target = self._objects.folder / "info/exclude", f"{self._project.git_dir}/info/exclude"
        if not link.is_symlink() or os.readlink(link) != target:
            link.unlink(missing_ok=True)
            files.private_folder(link.parent)
            link.symlink_to(target)

    def _ignore_stamp(self, status: bytes) -> object:
        """Changes whenever a file may have become ignored, or an ignored one tracked."""
        tree = self._project.tree
        ends = (found.end() - 1 for found in re.finditer(rb"\.gitignore\0", status))
        sources = [f"{tree}/{os.fsdecode(status[status.rfind(0, 0, end) + 4 : end])}" for end in ends]
        sources += [f"{git.own_folder(tree)}/index", f"{self._project.git_dir}/info/exclude"]
        sources += [os.path.expanduser(each.partition("=")[2]) for each in self._settings if "excludesfile=" in each]
        sources.append(f"{os.environ.get('XDG_CONFIG_HOME') or os.path.expanduser('~/.config')}/git/ignore")
        statuses = {source: _lstat(os.path.realpath(source)) for source in sources}
        return {source: (s.st_ino, s.st_size, s.st_ctime_ns) for source, s in statuses.items() if s}

    def _is_direct(self, name: str) -> bool:
        folder = os.path.dirname(f"{self._project.tree}/{name}")
        return os.path.realpath(folder) == folder

    def _is_fluxs_own(self, name: str) -> bool:
        return bool(self._home) and name.startswith(self._home)

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        tree = self._project.tree
        env = {"GIT_WORK_TREE": str(tree), "GIT_INDEX_FILE": str(self._index), "GIT_OPTIONAL_LOCKS": "1"}
        return self._objects.run(*self._settings, *arguments, stdin=stdin, env=env, at=tree)


def covers(entries: set[str], name: str) -> bool:
    """Whether the path, or a folder above it, is among these."""
    return name in entries or any(name[: slash.end()] in entries for slash in re.finditer("/", name))


def _paths(status: bytes, code: str) -> list[str]:
    """The paths with this status. The store has no HEAD, so everything in the index counts as added."""
    return list(map(os.fsdecode, re.findall(f"\0(?:{code}) ([^\0]+)".encode(), status)))


def _lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None
