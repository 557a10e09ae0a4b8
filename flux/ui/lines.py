"""The REPL without a line editor, for piped input and dumb terminals, and what every REPL does with a line."""

import select
import sys
from collections.abc import Callable, Iterable

from flux import interrupts, paths
from flux.commands import dispatch
from flux.commands.app import App
from flux.errors import FluxError, explain
from flux.events import Answer, Question
from flux.styled import Line, Span
from flux.ui import questions
from flux.ui.plain import Plain, write


def handle(app: App, text: str, show: Callable[[Iterable[Line]], None]) -> None:
    """No failure of one line ends the REPL."""
    try:
        interrupts.rearm()
        app.last_turn = None
        show(dispatch.handle(app, text))
    except KeyboardInterrupt:
        show([Span("Interrupted.", "warning")])
    except Exception as error:
        show([Span(explain(error), "error")])
    for session in (*app.unsaved, app.agent.session):
        session.save()


def run(app: App, out: Plain) -> int:
    """Ctrl-C stops a turn. It also ends a script, whose remaining lines counted on that turn."""
    attended = sys.stdin.isatty()
    while not app.leaving:
        try:
            write(sys.stdout, "> " * attended)
            line = sys.stdin.readline(dispatch.MAX_MESSAGE + 2)
        except KeyboardInterrupt:
            if not attended:
                return 130
            out.show([""])
            continue
        if not line:
            break
        if len(line) > dispatch.MAX_MESSAGE and not line.endswith("\n"):
            raise FluxError(f"A line of input is over {dispatch.MAX_MESSAGE:,} characters. Name its file instead.")
        handle(app, line, out.show)
        if app.interrupted and not attended and select.select([sys.stdin], [], [], 0)[0]:
            return 130
    return 0


def ask(out: Plain, question: Question) -> Answer:
    """A question on a dumb terminal. What was typed ahead is dropped, so that it cannot answer."""
    import getpass
    import termios

    def read(prompt: str) -> str:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        try:
            return getpass.getpass(prompt) if question.secret else input(prompt)
        except EOFError:
            raise KeyboardInterrupt from None

    return questions.converse(question, out.show, read)


def farewell(app: App) -> Iterable[Line]:
    """The truth about what is saved. What is not goes to a temporary file, if one can be written."""
    import tempfile

    from flux.sessions import log

    for session in app.unsaved:
        yield Span(f"The session was NOT saved in full: {session.trouble}.", "error")
        try:
            with tempfile.NamedTemporaryFile(prefix="flux-", suffix=".jsonl", delete=False) as copy:
                copy.write(log.encode([session.state.header, *session.state.entries]))
        except OSError:
            continue
        yield f"A copy is in {copy.name}. To resume it, move it to {paths.display(session.path)}"
