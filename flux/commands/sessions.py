"""Starting, naming, finding and exporting sessions."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from flux import paths
from flux.agent import opening
from flux.commands.app import App
from flux.commands.recap import recap
from flux.commands.registry import Completions, command
from flux.errors import FluxError
from flux.sessions import export, listing, search, store, views
from flux.sessions.entries import Title
from flux.styled import Line, Span
from flux.text import one_line

_HISTORY = 10


@command("/clear", "The same as /new")
@command("/new", "Start a clean session, and keep this one")
def new(app: App, _: str) -> Iterator[Line]:
    old = app.agent
    flags = replace(app.carried(), max_cost=app.flags.max_cost)  # not a budget that was raised for the old one
    app.switch(opening.start(old.cwd, flags, app.front, old))
    kept = f" The last one is saved as {old.session.id[: store.SHORT_ID]}."
    yield f"New session.{kept if old.session.started and not old.session.trouble else ''}"


@command("/name <name>", "Give this session a title")
def name(app: App, title: str) -> Iterator[Line]:
    if title:
        app.agent.session.append(Title(one_line(title, 200)))
    yield f"This session is named: {app.agent.state.title}"


def recent_ids(app: App) -> Completions:
    return [(each.id[: store.SHORT_ID], each.title) for each in listing.recent(app.agent.project.id, 20)]


@command("/resume [id]", "The same as /sessions", recent_ids)
@command("/sessions [id]", "Pick a session to resume, rename or delete", recent_ids)
def sessions(app: App, prefix: str) -> Iterable[Line]:
    if prefix:
        return _load(app, store.find(prefix))
    if not app.pickers:
        return history(app, "")
    path = app.pickers.session(app.agent)
    return _load(app, path) if path else []


def _numbers(app: App) -> Completions:
    return [(str(n), each.title) for n, each in enumerate(listing.recent(app.agent.project.id, _HISTORY), 1)]


@command("/history [n]", "List the recent sessions, or load one by number", _numbers)
def history(app: App, number: str) -> Iterable[Line]:
    if number and app.listed:
        recent = []
    else:
        recent = listing.recent(app.agent.project.id, _HISTORY)
        app.listed = [summary.path for summary in recent]
    if not app.listed:
        return ["This project has no saved sessions yet."]
    if not number:
        lines = views.listing_lines(recent, app.columns(), numbered=True, current=app.agent.session.id)
        return [*lines, Span("/history N loads one.", "dim")]
    if not (number.isdecimal() and 1 <= int(number[:9]) <= len(app.listed)):
        raise FluxError(
            f"There is no session {number}. Give a number from 1 to {len(app.listed)}; /history lists them."
        )
    path, app.listed = app.listed[int(number) - 1], []
    return _load(app, path)


def _load(app: App, path: Path) -> Iterable[Line]:
    if path == app.agent.session.path:
        return ["That is this session."]
    app.resume(path)
    return recap(app.agent, app.columns())


@command("/search <text>", "Find text in every session, tool output included")
def find(app: App, query: str) -> Iterable[Line]:
    if not query:
        raise FluxError("Give the text to find, as in: /search connection reset")
    hits, more = search.search(query, app.agent.project.id)
    lines = views.search_lines(hits, more, app.agent.project.id, app.columns())
    return [*lines, Span("/resume ID opens one.", "dim")] if hits else lines


@command("/export [path]", "Write this session as Markdown")
def write_out(app: App, path: str) -> Iterator[Line]:
    agent = app.agent
    if not agent.state.turns and not agent.session.started:
        raise FluxError("Nothing has been said yet, so there is nothing to export.")
    written = export.export(agent.state, path.strip("\"'"), agent.cwd, app.front.ask)
    yield f"Exported to {paths.display(written, agent.cwd)}"
