"""Remembering a checkout's files and putting them back, without touching the user's own git data.

A version is "<mode> <blob id>", or "" for no file. A path is relative to the checkout; one that is not UTF-8 is
written "./" and percent-encoded, so that a log can hold it.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from flux import files
from flux.errors import FluxError
from flux.permissions.secret_files import is_secret
from flux.project import git
from flux.project.identity import Project
from flux.project.objects import Objects, object_id
from flux.project.scanning import Scanner, covers
from flux.text import size, well_formed

MAX_VERSION = 500_000_000  # bytes of one file that is stored by name

_FILE, _EXECUTABLE, _LINK = "100644", "100755", "120000"


class Checkpoints:
    def __init__(self, project: Project) -> None:
        self._tree = project.tree
        self._objects = Objects(project.store / "checkpoints")
        self._scanner = Scanner(project, self._objects)

    def snapshot(self) -> tuple[str, list[str]]:
        """A tree that holds the repository's files and what was left out of them, and the huge files among that."""
        with _explained("take a checkpoint"), files.locked(self._objects.folder):
            scan = self._scanner.scan()
            entries = [
                ("40000 files", scan.tree),
                (f"{_FILE} repositories", self._objects.put("blob", _listing(scan.repositories))),
                (f"{_FILE} uncovered", self._objects.put("blob", _listing(scan.uncovered))),
            ]
            tree = self._objects.put("tree", b"".join(f"{e}\0".encode() + bytes.fromhex(name) for e, name in entries))
        return tree, list(map(_portable, scan.huge))

    def changes(self, before: str, after: str) -> dict[str, tuple[str, str]]:
        """The two versions of each file that differs. A file that a snapshot merely could not see is not one."""
        if before == after:
            return {}
        notes = [f"{tree}:{note}" for note in ("uncovered", "repositories") for tree in (before, after)]
        with _explained("compare checkpoints"):
            unseen_before, unseen_after, known, cloned = (set(git.names(blob)) for blob in self._objects.blobs(notes))
            fields = git.names(self._objects.run("diff-tree", "-r", "-z", f"{before}:files", f"{after}:files"))
        found = {}
        cloned -= known
        for summary, name in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, kind = summary[1:].split()
            if covers(unseen_before, name) or (kind == "A" and covers(cloned, name)):
                continue
            if kind != "D" or not covers(unseen_after, name):
                old, new = f"{old_mode} {old_blob}", f"{new_mode} {new_blob}"
                found[_portable(name)] = ("" if kind == "A" else old, "" if kind == "D" else new)
        return found

    def version(self, path: str) -> str:
        """Store one file as it is now."""
        with _explained(f"save a copy of {path}"):
            mode, data = _content(self._place(path))
            return mode and f"{mode} {self._objects.put('blob', data)}"

    def differing(self, expected: dict[str, str]) -> list[str]:
        return [path for path, version in expected.items() if self._present(path) != version]

    def restore(self, wanted: dict[str, str]) -> dict[str, tuple[str, str]]:
        """Put these versions in place: all of them or, after a failure, none. Returns what changed."""
        changed = {path: (self.version(path), wanted[path]) for path in self.differing(wanted)}
        with _explained("restore the files"):
            removed = {self._place(path) for path, (_, version) in changed.items() if not version}
            for path, (_, version) in changed.items():
                if version and (obstacle := _obstacle(self._place(path), removed)):
                    raise FluxError(f"Cannot restore {path}: {obstacle} is in the way. Move it and try again.")
            try:
                self._apply({path: after for path, (_, after) in changed.items()})
            except BaseException:
                earlier = {path: before for path, (before, _) in changed.items()}
                self._apply({path: earlier[path] for path in self.differing(earlier)})
                raise
        return changed

    def _apply(self, versions: dict[str, str]) -> None:
        writes = {self._place(path): version.split() for path, version in versions.items() if version}
        blobs = self._objects.blobs([blob for _, blob in writes.values()])
        removals = [self._place(path) for path, version in versions.items() if not version]
        for place in removals:
            place.unlink(missing_ok=True)
        for (place, (mode, _)), data in zip(writes.items(), blobs, strict=True):
            _write(place, mode, data)
        for folder in {place.parent for place in removals}:
            with suppress(OSError):  # the first folder that is not empty ends the climb
                while self._tree in folder.parents and not folder.samefile("."):
                    folder.rmdir()
                    folder = folder.parent

    def _present(self, path: str) -> str | None:
        try:
            mode, data = _content(self._place(path))
        except (OSError, FluxError):
            return None
        return mode and f"{mode} {object_id('blob', data)}"

    def _place(self, path: str) -> Path:
        name = os.fsdecode(unquote_to_bytes(path)) if path.startswith("./") else path
        return Path(os.path.normpath(self._tree / name))


def _content(place: Path) -> tuple[str, bytes]:
    """A file's mode and bytes. A folder is no file, and neither is what lies beyond a link."""
    if not os.path.lexists(place) or place.parent.resolve() != place.parent:
        return "", b""
    status = place.lstat()
    if stat.S_ISLNK(status.st_mode):
        return _LINK, os.fsencode(os.readlink(place))
    if not stat.S_ISREG(status.st_mode):
        return "", b""
    if status.st_size > MAX_VERSION:
        raise FluxError(f"{place} is larger than {size(MAX_VERSION)}, too large to keep a copy of. Move it away first.")
    return _EXECUTABLE if status.st_mode & stat.S_IXUSR else _FILE, place.read_bytes()


def _obstacle(place: Path, removed: set[Path]) -> Path | None:
    """What would still be in a file's way once `removed` is gone: a link or file above it, or a file below it."""
    for above in reversed(place.parents):
        if above.is_symlink() or (above.exists() and not above.is_dir()):
            return None if above in removed else above
    below = () if place.is_symlink() or not place.is_dir() else place.rglob("*")
    return next((each for each in below if each not in removed and (each.is_symlink() or not each.is_dir())), None)


def _write(place: Path, mode: str, data: bytes) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    if place.is_dir() and not place.is_symlink():
        for folder, _, _ in os.walk(place, topdown=False):
            os.rmdir(folder)
    if mode == _LINK or place.is_symlink():  # swapped in from beside it, since `replace` would follow a link
        beside = place.with_name(f".flux-{os.urandom(6).hex()}.tmp")
        if mode == _LINK:
            beside.symlink_to(os.fsdecode(data))
        else:
            _write(beside, mode, data)
        beside.replace(place)
        return
    files.replace(place, data, 0o600 if is_secret(place) else 0o666)  # git does not record who may read a file
    bits = stat.S_IMODE(place.stat().st_mode)
    if bool(bits & stat.S_IXUSR) != (mode == _EXECUTABLE):
        place.chmod(bits | stat.S_IXUSR | (bits & 0o044) >> 2 if mode == _EXECUTABLE else bits & ~0o111)


def _portable(name: str) -> str:
    return name if well_formed(name) == name else f"./{quote(os.fsencode(name))}"


def _listing(names: list[str]) -> bytes:
    return os.fsencode("".join(f"{name}\0" for name in names))


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise FluxError(f"Cannot {action}: {error.strerror}{where}. Check permissions and free space.") from None
