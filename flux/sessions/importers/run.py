"""One run of an import: finding the files, and accounting for each."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Protocol

from msgspec import Struct, field

from flux import files, paths
from flux.errors import FluxError
from flux.sessions import fulltext
from flux.sessions.entries import User
from flux.sessions.importers import claude, codex, pi
from flux.sessions.importers.reading import Lines, Skip
from flux.sessions.importers.saving import Library, Outcome, receipts_folder
from flux.sessions.importers.transcript import Transcript
from flux.styled import Line, Span
from flux.text import count

_WORTH_INDEXING = 1_000_000  # bytes of source files


class Agent(Protocol):
    NAME: str

    def folders(self) -> list[Path]: ...

    def convert(self, lines: Lines, transcript: Transcript) -> None:
        """Fill in the transcript. It is left without an id if the file is not one of this agent's sessions."""


AGENTS: dict[str, Agent] = {"claude": claude, "codex": codex, "pi": pi}


class Report(Struct):
    imported: Counter[Outcome] = field(default_factory=Counter)
    skipped: dict[str, list[Path]] = {}  # by reason
    damaged_lines: int = 0


def sources(agent: str, path: Path | None) -> list[Path]:
    """The session files at `path`, or in the agent's usual places. Oldest first, so that a fork follows its parent."""
    tops = [path.expanduser().absolute()] if path else AGENTS[agent].folders()
    if path and os.path.isfile(tops[0]):
        return tops
    walked = (Path(folder, name) for top in tops for folder, _, names in os.walk(top) for name in names)
    found = [file for file in walked if file.name.lower().endswith((".jsonl", ".jsonl.zst")) and os.path.isfile(file)]
    if not found:
        raise FluxError(
            f"There are no {AGENTS[agent].NAME} sessions in {paths.display(tops[0])}. "
            f"Name a session file, or a folder of them: flux import {agent} PATH"
        )
    return sorted(found, key=lambda file: (os.path.getmtime(file), file))


def run(agent: str, found: list[Path], progress: Callable[[int], None], revive: bool = False) -> Report:
    """Import the files. `progress` is told how many are done. With `revive`, erased sessions come back."""
    report, taken = Report(), 0
    try:
        with files.locked(receipts_folder()), closing(Library(agent)) as library:
            for done, path in enumerate(found, 1):
                lines = Lines(path)
                try:
                    report.imported[library.save(_read(AGENTS[agent], lines), revive)] += 1
                    report.damaged_lines += lines.damaged
                    taken += lines.size
                except Skip as reason:
                    report.skipped.setdefault(str(reason), []).append(path)
                progress(done)
    except OSError as error:
        raise FluxError(
            f"Cannot write to {paths.display(paths.home())}: {error.strerror}. "
            "What was imported so far is kept; run the import again to go on."
        ) from None
    if taken > _WORTH_INDEXING:
        fulltext.build_in_background()
    return report


def report_lines(report: Report) -> list[Line]:
    lines: list[Line] = [f"Imported {count(report.imported['new'], 'session')}."]
    if extended := report.imported["extended"]:
        lines.append(f"Extended {count(extended, 'session')} that had grown since the last import.")
    if branched := report.imported["branched"]:
        lines.append(f"Added a branch to {count(branched, 'session')} that had been continued both here and there.")
    if report.damaged_lines:
        lines.append(Span(f"Passed over {count(report.damaged_lines, 'damaged line')}.", "warning"))
    if report.skipped:
        lines.append(f"Skipped {count(sum(map(len, report.skipped.values())), 'file')}:")
    for reason, group in sorted(report.skipped.items(), key=lambda item: -len(item[1])):
        lines.append(
            [f"  {len(group):,} {reason}", Span(f"  {paths.display(group[0])}" if len(group) == 1 else "", "dim")]
        )
    if report.imported:
        lines.append(Span("`flux sessions list --all` lists them.", "dim"))
    return lines


def _read(agent: Agent, lines: Lines) -> Transcript:
    try:
        transcript = Transcript(lines.path.stat().st_mtime)
        agent.convert(lines, transcript)
    except OSError as error:
        raise Skip(f"unreadable ({error.strerror})") from None
    if not transcript.id:
        raise Skip("damaged" if lines.damaged else f"not a {agent.NAME} conversation" if lines.size else "empty")
    if not any(isinstance(entry, User) for entry in transcript.talk):
        raise Skip("without a prompt")
    if not 0 < len(transcript.cwd) < 1000 or "\0" in transcript.cwd:
        raise Skip("without a working directory")
    return transcript
