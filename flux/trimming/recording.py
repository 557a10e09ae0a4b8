"""The untouched output, and the artifact that it is saved as."""

from collections import deque
from pathlib import Path

from flux import files, text

HALF = 4 * 2**20


class Recording:
    """Holds a stream whole up to 8 MB, and past that its first and last 4 MB."""

    def __init__(self) -> None:
        self.size = 0
        self.head = bytearray()
        self._rest: deque[bytearray] = deque()
        self._breaks = 0
        self._unfinished = False

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._breaks += data.count(b"\n")
        self._unfinished = not data.endswith(b"\n")
        room = HALF - len(self.head)
        self.head += data[:room]
        if len(data) > room:
            if not self._rest or len(self._rest[-1]) >= HALF // 4:
                self._rest.append(bytearray())
            self._rest[-1] += data[room:]
            if len(self._rest) > 5:
                self._rest.popleft()

    @property
    def lines(self) -> int:
        return self._breaks + self._unfinished

    def last(self, size: int) -> bytes:
        return b"".join([self.head[-size:], *self._rest])[-size:]

    def save(self, path: Path) -> "Artifact":
        content, hole = bytes(self.head), range(0)
        if self.size > 2 * HALF:
            tail = self.last(HALF)
            content = content.removesuffix(b"\n") + b"\n"
            hole = range(content.count(b"\n") + 1, self._breaks - tail.count(b"\n") + 1)
            content += f"[… {self.size - 2 * HALF:,} bytes were not saved …]\n".encode() + tail
        else:
            content += b"".join(self._rest)
        try:
            files.write_private(path, content)
        except OSError as error:
            return Artifact(None, f"The full output could not be saved ({error.strerror}).")
        if self.size > 2 * HALF:
            return Artifact(path, f"Its first and last 4 MB, with the line numbers used here: {path}", hole)
        return Artifact(path, f"Full output: {path}")


class Artifact:
    """Where the output went. `hole` is the lines of the stream that the file's one-line notice stands for."""

    def __init__(self, path: Path | None, notice: str, hole: range | None = None) -> None:
        self.path = path
        self.notice = notice
        self._hole = hole

    def gap(self, first: int, last: int, what: str = "") -> str:
        """The marker for lines `first` to `last` of the stream. `what` says what kind of lines they are."""
        return f"[… {text.count(last - first + 1, f'{what} line'.lstrip())}{self.place(first, last)}]"

    def place(self, first: int, last: int) -> str:
        if not self.path:
            return ""
        start, end = first, last
        if (hole := self._hole) is not None:
            if first in hole and last in hole:
                return ", not saved"
            shift = hole.stop - hole.start - 1
            start = first if first < hole.start else max(first, hole.stop) - shift
            end = min(last, hole.start - 1) if last < hole.stop else last - shift
            start, end = sorted((start, end))  # one long line may both end the head and start the tail
            if first < hole.stop and last >= hole.start:
                return f", partly saved: {start}-{end}"
        return f": {start}" if start == end else f": {start}-{end}"
