"""Cutting by position, for output that is too long and is not a log."""

from flux import text
from flux.trimming.binary import legible
from flux.trimming.recording import Artifact, Recording

_WIDEST_RESULT = 500


def ends(output: Recording, artifact: Artifact, room: int) -> str:
    """The start and the end, in whole lines unless that would waste much of the room."""
    head, tail = bytes(output.head[: room * 2 // 3]), output.last(room // 3)
    if len((_decoded(head) + _decoded(tail)).encode()) > room + 20:  # bytes that are not UTF-8 take three
        head, tail = head[: len(head) // 3], tail[-len(tail) // 3 :]
    if (cut := head.rfind(b"\n") + 1) > len(head) // 2:
        head = head[:cut]
    if (cut := tail.find(b"\n") + 1) < len(tail) // 2:
        tail = tail[cut:]
    first = head.count(b"\n") + 1
    last = output.lines - tail.removesuffix(b"\n").count(b"\n")
    if output.last(len(tail) + 1).startswith(b"\n"):
        last -= 1
    missing = text.size(output.size - len(head) - len(tail))
    marker = f"[… {missing} in {text.count(last - first + 1, 'line')}{artifact.place(first, last)}]"
    return "\n".join([_decoded(head), marker, _decoded(tail)])


def first_results(output: Recording, artifact: Artifact, room: int, commits: int) -> str:
    """As many results as fit, and the number of those that do not. `commits` counts the entries of a `git log`."""
    shown: list[str] = []
    for line in output.head.removesuffix(b"\n").split(b"\n", room):
        clipped = legible(bytes(line[:_WIDEST_RESULT]))
        if len(line) > _WIDEST_RESULT:
            clipped += f"[… {text.size(len(line) - _WIDEST_RESULT)}]"
        room -= len(clipped.encode()) + 1
        if room < 0:
            break
        shown.append(clipped)
    if more := output.lines - len(shown):
        commits -= sum(line.startswith("commit ") for line in shown)
        what = f"{text.count(commits, 'more commit')} in lines" if commits > 0 else text.count(more, "more result")
        shown.append(f"[… {what}{artifact.place(len(shown) + 1, output.lines)}]")
    return "\n".join(shown)


def _decoded(part: bytes) -> str:
    return legible(part.removesuffix(b"\n"))
