"""Telling text from bytes that would reach the model as garbage."""

import re

_HIDDEN = b"\0"  # stands for a line of binary data
_NOTICE = b"[binary]"

_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32), 127])
_READABLE = bytes(set(range(128)) - set(_CONTROLS))


def garbled(data: bytes) -> bool:
    """Whether more than a fifth is control bytes or not UTF-8. Latin-1 prose and `find -print0` stay below that."""
    odd = data.translate(None, _READABLE)
    if len(odd) * 5 <= len(data):
        return False
    controls = len(odd) - len(odd.translate(None, _CONTROLS))
    invalid = len(data) - len(data.decode(errors="ignore").encode())
    return (controls + invalid) * 5 > len(data)


def legible(data: bytes) -> str:
    """The text, with a notice in place of any line that is binary."""
    if not data.translate(None, _READABLE):
        return data.decode()
    lines = (_NOTICE if len(line) > 3 and garbled(line) else line for line in data.split(b"\n"))
    return b"\n".join(lines).decode(errors="replace")


def salvaged(line: bytes) -> bytes:
    """A line from a stretch of binary data: itself if it is text, else any error message within it."""
    if len(line.translate(None, _CONTROLS)) == len(line) and len(line.decode(errors="ignore").encode()) == len(line):
        return line
    if b"rror: " not in line and b"RROR" not in line:
        return _HIDDEN
    return b" ".join(run for run in re.findall(rb"[ -~]{12,}", line) if b"rror" in run.lower()) or _HIDDEN
