"""Keys that group the lines of a block, made with a few passes over the whole block and no Python for each line."""

import re
from operator import add

from flux.trimming.grading import TELLING_WORDS

_LETTERS = b"abcdefghijklmnopqrstuvwxyz"
_DIGITS = b"0123456789"
_TO_WORDS = bytes(byte if byte in _LETTERS + b"_\n" else 32 for byte in bytes(range(256)).lower())
_BREAK = b"|"
_KEPT = TELLING_WORDS | {_BREAK}
_ZERO = re.compile(rb"0(?<![^ =:\n]0)(?![\w.:])")
_FAULT = re.compile(rb'5(?<=[ =:"]5)(?:\d\d|0)(?![\w.:])')
_REFUSAL = re.compile(rb'4(?<=[ =:"]4)(?:\d\d|0)(?![\w.:])')
_CAPITAL_E = re.compile(rb"E(?:rror|xception|(?<![^\n \[]E)(?=[\d :/\]]))")  # KeyError, and E as a level
_CAPITAL_W = re.compile(rb"W(?:arning|(?<![^\n \[]W)(?=[\d :/\]]))")


def marked(text: bytes) -> bytes:
    """The text with a mark for each number that can change a line's grade: `0 failed`, `status=500`, `"level":50`."""
    text = _ZERO.sub(b"\1", text).replace(b'"level":60', b'"level":50')
    return _REFUSAL.sub(b"\3", _FAULT.sub(b"\2", text))


def shapes(marked_text: bytes) -> list[bytes]:
    """Each line without its numbers and hexadecimal ids."""
    return marked_text.translate(None, _DIGITS + b"abcdef").split(b"\n")


def words(text: bytes) -> list[bytes]:
    """In lower case, with a word of its own for each line break."""
    return text.translate(_TO_WORDS).replace(b"\n", b" %b " % _BREAK).split()


def outlines(marked_text: bytes, its_words: list[bytes]) -> list[bytes]:
    """Of each line, only the words that grading looks for, and then the punctuation."""
    telling = b"".join(filter(_KEPT.__contains__, its_words)).split(_BREAK)
    text = _CAPITAL_W.sub(b"\5", _CAPITAL_E.sub(b"\4", marked_text))
    punctuation = text.translate(None, _LETTERS + _LETTERS.upper() + _DIGITS).split(b"\n")
    return list(map(add, telling, punctuation))
