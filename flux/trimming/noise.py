"""Decides which lines of a log tell the model nothing. Whatever no rule here is sure of stays."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise, takewhile
from operator import attrgetter

from flux.trimming import bodies
from flux.trimming.families import families
from flux.trimming.grading import CHANGE, LOCATION, STAMP, Kind, grade
from flux.trimming.lines import Line

REACH = 12  # lines this close to a diagnostic may belong to it

_TABLE_ROW = re.compile(rb"\S(?:  +| *\| *|\t+)\S+(?:  +| *\| *|\t+)\S+(?:  +| *\| *|\t+)\S")
_LIBRARY = re.compile(
    rb"/(?:site-packages|dist-packages|node_modules|gems|rustc|lib/python3[.\d]*|lib/ruby"
    rb"|usr/share/php|src/(?:runtime|testing))/|node:[a-z_]+[/:]|<frozen "
    rb"|at (?:java|javax|jdk|sun|kotlin|org\.(?:junit|gradle|apache\.maven|springframework))[./]"
)
_SYSTEM_HEADER = re.compile(rb"(?:In file included from | +from )?(?:/\S*/include/c\+\+|\S*/usr/include)/")
_OWN_MESSAGE = re.compile(rb": (?:fatal error|error|warning)")
_EXCERPT = re.compile(rb"\s*(?:\d+ +)?\|")
_GO_EVENT = re.compile(rb"(?:=== (RUN|CONT|NAME|PAUSE)| *--- (PASS|FAIL|SKIP):) +(\S*)")
_GO_LOG = re.compile(rb" {4}\w+\.go:\d+: | {8}")
_SENTENCE = re.compile(rb"[A-Za-z]+ [a-z]+ [a-z]+")


def drop_noise(lines: list[Line], *, maybe_data: bool = False) -> None:
    """With `maybe_data`, lines are not dropped for being alike, since the rows of a table are too."""
    reasons = {Kind.BINARY: "binary", Kind.PROGRESS: "progress"}
    if sum(line.kind == Kind.PASSING for line in lines) > 4:
        reasons[Kind.PASSING] = "passing"
    for line in lines:
        line.dropped = reasons.get(line.kind)
    _drop_fragments(lines)
    _drop_unmarked_passes(lines)
    _drop_logs_of_passes(lines)
    _drop_group_titles(lines)
    if maybe_data:
        drop_refrain(lines)
    else:
        _drop_similar(lines)
    _keep(bodies.details(lines))
    _drop_library_frames(lines)
    _keep_landmarks(lines)
    drop_stray_blanks(lines)
    _drop_echoes(lines, maybe_data)
    _keep(bodies.values(lines))
    _keep([line for line in lines[-20:] if line.kind != Kind.BLANK][-2:])
    drop_stray_blanks(lines)


def drop_runs_of_passes(lines: list[Line]) -> None:
    for passing, group in groupby(lines, lambda line: line.kind in (Kind.PASSING, Kind.PROGRESS)):
        if passing and len(run := list(group)) >= 10:
            for line in run:
                line.dropped = "passing"


def drop_refrain(lines: list[Line]) -> None:
    """One sentence, said over and over for most of the output."""
    for text, group in groupby(lines, attrgetter("text")):
        if len(run := list(group)) >= max(30, len(lines) // 2) and _SENTENCE.search(text):
            for line in run[1:]:
                line.dropped = "repeated"


def drop_stray_blanks(lines: list[Line]) -> None:
    """A blank line next to a gap joins it, as does a long run of them."""
    for order in (lines, lines[::-1]):
        blanks = 0
        for before, line in pairwise(order):
            blanks = blanks + 1 if line.kind == Kind.BLANK else 0
            if blanks and line.dropped is None and (before.dropped is not None or blanks > 3):
                line.dropped = "binary" if before.dropped == "binary" else ""


def _keep(lines: Iterable[Line]) -> None:
    for line in lines:
        if line.dropped != "binary":
            line.dropped = None


def _drop_fragments(lines: list[Line]) -> None:
    """Binary data has line breaks by chance, and short stretches between them that pass for text."""
    last = max((index for index, line in enumerate(lines) if line.kind == Kind.BINARY), default=0)
    for before, line in pairwise(lines[:last]):
        if before.dropped == "binary" and len(line.text) < 12 and line.kind < Kind.WARNING:
            line.dropped = "binary"


def _drop_unmarked_passes(lines: list[Line]) -> None:
    """RSpec's outline marks the examples that do not pass, and lists the others by their bare names."""
    if re.search(rb"\n\d+ examples, \d+ failures?(?!.*outside)", b"\n".join(line.text for line in lines[-300:])):
        for line in takewhile(lambda line: not line.text.startswith((b"Failure", b"Pending:", b"Finished")), lines):
            if re.fullmatch(rb"(?:  )+[\w#.][^:()]*", line.text) and not LOCATION.search(line.text):
                line.kind, line.dropped = Kind.PASSING, "passing"


def _drop_logs_of_passes(lines: list[Line]) -> None:
    """`go test -v` prints what passing tests log just as it prints failures.

    Where few tests log, or one logs a lot, someone probably wants to read it.
    """
    logs: dict[bytes, list[Line]] = {}
    passed: list[list[Line]] = []
    log = None
    for before, line in pairwise(lines[:1] + lines):
        if event := _GO_EVENT.match(line.text):
            step, verdict, test = event.groups()
            if step == b"RUN":
                logs[test] = []
            elif verdict and 0 < len(finished := logs.pop(test, [])) <= 5 and verdict == b"PASS":
                passed.append(finished)
            log = logs.get(test)
        elif before.number + 1 != line.number:
            log = None
        elif log is not None and _GO_LOG.match(line.text):
            log.append(line)
    for log in passed if len(passed) >= 20 else ():
        if not any(line.unheld or grade(_GO_LOG.sub(b"", line.text, 1)) > Kind.PLAIN for line in log):
            for line in log:
                line.kind, line.dropped = Kind.PASSING, "passing"


def _drop_group_titles(lines: list[Line]) -> None:
    """An indented title over nothing but passing tests."""
    passing_at = failing_at = -1
    for line in reversed(lines):
        if line.kind == Kind.BLANK:
            continue
        title = line.kind in (Kind.PLAIN, Kind.CHATTER) and (line.indent or line.text.startswith("▶".encode()))
        if title and failing_at <= line.indent < passing_at:
            line.dropped = "passing"
        passing_at = line.indent if line.dropped == "passing" else -1
        if line.kind >= Kind.WARNING:
            failing_at = line.indent
        elif line.indent < failing_at:
            failing_at = -1


def _drop_similar(lines: list[Line]) -> None:
    """The less a family of lines is known to be routine, the larger it must be to go."""
    changes, near = _surroundings(lines)
    for _, same in groupby(lines, attrgetter("shape")):
        if len(run := list(same)) >= REACH:
            near.difference_update(line.number for line in run)
    candidates = [
        line
        for line in lines
        if line.dropped is None and Kind.CHATTER <= line.kind <= Kind.NOTABLE and line.number not in changes
    ]
    share = len(lines) // 50
    for family in filter(None, families(candidates)):
        far = Counter(line.shape for line in family if line.number not in near)
        if family[0].kind == Kind.CHATTER:
            similar = family if len(family) >= max(3, share // 8) else []
        elif far.total() >= max(100, share) and not _TABLE_ROW.search(family[0].text):
            similar = family
        else:
            least = max(30 if family[0].kind == Kind.PLAIN else 100, share)
            similar = [line for line in family if far[line.shape] >= least]
        for line in similar[1:]:
            line.dropped = "similar"
        if len(similar) > 20 and similar[-1].shape == similar[-2].shape and not STAMP.search(similar[-1].text):
            similar[-1].dropped = None  # where a counter ended


def _surroundings(lines: list[Line]) -> tuple[set[int], set[int]]:
    """The numbers of the lines of diffs that follow a diagnostic, and of all the lines within reach of either."""
    changes: set[int] = set()
    near: set[int] = set()
    anchor = -1000
    for line in lines:
        if line.kind < Kind.PLACE:
            if line.number - anchor > 5 * REACH or not CHANGE.match(line.text):
                continue
            changes.add(line.number)
        near.update(range(max(line.number - REACH, anchor + REACH), line.number + REACH + 1))
        anchor = line.number
    return changes, near


def _drop_library_frames(lines: list[Line]) -> None:
    """Runs of frames and compiler notes in other people's code. The frame where a stack ends stays."""
    run: list[list[Line]] = []
    for line in [*lines, Line(0, b"", b"", Kind.BLANK)]:
        note = _SYSTEM_HEADER.match(line.text) and not _OWN_MESSAGE.search(line.text)
        if note or (line.kind == Kind.PLACE and _LIBRARY.search(line.text)):
            run.append([line])
        elif run and (_EXCERPT.match(line.text) or (b'File "' in run[-1][0].text and line.indent > run[-1][0].indent)):
            run[-1].append(line)
        elif run:
            if b'File "' in run[0][0].text:
                del run[-1]  # Python ends with the frame that raised
            elif not _SYSTEM_HEADER.match(run[0][0].text):
                del run[0]
            for member in (member for frame in run for member in frame):
                member.dropped = "library"
            run = []


def _keep_landmarks(lines: list[Line]) -> None:
    """An error that names no place is located by the line before it."""
    seen = set()
    for before, line in pairwise(lines):
        if line.kind == Kind.ERROR and before.dropped == "similar" and line.shape not in seen:
            seen.add(line.shape)
            if before.number + 1 == line.number and not (LOCATION.search(line.text) or STAMP.search(line.text)):
                before.dropped = None


def _drop_echoes(lines: list[Line], maybe_data: bool) -> None:
    """Passages that were already shown, word for word but for the time.

    A short one between lines that stay is kept, since it says that this test failed in the same way as that one.
    """
    seen: set[bytes] = set()
    pairs: set[tuple[bytes, bytes]] = set()
    for dropped, group in groupby(lines, lambda line: line.dropped is not None):
        if dropped:
            continue
        island = list(group)
        texts = [STAMP.sub(b"", line.text) for line in island]
        echoes = []
        for pair in pairwise([b"\n", *texts]):
            echoes.append(pair in pairs)
            pairs.add(pair)
        whole = seen.issuperset(texts)
        seen.update(texts)
        for echo, members in groupby(zip(echoes, island, strict=True), lambda pair: pair[0]):
            passage = [line for _, line in members]
            if maybe_data and all(line.kind < Kind.PLACE for line in passage):
                continue
            if echo and ((whole and all(echoes)) or sum(len(line.text) + 1 for line in passage) > 250):
                for line in passage:
                    line.dropped = "repeated"
