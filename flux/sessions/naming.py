"""Renaming a session that is not open."""

from pathlib import Path

from flux import paths
from flux.errors import FluxError
from flux.sessions.entries import Title
from flux.sessions.session import Session


def rename(path: Path, name: str) -> None:
    try:
        session = Session.open(path)
    except OSError as error:
        raise FluxError(f"Cannot read {paths.display(path)}: {error.strerror}.") from None
    try:
        session.append(Title(name))
    finally:
        session.close()
    if session.trouble:
        raise FluxError(f"The name was not saved. {session.trouble}.")
