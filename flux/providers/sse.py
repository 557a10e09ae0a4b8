"""Splitting a response body into its JSON documents."""

import codecs
import itertools
from collections.abc import Iterable, Iterator


def documents(chunks: Iterable[bytes]) -> Iterator[str]:
    """The data of each server-sent event. A body that is JSON or a web page instead is one document.

    The content decides, since Content-Type is often wrong or has no charset.
    """
    chunks = iter(chunks)
    start = b""
    for chunk in chunks:
        start = (start + chunk).removeprefix(codecs.BOM_UTF8).lstrip()
        if not codecs.BOM_UTF8.startswith(start):
            break
    if start.startswith((b"{", b"[", b"<")):
        yield b"".join((start, *chunks)).decode(errors="replace")
        return
    data: list[bytes] = []
    for line in itertools.chain(_lines(itertools.chain([start], chunks)), [b""]):
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif not line:
            if document := b"\n".join(data).strip():
                yield document.decode(errors="replace")
            data = []


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Bytes split only at CR and LF, where text would also split at U+2028."""
    pieces: list[bytes] = []
    after_cr = False
    for chunk in chunks:
        for piece in (chunk.removeprefix(b"\n") if after_cr else chunk).splitlines(keepends=True):
            pieces.append(piece)
            if piece.endswith((b"\n", b"\r")):
                yield b"".join(pieces).rstrip(b"\r\n")
                pieces = []
        after_cr = chunk.endswith(b"\r")
    yield b"".join(pieces)
