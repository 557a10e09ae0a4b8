"""Holds on to the lines of a stream that may matter, in bounded memory and with little Python for each line.

The start and the end are held whole. Between them it holds diagnostics with the lines around them, and lines of a
kind that the stream has seldom shown. Which of these the model is sent is decided later.
"""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import compress, count
from operator import not_

from flux.trimming import outlines
from flux.trimming.grading import Kind, grade
from flux.trimming.lines import Line

_LINE_COST = 80  # charged on top of a line's length, so that short lines cannot pile up
_START_ROOM = 700_000
_ROOM = 200_000  # for each other reason to hold a line
_LAST_LINES = 300
_BEFORE, _AFTER = 12, 60
_RARE = 8  # occurrences
_MOST_RARE = 150  # in one block; with more, being rare means nothing there
_MEMORY = 4_000_000  # bytes of keys, in each table of what has been seen

_TELLING = re.compile(rb"[A-Z\2-\5]|\.[:(]|\xe2[\x97-\x9d]")


class Block:
    """Some lines of the stream. `earlier` is the ones just before them, at negative positions."""

    def __init__(self, text: bytes, start: int, earlier: list[bytes]) -> None:
        self.text, self.start, self.earlier = text, start, earlier
        self.lines = text.split(b"\n")

    def __getitem__(self, index: int) -> bytes:
        return self.lines[index] if index >= 0 else self.earlier[index]

    @cached_property
    def _marked(self) -> bytes:
        return outlines.marked(self.text)

    @cached_property
    def shapes(self) -> list[bytes]:
        return outlines.shapes(self._marked)

    @cached_property
    def words(self) -> set[bytes]:
        return outlines.vocabulary(self.text.lower())

    @cached_property
    def outlines(self) -> list[bytes]:
        return outlines.outlines(self._marked, self.words)

    @cached_property
    def tally(self) -> Counter[bytes]:
        return Counter(self.shapes)

    def after(self, index: int) -> range:
        """How far the diagnostic at `index` may reach: over indented lines, and a few others."""
        end, loose = index + 1, 0
        while end < min(index + _AFTER, len(self.lines)) and loose < _BEFORE:
            if self.lines[end][:1] not in b" \t+-E>|#":
                loose += 6 if self._common(end) else 1
            end += 1
        return range(index + 1, end)

    def before(self, index: int) -> range:
        start, earliest = index - 1, max(index - _BEFORE, -len(self.earlier))
        while start > earliest and (start < 0 or not self._common(start)):
            start -= 1
        return range(max(start, earliest), index)

    def _common(self, index: int) -> bool:
        return bool(self.lines[index]) and self.tally[self.shapes[index]] > 4 * _RARE


class Seen:
    """How often each key has occurred. It forgets everything when it grows too large."""

    def __init__(self) -> None:
        self._times: Counter[bytes] = Counter()
        self._size = 0

    def rare(self, tally: Counter[bytes]) -> set[bytes]:
        """Count these in. Returns those that are still rare, unless there are too many to mean anything."""
        if self._size > _MEMORY:
            self._times, self._size = Counter(), 0
        self._size += _size(tally.keys() - self._times.keys())
        self._times.update(tally)
        rare = {key for key in tally if self._times[key] <= _RARE}
        return rare if len(rare) <= _MOST_RARE else set()


class Vocabulary:
    def __init__(self) -> None:
        self._words: set[bytes] = set()
        self._size = 0

    def new(self, words: set[bytes]) -> set[bytes]:
        """Learn these. Returns those not met before, unless there are too many to mean anything."""
        new = words - self._words
        if self._size < _MEMORY:
            self._words |= new
            self._size += _size(new)
        return new if len(new) <= _MOST_RARE else set()


class Sieve:
    def __init__(self) -> None:
        self.uncounted = 0  # diagnostics that were neither held nor like one that was
        self._held: dict[int, bytes] = {}
        self._used: Counter[Hashable] = Counter()
        self._recent: list[bytes] = []
        self._total = 0
        self._open = False  # whether a diagnostic may run on from the last block
        self._kinds: dict[bytes, Kind] = {}  # by outline
        self._first_of_shape: dict[bytes, int] = {}
        self._first_of_outline: dict[bytes, int] = {}
        self._unheld: Counter[int | None] = Counter()  # by the number of the line that stands for them
        self._quiet: set[bytes] = set()  # shapes that are common and harmless
        self._shapes, self._outlines = Seen(), Seen()
        self._words, self._complaints = Vocabulary(), Vocabulary()

    def add(self, text: bytes) -> None:
        block = Block(text, self._total + 1, self._recent)
        self._hold(block, range(len(block.lines)), "start")
        if self._has_room("start"):
            self._open = True
        else:
            self._sift(block)
        self._total += len(block.lines)
        self._recent = (self._recent + block.lines[-_LAST_LINES:])[-_LAST_LINES:]

    def lines(self) -> list[Line]:
        """What is held, once the stream has ended."""
        for number, text in enumerate(self._recent, self._total - len(self._recent) + 1):
            self._held.setdefault(number, text)
        numbers = sorted(self._held)
        texts = [self._held[number] for number in numbers]
        shapes = outlines.shapes(outlines.marked(b"\n".join(texts)))
        kinds = {shape: grade(text) for shape, text in dict(zip(shapes, texts, strict=True)).items()}
        return [
            Line(number, text, shape, kinds[shape], self._unheld[number])
            for number, text, shape in zip(numbers, texts, shapes, strict=True)
        ]

    def _sift(self, block: Block) -> None:
        if self._open:
            self._hold(block, block.after(-1), "context")
        self._open = False
        if self._quiet.issuperset(block.shapes):
            return
        tally = Counter(block.outlines)
        found = self._diagnostics(block, tally)
        self._hold(block, _positions(block.outlines, self._outlines.rare(tally)), "rare outline")
        if 4 * len(distinct := set(block.shapes)) < len(block.lines):
            self._hold(block, _positions(block.shapes, self._shapes.rare(block.tally)), "rare shape")
            if len(self._quiet) < 2000:
                distinct -= set(compress(block.shapes, map(found.__contains__, block.outlines)))
                self._quiet |= {shape for shape in distinct if block.tally[shape] > _RARE and len(shape) < 500}
        else:
            self._hold(block, _holding(block, self._words.new(block.words)), "new word")
        for kind in (Kind.ERROR, Kind.WARNING, Kind.PLACE, Kind.NOTABLE):
            if of_kind := {outline for outline in found if self._kinds[outline] == kind}:
                self._hold_diagnostics(block, list(_positions(block.outlines, of_kind)), kind)

    def _diagnostics(self, block: Block, tally: Counter[bytes]) -> set[bytes]:
        """The outlines in the block that are of diagnostics. One line of each new outline is graded."""
        if len(self._kinds) > 20_000:
            self._kinds.clear()
        new = tally.keys() - self._kinds.keys()
        if len(new) > _MOST_RARE:
            new = set(filter(_TELLING.search, new))
        if new:
            examples = dict(zip(block.outlines, block.lines, strict=True))
            self._kinds |= {outline: grade(examples[outline]) for outline in new}
        return {outline for outline in tally if self._kinds.get(outline, Kind.PLAIN) >= Kind.NOTABLE}

    def _hold_diagnostics(self, block: Block, positions: list[int], kind: Kind) -> None:
        """New outlines, new shapes and repeats draw on separate room, so a flood cannot crowd out what is new."""
        shapes = list(map(block.shapes.__getitem__, positions))
        known = list(map(self._first_of_shape.__contains__, shapes))
        fresh = list(compress(positions, map(not_, known)))
        if not self._has_room((kind, "shape")):
            fresh = self._new_in_flood(block, fresh)
        repeats = compress(positions, known) if self._has_room((kind, "repeat")) else ()
        for index in sorted([*fresh, *repeats]):
            shape, outline = block.shapes[index], block.outlines[index]
            novelty = "repeat" if shape in self._first_of_shape else "shape"
            if novelty == "shape" and not self._has_room((kind, novelty)):
                novelty = "outline" if outline not in self._first_of_outline or len(fresh) <= _MOST_RARE else "shape"
            if not self._has_room(reason := (kind, novelty)):
                continue
            self._first_of_shape.setdefault(shape, block.start + index)
            self._first_of_outline.setdefault(outline, block.start + index)
            self._used[reason] += _LINE_COST * (block.start + index in self._held) // 4  # bounds the two tables
            self._hold(block, [index], reason)
            if kind > Kind.NOTABLE and self._has_room(context := (reason, "context")):
                after = block.after(index)
                self._open |= after.stop == len(block.lines)
                self._hold(block, [*after, *block.before(index)], context)
        if kind >= Kind.WARNING:
            self._count_unheld(block, positions)

    def _new_in_flood(self, block: Block, positions: list[int]) -> list[int]:
        """Among endless diagnostics that differ in their names, those with a new outline or a new plain word."""
        lines = list(map(block.lines.__getitem__, positions))
        words = self._complaints.new(set(filter(bytes.isalpha, b" ".join(lines).split())))
        first = dict(zip(map(block.outlines.__getitem__, reversed(positions)), reversed(positions), strict=True))
        found = {first[outline] for outline in first.keys() - self._first_of_outline.keys()}
        if words:
            found.update(compress(positions, map(not_, map(words.isdisjoint, map(bytes.split, lines)))))
        return list(found)

    def _count_unheld(self, block: Block, positions: list[int]) -> None:
        left = list(compress(positions, map(not_, map(self._held.__contains__, map(block.start.__add__, positions)))))
        by_outline = map(self._first_of_outline.get, map(block.outlines.__getitem__, left))
        self._unheld.update(map(self._first_of_shape.get, map(block.shapes.__getitem__, left), by_outline))
        self.uncounted = self._unheld[None]

    def _has_room(self, reason: Hashable) -> bool:
        return self._used[reason] < (_START_ROOM if reason == "start" else _ROOM)

    def _hold(self, block: Block, positions: Iterable[int], reason: Hashable) -> None:
        room = (_START_ROOM if reason == "start" else _ROOM) - self._used[reason]
        spent = 0
        for index in positions:
            if spent >= room:
                break
            if (number := block.start + index) not in self._held:
                line = self._held[number] = block[index]
                spent += len(line) + _LINE_COST
        self._used[reason] += spent


def _size(keys: Collection[bytes]) -> int:
    return sum(map(len, keys)) + _LINE_COST * len(keys)


def _positions(keys: list[bytes], wanted: set[bytes]) -> Iterable[int]:
    return compress(count(), map(wanted.__contains__, keys)) if wanted else ()


def _holding(block: Block, words: set[bytes]) -> Iterator[int]:
    """The first line that each of these words is in."""
    lower = block.text.lower() if words else b""
    for word in words:
        yield lower.count(b"\n", 0, lower.find(word))
