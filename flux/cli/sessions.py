"""`flux sessions`. Each command imports what it alone needs, since a search is timed from launch."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from flux import paths
from flux.cli.output import show, show_json
from flux.errors import FluxError
from flux.events import Answer, Question
from flux.messages import Json
from flux.project.identity import identify
from flux.sessions import listing, matching, store, views
from flux.sessions.listing import Summary
from flux.sessions.search import search
from flux.sessions.state import State
from flux.text import one_line, printable

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_COMPLETIONS = 30


def complete_session_id(ctx: click.Context, param: click.Parameter, incomplete: str) -> list["CompletionItem"]:
    """The newest sessions whose ids start that way, each with its title."""
    from click.shell_completion import CompletionItem

    from flux.sessions import trash

    found = store.survey(under=trash.folder() if ctx.command.name == "restore" else None)
    found = sorted((file for file in found if file.id.startswith(incomplete.lower())), key=lambda file: -file.mtime)
    return [CompletionItem(one.id, help=one.title) for one in listing.summaries(found[:_COMPLETIONS]) if one]


_json = click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
_all = click.option("--all", "everywhere", is_flag=True, help="Span all projects.")
_id = click.argument("prefix", metavar="ID", shell_complete=complete_session_id)
# An id is looked up in all projects anyway, but a script may well pass --all to every one of these commands.
_all_implied = click.option("--all", is_flag=True, hidden=True, expose_value=False)


@click.group()
def sessions() -> None:
    """List, search, export and delete saved sessions. An ID is any unique start of a session's id."""


@sessions.command("list")
@_all
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Only the N most recent.")
@_json
def list_(everywhere: bool, limit: int | None, as_json: bool) -> None:
    """List this project's sessions, newest first."""
    found = listing.recent(None if everywhere else _project(), limit)
    if as_json:
        show_json([_as_json(summary) for summary in found])
    else:
        empty = "No sessions yet." if everywhere else "No sessions in this project. --all lists the others."
        show(views.listing_lines(found, _columns()) or [empty])


@sessions.command("search")
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@_all
@click.option("-n", "--limit", type=click.IntRange(1), default=10, metavar="N", help="At most N sessions, not 10.")
@_json
def search_(words: tuple[str, ...], everywhere: bool, limit: int, as_json: bool) -> None:
    """Find the sessions in which QUERY was said, in any letter case."""
    query, project_id = " ".join(words), _project()
    if not query:
        raise click.UsageError("The query is empty.")
    hits, more = search(query, project_id, everywhere=everywhere, limit=limit)
    if as_json:
        show_json([_as_json(hit.summary) | {"snippets": hit.snippets} for hit in hits])
        if more:
            click.echo("More sessions match. --limit raises the number shown.", err=True)
    elif hits or everywhere:
        show(views.search_lines(hits, more, project_id, _columns()))
    else:
        show(["No session in this project matches. --all searches the others."])


@sessions.command("show")
@_id
@_all_implied
@_json
def show_(prefix: str, as_json: bool) -> None:
    """Print a session's conversation."""
    state, summary = _load(store.find(prefix))
    if as_json:
        said = [(entry, matching.texts(entry)) for entry in state.timeline]
        messages = [
            {"role": type(e).__name__.lower(), "at": e.at, "text": "\n".join(texts)} for e, texts in said if texts
        ]
        show_json([_as_json(summary) | {"messages": messages}])
    else:
        show([*views.listing_lines([summary], _columns()), *views.transcript_lines(state.timeline)])


@sessions.command("export")
@_id
@click.argument("path", required=False, type=click.Path(allow_dash=True, readable=False))
@_all_implied
@_json
def export_(prefix: str, path: str | None, as_json: bool) -> None:
    """Write a session as Markdown. PATH is a file, a folder, or - for standard output."""
    from flux.providers.auth import protect_keys
    from flux.sessions import export

    protect_keys()
    state, summary = _load(store.find(prefix))
    if path == "-":
        show([export.markdown(state).removesuffix("\n")])
        return
    written = export.export(state, path, paths.cwd(), _ask)
    _report(summary, as_json, f"Exported to {paths.display(written, paths.cwd())}", path=str(written))


@sessions.command("rename")
@_id
@click.argument("words", metavar="NAME", nargs=-1, required=True)
@_all_implied
@_json
def rename_(prefix: str, words: tuple[str, ...], as_json: bool) -> None:
    """Give a session a title."""
    from flux.providers.auth import protect_keys
    from flux.sessions.naming import rename

    if not (name := one_line(" ".join(words), 200)):
        raise click.UsageError("The name is empty.")
    protect_keys()
    rename(path := store.find(prefix), name)
    summary = _load(path)[1]
    _report(summary, as_json, f"Renamed {_named(summary)}.")


@sessions.command("delete")
@_id
@click.option("--purge", is_flag=True, help="Erase it for good, with its artifacts. It may be in the trash already.")
@_all_implied
@_json
def delete_(prefix: str, purge: bool, as_json: bool) -> None:
    """Move a session to the trash."""
    from flux.sessions import trash

    path = trash.find_anywhere(prefix) if purge else store.find(prefix)
    summary = _load(path)[1]
    if purge:
        trash.purge(path)
        _report(summary, as_json, f"Erased {_named(summary)}.")
    else:
        trash.delete(path)
        undo = f"flux sessions restore {summary.id[: store.SHORT_ID]}"
        _report(summary, as_json, f"Moved {_named(summary)} to the trash. To undo: {undo}")


@sessions.command("restore")
@click.argument("prefix", metavar="[ID]", required=False, shell_complete=complete_session_id)
@_all_implied
@_json
def restore_(prefix: str | None, as_json: bool) -> None:
    """Take a session out of the trash. With no ID, list the trash."""
    from flux.sessions import trash

    if prefix is not None:
        summary = _load(trash.restore(prefix))[1]
        _report(summary, as_json, f"Restored {_named(summary)}.")
        return
    found = listing.recent(None, under=trash.folder())
    if as_json:
        show_json([_as_json(summary) for summary in found])
    else:
        show(views.listing_lines(found, _columns()) or ["The trash is empty."])


def _columns() -> int:
    """A pipe gets whole titles."""
    return (os.get_terminal_size(sys.stdout.fileno()).columns or 80) if sys.stdout.isatty() else 300


def _project() -> str:
    return identify(paths.cwd()).id


def _load(path: Path) -> tuple[State, Summary]:
    try:
        state = State.load(path)
        return state, listing.summarise(state, path)
    except OSError as error:
        raise FluxError(f"Cannot read {paths.display(path)}: {error.strerror}.") from None


def _as_json(summary: Summary) -> Json:
    return msgspec.structs.asdict(summary)


def _named(summary: Summary) -> str:
    return f'{summary.id[: store.SHORT_ID]} "{one_line(summary.title, 50)}"'


def _report(summary: Summary, as_json: bool, sentence: str, **facts: str) -> None:
    if as_json:
        show_json([_as_json(summary) | facts])
    else:
        show([sentence])


def _ask(question: Question) -> Answer | None:
    if not sys.stdin.isatty():
        return None
    return Answer("yes" if click.confirm(printable(question.title), err=True) else "no")
