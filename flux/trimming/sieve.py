"""Holds on to the lines of a stream that may matter, in bounded memory and with little Python for each line.

The start and the end are held whole. Between them it holds diagnostics with the lines around them, and lines of a
kind that the stream has seldom shown. Which of these the model is sent is decided later.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress, count
from operator import not_

from flux.trimming import grading
from flux.trimming.grading import Kind, grade, shapes
from flux.trimming.lines import Line

_LINE_COST = 80  # charged on top of a line's length, so that short lines cannot pile up
_START_ROOM = 1_000_000
_ROOM = 400_000  # for each reason to hold a line
_LAST_LINES = 300
_BEFORE, _AFTER = 12, 60
_RARE = 8  # occurrences
_MOST_RARE = 150  # in one block; with more, being rare means nothing there
_MOST_KEYS = 100_000

_LETTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
_TO_WORDS = bytes(byte if byte in _LETTERS + b"_\n" else 32 for byte in range(256)).lower()
_CLUE = re.compile(
    rb"\.[A-Za-z][\w+]{0,9}+(?::\[?\d|\(\d|\"?,? (?:on )?line \d)|Error|Exception|Warning|Sanitizer|No such|Caused by"
    rb"|\xe2(?:\x9c[\x95-\x98]|\x9d\x8c|\x97\x8f|\x9a\xa0)|\xc3\x97|\n(?:E[ :\d]|___|[A-Z]{1,5}\d{3})"
    rb"|5(?<=[ =:\"]5)\d\d\b(?![.:])|\"level\": ?[456]0"
)


class _Tally:
    """Finds the keys that have seldom occurred."""

    def __init__(self) -> None:
        self._seen: Counter[int] = Counter()

    def rare(self, keys: Iterable[Hashable]) -> list[int] | None:
        """The positions of the rare keys, or None if there are too many to mean anything."""
        if len(self._seen) > _MOST_KEYS:
            self._seen.clear()
        hashes = list(map(hash, keys))
        self._seen.update(hashes)
        found = list(compress(count(), map(_RARE.__ge__, map(self._seen.__getitem__, hashes))))
        return found if len(found) <= _MOST_RARE else None


class Sieve:
    def __init__(self) -> None:
        self.overflowed = False  # whether some diagnostics were neither held nor counted
        self._held: dict[int, bytes] = {}
        self._recent: list[bytes] = []
        self._total = 0
        self._open = False  # whether a diagnostic ran up to the end of the last block
        self._start_room = _START_ROOM
        self._room: dict[object, int] = {}
        self._kinds: dict[bytes, Kind] = {}  # of the shapes that are diagnostics
        self._first: dict[bytes, int] = {}
        self._unheld: Counter[bytes] = Counter()
        self._quiet: set[bytes] = set()  # shapes that are common and harmless
        self._shapes, self._skeletons = _Tally(), _Tally()
        self._vocabulary: set[bytes] = set()

    def add(self, block: bytes) -> None:
        lines = block.split(b"\n")
        whole = 0
        while whole < len(lines) and self._start_room > 0:
            self._start_room -= len(lines[whole]) + _LINE_COST
            self._held[self._total + whole + 1] = lines[whole]
            whole += 1
        if whole < len(lines):
            self._sift(lines, shapes(block))
        else:
            self._open = True
        self._total += len(lines)
        self._recent = (self._recent + lines[-_LAST_LINES:])[-_LAST_LINES:]

    def lines(self) -> list[Line]:
        self._held.update(enumerate(self._recent, self._total - len(self._recent) + 1))
        numbers = sorted(self._held)
        texts = [self._held[number] for number in numbers]
        forms = shapes(b"\n".join(texts))
        kinds = {shape: grade(text) for shape, text in dict(zip(forms, texts, strict=True)).items()}
        unheld = {self._first[shape]: self._unheld[shape] for shape in self._first}
        return [
            Line(number, text, shape, kinds[shape], unheld.get(number, 0))
            for number, text, shape in zip(numbers, texts, forms, strict=True)
        ]

    def _sift(self, lines: list[bytes], forms: list[bytes]) -> None:
        if self._quiet.issuperset(forms):
            self._open = False
            return
        tally = Counter(forms)
        common = (
            {shape for shape, times in tally.most_common(500) if times > 4 * _RARE}
            if len(tally) < len(forms) * 0.9
            else set()
        )
        window = _Window(self._recent[-_BEFORE:], lines, forms, common)
        if self._open:
            self._hold(lines, window.after(-1), "context")
        self._open = False

        where = dict(zip(forms, count(), strict=False))
        samples = list(map(lines.__getitem__, where.values()))
        text = b"\n".join(samples)
        words = list(map(bytes.split, text.translate(_TO_WORDS).split(b"\n")))
        found = self._diagnostics(list(where), samples, text, words)
        self._hold_diagnostics(window, found, tally)

        rare = self._shapes.rare(forms)
        if rare is None:
            positions = list(where.values())
            rare = [positions[index] for index in self._unusual(text, words)]
        self._hold(lines, rare, "rare")
        if len(self._quiet) < 2000:
            self._quiet |= {shape for shape in common - found if len(shape) < 500}

    def _diagnostics(
        self, forms: list[bytes], samples: list[bytes], text: bytes, words: list[list[bytes]]
    ) -> set[bytes]:
        """The shapes among `forms` that are diagnostics. Only lines with a telling word or mark are graded."""
        wanted = [kind for kind in (Kind.ERROR, Kind.WARNING, Kind.NOTABLE) if self._has_room(kind)]
        if wanted:
            telling = grading.SUSPECT_WORDS if Kind.NOTABLE in wanted else grading.ERROR_WORDS | grading.WARNING_WORDS
            suspects = set(compress(count(), map(not_, map(telling.isdisjoint, words))))
            suspects.update(_lines_matching(_CLUE, text))
            for index in suspects:
                shape = forms[index]
                if shape not in self._kinds and shape not in self._quiet and not grading.passing(samples[index]):
                    kind = grade(samples[index])
                    if kind >= Kind.NOTABLE and self._has_room(kind):
                        self._kinds[shape] = kind
        self.overflowed |= not (self._has_room(Kind.ERROR) and self._has_room(Kind.WARNING))
        return self._kinds.keys() & forms

    def _hold_diagnostics(self, window: "_Window", found: set[bytes], tally: Counter[bytes]) -> None:
        """The first of each shape and its repeats draw on separate room, so a flood cannot crowd out what is new."""
        spent = {shape for shape in found if shape in self._first and not self._has_room((self._kinds[shape], "again"))}
        self._unheld.update({shape: tally[shape] for shape in spent})
        if not (found := found - spent):
            return
        for index in compress(count(), map(found.__contains__, window.forms)):
            shape, number = window.forms[index], self._total + index + 1
            kind = self._kinds[shape]
            reason = (kind, "again") if shape in self._first else kind
            if self._has_room(reason) or reason == kind:
                self._first.setdefault(shape, number)
                self._hold(window.lines, [index], reason, always=True)
                if kind > Kind.NOTABLE and self._has_room((reason, "context")):
                    around = window.after(index)
                    self._open |= index + len(around) + 1 == len(window.lines)
                    self._hold(window.lines, around, (reason, "context"))
                    self._hold(
                        window.lines + window.earlier if index < _BEFORE else window.lines,
                        window.before(index),
                        (reason, "context"),
                    )
            elif number not in self._held:
                self._unheld[shape] += 1

    def _unusual(self, text: bytes, words: list[list[bytes]]) -> Iterable[int]:
        """Where nearly every line has a shape of its own: the lines with rare punctuation, or with new words."""
        found = self._skeletons.rare(text.translate(None, _LETTERS + b"0123456789 _-").split(b"\n")) or []
        new = set().union(*words) - self._vocabulary
        if len(self._vocabulary) < _MOST_KEYS and sum(map(len, new)) < 20 * len(new):
            self._vocabulary |= new
        if 0 < len(new) <= _MOST_RARE:
            found += compress(count(), map(not_, map(new.isdisjoint, words)))
        return found

    def _has_room(self, reason: object) -> bool:
        return self._room.get(reason, _ROOM) > 0

    def _hold(self, lines: Sequence[bytes], positions: Iterable[int], reason: object, *, always: bool = False) -> None:
        for index in positions:
            if (number := self._total + index + 1) not in self._held and (always or self._has_room(reason)):
                self._held[number] = lines[index]
                self._room[reason] = self._room.get(reason, _ROOM) - len(lines[index]) - _LINE_COST


class _Window:
    """One block, for finding how far a diagnostic reaches."""

    def __init__(self, earlier: list[bytes], lines: list[bytes], forms: list[bytes], common: set[bytes]) -> None:
        self.earlier, self.lines, self.forms, self._common = earlier, lines, forms, common

    def after(self, index: int) -> range:
        end, loose = index + 1, 0
        while end < min(index + _AFTER, len(self.lines)) and loose < _BEFORE:
            if self.lines[end][:1] not in b" \t+-E>|#":
                loose += 4 if self.forms[end] in self._common else 1
            end += 1
        return range(index + 1, end)

    def before(self, index: int) -> range:
        start = index - 1
        while start > max(index - _BEFORE, -len(self.earlier)) and (
            start < 0 or self.forms[start] not in self._common or not self.lines[start]
        ):
            start -= 1
        return range(max(start, -len(self.earlier)), index)


def _lines_matching(pattern: re.Pattern[bytes], text: bytes) -> Iterable[int]:
    text, line, at = b"\n" + text, -1, 0
    for match in pattern.finditer(text):
        line += text.count(b"\n", at, match.end())
        at = match.end()
        yield line
