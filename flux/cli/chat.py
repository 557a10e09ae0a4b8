"""`flux` with no subcommand: open the session that the options name, and hand it to the right front end."""

import gc
import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from msgspec import Struct, field

from flux import __version__, interrupts, paths
from flux.agent import opening
from flux.agent.agent import Agent, Frontend
from flux.agent.opening import Flags
from flux.commands.app import App
from flux.errors import FluxError
from flux.events import Notice
from flux.project.identity import identify
from flux.providers import auth
from flux.sessions import store
from flux.sessions.entries import User
from flux.styled import Line, Span
from flux.ui import plain

Show = Callable[[Iterable[Line]], None]


class Options(Struct):
    prompt: str | None = None
    as_json: bool = False
    latest: bool = False
    resume: str | None = None
    worktree: str | None = None
    flags: Flags = field(default_factory=Flags)


def chat(options: Options) -> int:
    auth.protect_keys()
    interrupts.install()
    if options.prompt is not None:
        return _headless(options, options.prompt)
    attended = sys.stdin.isatty() and sys.stdout.isatty()
    return _terminal(options) if attended and os.environ.get("TERM") != "dumb" else _lines(options, attended)


def _headless(options: Options, prompt: str) -> int:
    import click

    from flux.ui.headless import Headless, read_piped

    piped = read_piped()
    if not (prompt.strip() or piped):
        raise click.UsageError('The prompt is empty. Give one, as in: flux -p "fix the failing test"')
    out = Headless(options.as_json)
    app = App(_open(options, Frontend(out.emit, plain.nobody, attended=False)), options.flags, plain.columns)
    if app.agent.session.started or options.worktree is not None:
        from flux.commands.recap import circumstances

        out.emit(Notice(f"{'Resumed' if app.agent.session.started else 'Started'}: {circumstances(app.agent)}"))
    return _running(app, plain.Plain(sys.stderr).show, lambda: out.run(app, prompt.strip(), piped), hint=False)


def _lines(options: Options, attended: bool) -> int:
    from flux.ui import lines

    out = plain.Plain(sys.stdout)
    front = Frontend(out.emit, partial(lines.ask, out) if attended else plain.nobody, attended)
    app = App(_open(options, front), options.flags, plain.columns)
    if attended or app.agent.session.started or options.worktree is not None:
        out.show(_greeting(app.agent))
    return _running(app, out.show, lambda: lines.run(app, out), hint=True)


def _terminal(options: Options) -> int:
    from flux.ui.terminal import Terminal

    terminal = Terminal()
    with terminal.keyboard.taken(terminal.screen.still):
        front = Frontend(terminal.screen.emit, terminal.ask, attended=True)
        app = App(_open(options, front), options.flags, plain.columns, terminal.pickers)
        terminal.screen.show([*_greeting(app.agent), ""])
        if not app.agent.model_name:
            from flux.ui.welcome import offer_set_up

            offer_set_up(app.agent, terminal)
        from flux.ui import repl

        return _running(app, terminal.screen.show, lambda: repl.run(app, terminal), hint=True)


def _open(options: Options, front: Frontend) -> Agent:
    cwd = paths.cwd()
    if path := _chosen(options, cwd, front):
        return opening.resume(path, cwd, options.flags, front)
    if options.worktree is not None:
        from flux.project import worktrees

        cwd = worktrees.create(identify(cwd), options.worktree)
    return opening.start(cwd, options.flags, front)


def _chosen(options: Options, cwd: Path, front: Frontend) -> Path | None:
    if options.resume:
        return store.find(options.resume)
    if options.resume is not None:
        from flux.ui.picker import pick

        return pick(identify(cwd).id) or sys.exit(0)
    if not options.latest:
        return None
    from flux.sessions.latest import latest

    if not (path := latest(identify(cwd).id)):
        if options.prompt is not None:
            raise FluxError("This project has no session to continue. Leave out -c to start one.")
        front.emit(Notice("This project has no session to continue, so this is a new one."))
    return path


def _greeting(agent: Agent) -> Iterable[Line]:
    from flux.commands.recap import place, recap

    if agent.session.started:
        return recap(agent, plain.columns())
    return [[Span(f"flux {__version__}", "bold"), Span(f" in {place(agent)} · /help lists the commands", "dim")]]


def _running(app: App, show: Show, front_end: Callable[[], int | None], hint: bool) -> int:
    """However the front end ends, the session is closed and the user is told whether it is saved."""
    gc.freeze()
    gc.enable()
    try:
        code = front_end() or 0
    finally:
        with interrupts.held():
            app.close()
        if app.unsaved:
            from flux.ui.lines import farewell

            show(farewell(app))
    session = app.agent.session
    if hint and not session.trouble and any(isinstance(entry, User) for entry in session.state.entries):
        show([[Span("Saved. Resume with: ", "dim"), f"flux --resume {session.id[: store.SHORT_ID]}"]])
    return code or int(bool(app.unsaved))
