"""Reading a file for the model: a page of text, an image, or the name of something else."""

import base64
import hashlib
import itertools
import os
from pathlib import Path
from typing import BinaryIO

from flux.errors import ToolError
from flux.masking import StreamMasker
from flux.messages import Image
from flux.text import count, did_you_mean, size

PAGE_LINES = 2000
MAX_IMAGE_BYTES = 3_750_000  # five megabytes in base64, the most that Anthropic takes
MAX_EDITABLE_BYTES = 50_000_000

_IMAGE_TYPES = {b"\x89PNG\r\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


def require_file(path: Path, name: str) -> None:
    if path.is_dir():
        raise ToolError(f"{name} is a directory. glob lists what is in it.")
    if not path.exists():
        hint = did_you_mean(path.name, os.listdir(path.parent)[:5000] if path.parent.is_dir() else [])
        raise ToolError(f"{name} does not exist.{hint}")
    if not path.is_file():
        raise ToolError(f"{name} is not a regular file.")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """Nothing for a file that is too large for the tools to change."""
    return digest(path.read_bytes()) if path.stat().st_size <= MAX_EDITABLE_BYTES else ""


def contents(path: Path, name: str, budget: int, offset: int = 1, limit: int = PAGE_LINES) -> str | Image:
    require_file(path, name)
    length = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(8000)
        kind = next((kind for magic, kind in _IMAGE_TYPES.items() if start.startswith(magic)), "")
        kind = "webp" if start[:4] + start[8:12] == b"RIFFWEBP" else kind
        if kind and length > MAX_IMAGE_BYTES:
            raise ToolError(f"{name} is an image of {size(length)}; the limit is {size(MAX_IMAGE_BYTES)}. Shrink it.")
        if kind:
            return Image(f"image/{kind}", base64.b64encode(start + file.read()).decode())
        if b"\0" in start:
            return f"[{name} is a binary file of {size(length)}]"
        file.seek(3 if start.startswith(b"\xef\xbb\xbf") else 0)
        return _page(file, offset, limit, budget) if length else f"[{name} is empty]"


def _page(file: BinaryIO, offset: int, limit: int, budget: int) -> str:
    skipped = sum(1 for _ in itertools.takewhile(bool, (_line(file, budget) for _ in range(offset - 1))))
    lines: list[bytes] = []
    room = budget
    while len(lines) < limit:
        position = file.tell()
        line = _line(file, budget)
        if not line or (lines and len(line) > room):
            file.seek(position)
            break
        lines.append(line)
        room -= len(line)
    if not lines and skipped:
        raise ToolError(f"offset {offset} is past the end: the file has {count(skipped, 'line')}.")
    text = b"".join(lines).decode(errors="replace").replace("\r\n", "\n")
    last = skipped + len(lines)
    total = last + _count_lines(file)
    if (skipped, last) == (0, total):
        return text
    more = f"; offset={last + 1} goes on" if last < total else ""
    return f"{text.removesuffix(chr(10))}\n[lines {offset}-{last} of {total}{more}]"


def _line(file: BinaryIO, most: int) -> bytes:
    """The next line, cut to `most` bytes without ever holding more."""
    line = piece = file.readline(most)
    dropped = 0
    while piece and not piece.endswith(b"\n"):
        piece = file.readline(1 << 16)
        dropped += len(piece)
    if not dropped:
        return line
    line = StreamMasker().feed(line)  # the cut may have fallen inside a key
    return line + f"… [{dropped:,} more bytes in this line; use bash to see them]\n".encode()


def _count_lines(file: BinaryIO) -> int:
    total, last = 0, b"\n"
    while chunk := file.read(1 << 20):
        total, last = total + chunk.count(b"\n"), chunk[-1:]
    return total + (last != b"\n")
