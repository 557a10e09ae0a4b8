"""Deleting sessions, taking that back, and erasing them for good."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from flux import files, paths
from flux.errors import FluxError
from flux.sessions import drafts, index, session, store
from flux.sessions.entries import Result, User
from flux.sessions.state import State


def folder() -> Path:
    """Laid out like the history."""
    return paths.home() / "trash"


def delete(path: Path) -> None:
    with _held(path, "delete"):
        _move(path, folder())


def restore(prefix: str) -> Path:
    if not store.starting(prefix, folder()):
        raise FluxError(f"No id in the trash starts with {prefix!r}. `flux sessions restore` lists what is there.")
    path = store.find(prefix, folder())
    with _held(path, "restore"):
        return _move(path, paths.history())


def find_anywhere(prefix: str) -> Path:
    """The one log, in the history or in the trash, whose id starts with `prefix`."""
    trashed, kept = ({file.id for file in store.starting(prefix, top)} for top in (folder(), paths.history()))
    if trashed and kept and trashed != kept:
        raise FluxError(f"Sessions both in and out of the trash start with {prefix!r}. Give more of the id.")
    return store.find(prefix, folder() if trashed else None)


def purge(path: Path) -> None:
    """Erase a log, in the history or in the trash, and whatever else holds its words."""
    with _held(path, "erase"):
        state = State.load(path)
        for name in _artifacts(state) - _still_needed(state, path):
            (paths.project_store(path.parent.name) / "artifacts" / name).unlink(missing_ok=True)
        drafts.save(path.stem, "")
        _forget_prompts(state)
        path.unlink()
        index.erase()  # the trigrams of one session cannot be taken out of it without a trace


def _artifacts(state: State) -> set[str]:
    names = {entry.artifact for entry in state.entries if isinstance(entry, Result | User)}
    return {name for name in names if "/" not in name and name.strip(".")}


def _still_needed(state: State, path: Path) -> set[str]:
    """Those of the session's artifacts that another log of the project names, as its forks do."""
    unclaimed = names = _artifacts(state)
    for other in (*store.survey(path.parent.name), *store.survey(path.parent.name, folder())):
        if unclaimed and other.path != path:
            with suppress(OSError):
                data = other.path.read_bytes()
                if b'"artifact"' in data:
                    unclaimed = {name for name in unclaimed if f'"{name}"'.encode() not in data}
    return names - unclaimed


def _forget_prompts(state: State) -> None:
    """Take the session's prompts out of what Up and Ctrl-R recall, which is one JSON string a line."""
    prompts = {entry.text.strip() for entry in state.entries if isinstance(entry, User)}

    def is_prompt(line: bytes) -> bool:
        try:
            return msgspec.json.decode(line, type=str).strip() in prompts
        except ValueError:
            return False

    path = paths.home() / "input-history"
    if path.exists():
        files.replace(path, b"\n".join(line for line in path.read_bytes().split(b"\n") if not is_prompt(line)))


def _move(path: Path, top: Path) -> Path:
    target = files.private_folder(top / path.parent.name) / path.name
    if target.exists():
        raise FluxError(f"{paths.display(target)} is in the way. Move it elsewhere and try again.")
    return path.rename(target)


@contextmanager
def _held(path: Path, verb: str) -> Iterator[None]:
    try:
        descriptor = session.lock(path)
        try:
            yield
        finally:
            session.unlock(path, descriptor)
    except OSError as error:
        raise FluxError(f"Cannot {verb} {paths.display(path)}: {error.strerror}.") from None
