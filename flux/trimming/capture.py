"""Turns a command's stream of output into what the model is told."""

import os
from pathlib import Path

from msgspec import Struct

from flux import files, text


class Captured(Struct):
    text: str
    size: int
    lines: int
    artifact: Path | None


class Capture:
    def __init__(self, command: str, artifacts: Path, *, trim: bool, limit: int) -> None:
        self._path = artifacts / f"{os.urandom(4).hex()}.log"
        self._limit = limit
        self._data = bytearray()

    def feed(self, data: bytes) -> None:
        self._data += data

    def finish(self) -> Captured:
        whole = self._data.decode(errors="replace")
        lines = whole.count("\n") + (whole[-1:] not in "\n")
        if len(self._data) <= self._limit:
            return Captured(whole, len(self._data), lines, None)
        files.write_private(self._path, bytes(self._data))
        return Captured(text.ends(whole, self._limit, f"; see {self._path}"), len(self._data), lines, self._path)
