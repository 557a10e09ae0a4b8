"""Making text from users, models and tools safe to show, and short enough to read."""

import re
import time
from collections.abc import Iterable

_SEQUENCE = r"(?<=\x1b)(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]+[0-~])"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Drop terminal sequences and control characters. No piece of a split sequence survives as one."""
    return text if text.isprintable() else re.sub(f"{_CONTROL}(?:{_SEQUENCE})?", "", text)


def revealed(text: str) -> str:
    """Spell out every invisible character, for text that the user is asked to approve."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def well_formed(text: str) -> str:
    """Join surrogate pairs and replace lone halves, which no UTF-8 file or request can carry."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def one_line(text: str, limit: int = 80) -> str:
    line = " ".join(printable(text[: limit * 20]).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def ends(text: str, limit: int, gap: str = "") -> str:
    """The start and the end of a text that is longer than `limit`. `gap` says where the rest is."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out{gap}]\n{text[len(text) - half :]}"


def last_lines(text: str, number: int) -> list[str]:
    """The end of some output as a terminal would have shown it."""
    shown = (printable(line.rstrip("\r").rpartition("\r")[2]).rstrip() for line in text[-8000:].split("\n"))
    return [line for line in shown if line][-number:]


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def tokens(number: int) -> str:
    """850, 8.5k, 85k, 1.05M."""
    if number >= 999_500:
        return f"{number / 1e6:.3g}M"
    if number >= 1000:
        return f"{number / 1000:.0f}k" if number >= 9950 else f"{number / 1000:.2g}k"
    return str(number)


def size(number: int) -> str:
    if number >= 1e6:
        return f"{number / 1e6:,.1f} MB"
    return f"{number / 1e3:.1f} KB" if number >= 1000 else f"{number} B"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def age(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit} ago"
    return "just now"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, with a leading space, or nothing."""
    import difflib

    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(word.lower(), list(choices), 1))
