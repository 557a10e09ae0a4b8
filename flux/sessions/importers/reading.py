"""Reading another agent's file: its lines, its tree of entries, and the content blocks that all three share."""

import importlib
import json
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import IO, Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from flux.messages import Image
from flux.text import well_formed

T = TypeVar("T")

LARGEST = 2_000_000_000  # bytes in one session, once it is unpacked
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")

Count = Annotated[int, Meta(ge=0, le=10**12)] | None


class Skip(Exception):
    """A file that is not imported. The message is the reason, in words that many files can share."""


class Block(Struct):
    """A piece of a message, with the fields of every format."""

    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    arguments: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None
    source: Any = None
    data: str | None = None
    mimeType: str | None = None
    image_url: Any = None


Content = str | list[Block] | None


class Lines:
    """The JSON objects in a file. A line that is damaged, or has the wrong shape, is counted and passed over."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0  # bytes read so far
        self.damaged = 0

    def objects(self) -> Iterator[dict[str, Any]]:
        for line in self._lines():
            self.size += len(line)
            try:
                value = _parse(line)
            except (ValueError, RecursionError):
                value = None
            if isinstance(value, dict):
                yield value
            elif line.strip():
                self.damaged += 1

    def of_type(self, shape: type[T], kinds: Collection[str]) -> Iterator[T]:
        for value in self.objects():
            if isinstance(kind := value.get("type"), str) and kind in kinds and (line := self.shaped(value, shape)):
                yield line

    def shaped(self, value: object, shape: type[T]) -> T | None:
        try:
            return msgspec.convert(value, shape, strict=False)
        except msgspec.ValidationError:
            self.damaged += 1
            return None

    def _lines(self) -> Iterator[bytes]:
        if self.path.stat().st_size > LARGEST:
            raise Skip("larger than 2 GB")
        if self.path.suffix.lower() != ".zst":
            with open(self.path, "rb") as file:
                yield from file
            return
        try:
            zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
        except ImportError:
            raise Skip("compressed, and this Python has no zstd (install backports.zstd)") from None
        try:
            with zstd.open(self.path) as file:
                yield from _bounded(file)
        except (zstd.ZstdError, EOFError):
            self.damaged += 1


def _bounded(file: IO[bytes]) -> Iterator[bytes]:
    room = LARGEST
    while line := file.readline(room + 1):
        if (room := room - len(line)) < 0:
            raise Skip("larger than 2 GB")
        yield line


def _parse(line: bytes) -> object:
    try:
        return msgspec.json.decode(line)
    except ValueError:  # JavaScript cuts strings inside surrogate pairs, and only the slower parser takes the halves
        lenient = json.loads(line.decode("utf-8-sig", "replace"))
        return json.loads(well_formed(json.dumps(lenient, ensure_ascii=False)))


def ancestry(nodes: Mapping[str, T], leaf: str, parent_of: Callable[[T], str | None]) -> list[T]:
    """The path from the root to `leaf`. Where a parent's line is lost, the line before stands in for it."""
    keys = list(nodes)
    before = dict(zip(keys[1:], keys, strict=False))
    path: dict[str, T] = {}
    key: str | None = leaf
    while key is not None and key not in path:
        path[key] = nodes[key]
        parent = parent_of(nodes[key])
        key = parent if parent is None or parent in nodes else before.get(key)
    return list(reversed(path.values()))


def blocks(content: Content) -> list[Block]:
    return [Block("text", content)] if isinstance(content, str) else content or []


def texts(content: Content) -> list[str]:
    return [block.text for block in blocks(content) if block.text and block.type.endswith("text")]


def text(content: Content) -> str:
    return "\n".join(texts(content))


def images(content: Content) -> list[Image]:
    found = []
    for block in blocks(content):
        kind, data = block.mimeType, block.data
        if isinstance(block.source, dict):
            kind, data = block.source.get("media_type"), block.source.get("data")
        elif isinstance(block.image_url, str):
            kind, _, data = block.image_url.removeprefix("data:").partition(";base64,")
        if kind and kind in _IMAGE_TYPES and data and isinstance(data, str):
            found.append(Image(kind, data))
    return found


def arguments(value: object) -> str:
    """A call's arguments as JSON text."""
    try:
        return msgspec.json.encode(value if isinstance(value, dict) else {}).decode()
    except RecursionError:
        return "{}"
