"""Writing a transcript into the history: once, and afterwards only what its source has gained."""

import functools
import hashlib
import heapq
import itertools
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from flux import files, masking, paths
from flux.errors import FluxError
from flux.project.identity import identify
from flux.sessions import log, session, store, trash
from flux.sessions.entries import VERSION, Assistant, Compaction, Entry, Header, Rewind, Spend, Title
from flux.sessions.importers.reading import Skip
from flux.sessions.importers.transcript import Talk, Transcript
from flux.sessions.state import State
from flux.text import one_line

Outcome = Literal["new", "extended", "branched"]


class _Receipt(Struct):
    """What an import leaves behind, also after the session is erased. It holds nothing that was said."""

    last: int = 0  # the last entry that an import wrote
    requests: list[str] = []  # those that this session counts as its own spending


def receipts_folder() -> Path:
    return paths.home() / "imported"


class Library:
    """The sessions that came from one agent."""

    def __init__(self, agent: str) -> None:
        self._agent = agent
        self._identify = functools.cache(identify)
        self._logs = {file.id: file.path for file in store.survey()}
        self._trashed = {file.id for file in store.survey(under=trash.folder())}
        self._file = receipts_folder() / f"{agent}.json"
        try:
            self._receipts = msgspec.json.decode(self._file.read_bytes(), type=dict[str, _Receipt])
        except (OSError, ValueError):
            self._receipts = {}
        self._counted = {request for receipt in self._receipts.values() for request in receipt.requests}

    def close(self) -> None:
        files.write_private(self._file, msgspec.json.encode(self._receipts))

    def save(self, transcript: Transcript, revive: bool) -> Outcome:
        """With `revive`, a session that the user erased is imported again."""
        origin = f"{self._agent}:{transcript.id}"
        # The ids follow from the origin, so the logs themselves tell what is already here.
        ids = (_digest(f"{origin} {generation}") for generation in itertools.count())
        known = self._logs, self._trashed, self._receipts
        family = list(itertools.takewhile(lambda one: any(one in place for place in known), ids))
        header = Header(VERSION, _digest(f"{origin} {len(family)}"), "", "", origin=origin, at=transcript.created)
        if not family:
            self._create(header, transcript)
            return "new"
        latest = family[-1]
        if latest in self._trashed:
            raise Skip("in flux's trash")
        if latest not in self._logs:
            if not revive:
                raise Skip("erased from flux (name the file to import it again)")
            self._counted.difference_update(self._receipts.pop(latest).requests)
            header.id = latest
            self._create(header, transcript)
            return "new"
        try:
            state = State.load(self._logs[latest])
        except FluxError:
            raise Skip("imported by a newer flux") from None
        last = self._receipts.get(latest, _Receipt()).last
        continued = any(entry.n > last and isinstance(entry, Talk | Rewind) for entry in state.entries)
        if _holds(state, transcript) and (continued or not _new_title(state, transcript)):
            raise Skip("already imported")
        if not continued:
            self._extend(self._logs[latest], transcript)
            return "extended"
        *header.ancestors, header.parent = family
        self._create(header, transcript, paid=state.spends)
        return "branched"

    def _create(self, header: Header, transcript: Transcript, paid: Sequence[Spend] = ()) -> None:
        cwd = Path(os.path.realpath(Path("/", transcript.cwd)))
        project = self._identify(cwd)
        header.cwd, header.root, header.branch = str(cwd), str(project.root), transcript.branch
        header.worktree = "" if project.tree == project.root else str(project.tree)
        spends = self._uncounted(transcript, paid)
        entries = _additions(State(header), transcript, list(spends.values()))
        path = self._logs[header.id] = store.log_path(project.id, header.id)
        files.write_private(path, log.encode([header, *entries]))
        self._sign(path, entries, spends)

    def _extend(self, path: Path, transcript: Transcript) -> None:
        try:
            descriptor = session.lock(path)
        except session.SessionBusy:
            raise Skip("open in flux") from None
        try:
            state = State.load(path)
            spends = self._uncounted(transcript, state.spends)
            entries = _additions(state, transcript, list(spends.values()))
            old = path.read_bytes()
            with open(descriptor, "ab", closefd=False) as file:
                file.write((b"" if old.endswith(b"\n") else b"\n") + log.encode(entries))
            self._sign(path, entries, spends)
        finally:
            session.unlock(path, descriptor)

    def _uncounted(self, transcript: Transcript, paid: Sequence[Spend]) -> dict[str, Spend]:
        """The requests that no session counts yet. The other agents' forks copy their parents' too."""
        seen = {(spend.at, spend.usage.prompt) for spend in paid}
        spends = ((_digest(request), spend) for request, spend in transcript.spends.items())
        return {key: s for key, s in spends if key not in self._counted and (s.at, s.usage.prompt) not in seen}

    def _sign(self, path: Path, entries: list[Entry], spends: dict[str, Spend]) -> None:
        receipt = self._receipts.setdefault(path.stem, _Receipt())
        receipt.last = entries[-1].n
        receipt.requests += spends
        self._counted.update(spends)
        os.utime(path, (entries[-1].at, entries[-1].at))  # the file's time is what orders a search


def _holds(state: State, transcript: Transcript) -> bool:
    return Counter(map(_mark, transcript.talk)) <= Counter(_mark(e) for e in state.entries if isinstance(e, Talk))


def _additions(state: State, transcript: Transcript, spends: list[Spend]) -> list[Entry]:
    """The entries that bring a session to where its source is. What the source has taken back is rewound."""
    old, new = [entry for entry in state.timeline if isinstance(entry, Talk)], transcript.talk
    same = next((i for i, pair in enumerate(zip(old, new, strict=False)) if _mark(pair[0]) != _mark(pair[1])), None)
    same = min(len(old), len(new)) if same is None else same
    entries: list[Entry] = [Rewind(old[same].n, at=new[same].at)] if same < min(len(old), len(new)) else []
    entries += heapq.merge(new[same:], spends, key=lambda entry: entry.at)
    if title := _new_title(state, transcript):
        entries.append(Title(title, at=(entries or new)[-1].at))
    for n, entry in enumerate(entries, state.last_n + 1):
        entry.n = n
    talk = [*old[:same], *new[same:]]
    for entry in entries:
        if isinstance(entry, Compaction):
            entry.first_kept = talk[entry.first_kept].n
    return entries


def _new_title(state: State, transcript: Transcript) -> str:
    """The source's title, unless the session has it, or was named in flux: at a time that the source lacks."""
    title = one_line(masking.mask(transcript.title), 200)
    named = next((entry for entry in reversed(state.entries) if isinstance(entry, Title)), None)
    times = (entry.at for entry in (*transcript.talk, *transcript.spends.values()))
    return title if title != state.name and (named is None or named.at in times) else ""


def _mark(entry: Talk) -> tuple[type, float, int]:
    """Enough to know an entry again, whatever was masked in it. A reply can be caught before it is whole."""
    return type(entry), entry.at, len(entry.parts) if isinstance(entry, Assistant) else 0


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
