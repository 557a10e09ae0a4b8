"""Writes out the lines that stay, with a marker at each gap."""

from collections import Counter

from flux import text
from flux.trimming import ranking
from flux.trimming.grading import COMMAND, Kind
from flux.trimming.lines import Line
from flux.trimming.noise import drop_stray_blanks
from flux.trimming.recording import Artifact
from flux.trimming.screen import CLIPPED

_WIDEST_COMMAND = 400


def report(lines: list[Line], artifact: Artifact, room: int, uncounted: int) -> str:
    """At most `room` bytes. `uncounted` is the number of diagnostics that `lines` does not account for."""
    messages = {line.number: ranking.message(line) for line in lines if line.kind >= Kind.WARNING}
    for line in lines:
        if line.kind == Kind.CHATTER and len(line.text) > _WIDEST_COMMAND and COMMAND.match(line.text):
            line.text = line.text[: _WIDEST_COMMAND // 2] + CLIPPED + line.text[-_WIDEST_COMMAND // 4 :]
    kept = [line for line in lines if line.dropped is None]
    ranks: dict[int, ranking.Rank] = {}
    noise = [line.dropped for line in lines]
    allowance = room
    while True:
        written = _write(lines, messages, artifact) + _missing(lines, messages, uncounted)
        if (size := len(written.encode())) <= room or allowance <= 0:
            return written
        if ranks:
            allowance = min(allowance * room // size, allowance - 1) - room // 50
        else:
            ranks = ranking.rank(kept, messages, room)
        for line, reason in zip(lines, noise, strict=True):
            line.dropped = reason
        ranking.fit(kept, ranks, allowance)
        drop_stray_blanks(lines)


def _write(lines: list[Line], messages: dict[int, bytes], artifact: Artifact) -> str:
    totals: Counter[bytes] = Counter()
    incomplete = set()
    for line in lines:
        if (message := messages.get(line.number)) is not None and line.dropped != "library":
            totals[message] += 1 + line.unheld
            if line.dropped is not None or line.unheld:
                incomplete.add(message)
    written: list[str] = []
    gap: list[Line] = []
    previous = 0
    for line in lines:
        if line.dropped is not None:
            gap.append(line)
            continue
        written += _gap(gap, previous + 1, line.number - 1, artifact)
        written.append(_shown(line))
        if (message := messages.get(line.number)) in incomplete and totals[message] > 2:
            incomplete.remove(message)
            written.append(f"[… {totals[message]:,} like this in all]")
        gap, previous = [], line.number
    return "\n".join(written + _gap(gap, previous + 1, lines[-1].number, artifact))


def _gap(gap: list[Line], first: int, last: int, artifact: Artifact) -> list[str]:
    if first > last:
        return []
    reasons = Counter(line.dropped for line in gap if line.kind != Kind.BLANK)
    held = len(gap) == last - first + 1
    if held and "binary" not in reasons and sum(len(line.text) + 1 for line in gap) <= ranking.MARKER:
        return list(map(_shown, gap))
    what, times = reasons.most_common(1)[0] if reasons else ("blank" if held else "", 0)
    return [artifact.gap(first, last, what if what and times >= 0.8 * reasons.total() else "")]


def _shown(line: Line) -> str:
    return text.printable(line.text.rstrip().decode(errors="replace").replace("\r", "\n"))


def _missing(lines: list[Line], messages: dict[int, bytes], uncounted: int) -> str:
    diagnostics = [line for line in lines if line.number in messages]
    number = uncounted + sum(line.unheld + (line.dropped == "") for line in diagnostics)
    if not number:
        return ""
    unsaid = {messages[line.number] for line in diagnostics if line.dropped == ""}
    unsaid -= {messages[line.number] for line in diagnostics if line.dropped is None}
    if unsaid or uncounted:
        least = "at least " if uncounted or any(line.unheld for line in diagnostics) else ""
        which = f"with {least}{text.count(max(1, len(unsaid)), 'message')} not shown above"
    else:
        which = "like those above"
    return f"\n[Over the size limit: {text.count(number, 'more line')} of errors or warnings, {which}.]"
