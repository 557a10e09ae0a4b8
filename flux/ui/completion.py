"""Completing commands, their arguments and @paths. It runs in a thread, so it never holds up a key."""

import heapq
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from flux.commands.app import App
from flux.errors import FluxError
from flux.project import skills
from flux.text import one_line, printable

_SHOWN = 50
_FRESH_FOR = 10.0  # seconds that a list of the project's files is used before it is made again
_PATIENCE = 0.3


class FluxCompleter(Completer):
    def __init__(self, app: App) -> None:
        self._app = app
        self._files: dict[Path, list[str]] = {}
        self._lister: threading.Thread | None = None
        self._listed = (Path(), 0.0)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor
        with suppress(FluxError, OSError, ValueError):
            if mention := re.search(r"(?:^|\s)@((?:\\ |\S)*)\Z", text[-500:]):
                for path in self._paths(mention[1].replace("\\ ", " ")):
                    yield Completion(path.replace(" ", "\\ "), -len(mention[1]), printable(path))
            elif command := re.fullmatch(r"/(\S*)(?: +(.{0,200}))?", text):
                yield from self._command(command[1].lower(), command[2])

    def _command(self, name: str, argument: str | None) -> Iterable[Completion]:
        from flux.commands.registry import commands

        known, agent = commands(), self._app.agent
        if argument is None:
            offers = [(each.name, each.summary) for each in known.values()]
            offers += [(skill.name, skill.description) for skill in skills.discover(agent.project, agent.cwd)[0]]
            return [_offer(f"/{word}", about, f"/{name}") for word, about in offers if word.startswith(name)]
        complete, typed = known[name].complete if name in known else None, argument.lower()
        offers = [offer for offer in (complete(self._app) if complete else ()) if " " in typed or " " not in offer[0]]
        found = [offer for offer in offers if offer[0].lower().startswith(typed)]
        found = found or [offer for offer in offers if len(typed) > 2 and typed in offer[0].lower()]
        return [_offer(word, about, argument) for word, about in found[:_SHOWN]]

    def _paths(self, typed: str) -> Iterable[str]:
        """What the typed folder holds, then files anywhere in the project with that in their path."""
        cwd, (folder, slash, start) = self._app.agent.cwd, typed.rpartition("/")
        near: list[str] = []
        with suppress(OSError), os.scandir(cwd / os.path.expanduser(folder + slash)) as entries:
            wanted = (e for e in entries if e.name.lower().startswith(start.lower()) and (start or e.name[0] != "."))
            near = heapq.nsmallest(_SHOWN, (folder + slash + entry.name + "/" * entry.is_dir() for entry in wanted))
        files, needle = self._project_files(cwd, wait=not near), typed.lower()
        anywhere = (name for name in (files if start else ()) if needle in name.lower())
        best = heapq.nsmallest(
            _SHOWN, anywhere, lambda name: (needle not in name.rpartition("/")[2].lower(), len(name))
        )
        return list(dict.fromkeys(near + best))[:_SHOWN]

    def _project_files(self, cwd: Path, wait: bool) -> list[str]:
        from flux.project.listing import files_under

        stale = self._listed[0] != cwd or time.monotonic() - self._listed[1] > _FRESH_FOR
        if stale and not (self._lister and self._lister.is_alive()):
            self._listed = (cwd, time.monotonic())
            self._lister = threading.Thread(target=lambda: self._files.update({cwd: files_under(cwd)}), daemon=True)
            self._lister.start()
        if self._lister and wait:
            self._lister.join(_PATIENCE)
        return self._files.get(cwd, [])


def _offer(word: str, about: str, typed: str) -> Completion:
    return Completion(word, -len(typed), printable(word), one_line(about, 60))
