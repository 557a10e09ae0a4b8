"""Deleting sessions, restoring them, and importing other agents'."""

from collections.abc import Iterable
from pathlib import Path

from flux.commands.app import App
from flux.commands.registry import Completions, command, words
from flux.commands.sessions import recent_ids
from flux.errors import FluxError
from flux.events import Waiting
from flux.sessions import listing, store, trash, views
from flux.styled import Line


@command("/delete <id>", "Move a session to the trash", recent_ids)
def delete(app: App, prefix: str) -> Iterable[Line]:
    if not prefix:
        raise FluxError("Give the start of the session's id. /history shows the ids.")
    path = store.find(prefix)
    if path == app.agent.session.path:
        raise FluxError("That is this session. Leave it with /new, and then delete it.")
    trash.delete(path)
    return [f"Moved it to the trash. To undo: /restore {path.stem[: store.SHORT_ID]}"]


def _trashed(_: App) -> Completions:
    return [(each.id[: store.SHORT_ID], each.title) for each in listing.recent(None, under=trash.folder())]


@command("/restore [id]", "Take a session out of the trash, or list the trash", _trashed)
def restore(app: App, prefix: str) -> Iterable[Line]:
    if prefix:
        return [f"Restored it. To open it: /resume {trash.restore(prefix).stem[: store.SHORT_ID]}"]
    return views.listing_lines(listing.recent(None, under=trash.folder()), app.columns()) or ["The trash is empty."]


@command("/import <agent> [path]", "Bring in sessions from claude, codex or pi", words("claude", "codex", "pi"))
def bring_in(app: App, argument: str) -> Iterable[Line]:
    from flux.sessions.importers import run

    agent, _, place = argument.partition(" ")
    if (agent := agent.lower()) not in run.AGENTS:
        raise FluxError(f"Name the agent to import from: {', '.join(run.AGENTS)}.")
    path = app.agent.cwd / Path(place.strip().strip("\"'")).expanduser() if place else None
    found = run.sources(agent, path)

    def progress(done: int) -> None:
        app.front.emit(Waiting(f"Importing {done:,} of {len(found):,}"))

    return run.report_lines(run.run(agent, found, progress, revive=bool(path and path.is_file())))
