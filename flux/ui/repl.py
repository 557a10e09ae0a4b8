"""The REPL on a terminal."""

import importlib
import threading

from flux.commands import status
from flux.commands.app import App
from flux.masking import mask
from flux.sessions import drafts
from flux.styled import Span
from flux.ui.editor import Editor
from flux.ui.terminal import Terminal

_PRELOADED = (
    "ui.lines",
    "agent.turn",
    "providers.client",
    "ui.markdown",
    "tools.running",
    "trimming.log",
    "commands.sessions",
)
_PRELOAD_AFTER = 0.2  # seconds; by then the first keys have been echoed
_DRAFT_DELAY = 0.3


def run(app: App, terminal: Terminal) -> None:
    screen, draft, preloader = terminal.screen, _Draft(app), threading.Timer(_PRELOAD_AFTER, _preload)
    editor = Editor(app, terminal.keyboard.input, draft.changed)
    screen.status = lambda: " · ".join(status.meters(app.agent))
    preloader.daemon = True
    preloader.start()
    while not app.leaving:
        try:
            text = _read(app, terminal, editor, draft)
            terminal.keyboard.quiet()
            with screen.working():
                preloader.cancel()
                preloader.join()  # two threads must not import the same modules at once
                from flux.ui import lines

                lines.handle(app, text, screen.show)
            screen.show([] if app.leaving else [""])
            if app.interrupted:
                terminal.keyboard.disarm()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _read(app: App, terminal: Terminal, editor: Editor, draft: "_Draft") -> str:
    start, app.prefill = app.prefill, ""
    if not start and (start := drafts.load(app.agent.session.id)):
        terminal.screen.show([Span("Restored the unsent draft.", "dim")])
    try:
        with terminal.screen.lent():
            text = editor.read(start)
    except BaseException:
        draft.save(editor.buffer.text)
        if editor.buffer.text.strip() and not app.agent.session.started:
            editor.buffer.history.store_string(mask(editor.buffer.text))
        raise
    draft.save("")
    return text


def _preload() -> None:
    for module in _PRELOADED:
        importlib.import_module(f"flux.{module}")


class _Draft:
    """Saves the input shortly after it changes, so that a kill does not lose it."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._unsaved: str | None = None
        self._mutex = threading.RLock()

    def changed(self, text: str) -> None:
        with self._mutex:
            if self._unsaved is None and self._app.agent.session.started:
                timer = threading.Timer(_DRAFT_DELAY, self._save_late)
                timer.daemon = True
                timer.start()
            self._unsaved = text

    def save(self, text: str) -> None:
        with self._mutex:
            self._unsaved = None
            if self._app.agent.session.started:
                drafts.save(self._app.agent.session.id, text)

    def _save_late(self) -> None:
        with self._mutex:
            if self._unsaved is not None:
                self.save(self._unsaved)
