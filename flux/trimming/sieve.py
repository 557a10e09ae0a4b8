"""Holds on to the lines of a stream that may matter, in bounded memory and with little Python for each line.

The start and the end are held whole. Between them it holds diagnostics with the lines around them, and lines of a
kind that the stream has seldom shown. Which of these the model is sent is decided later.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import compress, count
from operator import not_

from flux.trimming import outlines
from flux.trimming.block import BEFORE, Block
from flux.trimming.grading import Kind, grade
from flux.trimming.lines import Line
from flux.trimming.novelty import MOST_RARE, RARE, UNCOMMON, Seen, Vocabulary

_LINE_COST = 80  # charged on top of a line's length, so that short lines cannot pile up
_START_ROOM = 700_000
_ROOM = 200_000  # for each other reason to hold a line
_LAST_LINES = 300

_TELLING = re.compile(rb"[a-z\2-\5]|\.[:(]|\xe2[\x97-\x9d]")


class Sieve:
    def __init__(self) -> None:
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

    @property
    def uncounted(self) -> int:
        """Diagnostics that were neither held nor like one that was."""
        return self._unheld[None]

    def add(self, text: bytes, *, last: bool = False) -> None:
        block = Block(text, self._total + 1, self._recent)
        self._hold(block, range(len(block.lines)), "start")
        if last:
            self._held.update(list(enumerate(block.lines, block.start))[-_LAST_LINES:])
        if self._has_room("start"):
            self._open = True
        else:
            self._sift(block)
        self._total += len(block.lines)
        self._recent = (self._recent + block.lines[-BEFORE:])[-BEFORE:]

    def finish(self, text: bytes) -> list[Line]:
        """Take the last block, and return all that is held."""
        self.add(text, last=True)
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
        found = self._diagnostics(block)
        self._hold_rare(block, block.outlines, self._outlines.count(block.outline_tally), "outline")
        if 4 * len(block.shape_tally) < len(block.lines):
            self._hold_rare(block, block.shapes, self._shapes.count(block.shape_tally), "shape")
            if len(self._quiet) < 2000:
                distinct = block.shape_tally.keys() - set(
                    compress(block.shapes, map(found.__contains__, block.outlines))
                )
                self._quiet |= {shape for shape in distinct if block.shape_tally[shape] > UNCOMMON and len(shape) < 500}
        else:
            words = self._words.new(block.words)
            self._hold(block, _first_to_say(words, map(outlines.words, block.lines)), "new word")
        for kind in (Kind.ERROR, Kind.WARNING, Kind.PLACE, Kind.NOTABLE):
            if of_kind := {outline for outline in found if self._kinds[outline] == kind}:
                self._hold_diagnostics(block, list(_positions(block.outlines, of_kind)), kind)

    def _hold_rare(self, block: Block, keys: list[bytes], times: dict[bytes, int], view: str) -> None:
        for most in (RARE, UNCOMMON):
            if self._has_room((view, most)):
                rare = {key for key in times if times[key] <= most}
                self._hold(block, _positions(keys, rare) if len(rare) <= MOST_RARE else (), (view, most))

    def _diagnostics(self, block: Block) -> set[bytes]:
        """The outlines in the block that are of diagnostics. One line of each new outline is graded."""
        if len(self._kinds) > 20_000:
            self._kinds.clear()
        new = block.outline_tally.keys() - self._kinds.keys()
        if len(new) > MOST_RARE:
            new = set(filter(_TELLING.search, new))
        if new:
            examples = dict(zip(block.outlines, block.lines, strict=True))
            self._kinds |= {outline: grade(examples[outline]) for outline in new}
        return {outline for outline in block.outline_tally if self._kinds.get(outline, Kind.PLAIN) >= Kind.NOTABLE}

    def _hold_diagnostics(self, block: Block, positions: list[int], kind: Kind) -> None:
        """New shapes and repeats draw on separate room, so that a flood of one message cannot crowd out the next."""
        if self._has_room((kind, "new")):
            shapes = _first_of_each(block.shapes, positions)
            self._admit(
                block, sorted(map(shapes.__getitem__, shapes.keys() - self._first_of_shape.keys())), kind, "new"
            )
        if not self._has_room((kind, "new")):
            self._admit(block, self._new_in_flood(block, positions), kind, "late")
        if self._has_room((kind, "repeat")):
            known = map(self._first_of_shape.__contains__, map(block.shapes.__getitem__, positions))
            self._admit(block, compress(positions, known), kind, "repeat")
        if kind >= Kind.WARNING:
            self._count_unheld(block, positions)

    def _admit(self, block: Block, positions: Iterable[int], kind: Kind, novelty: str) -> None:
        for index in positions:
            if not self._has_room((kind, novelty)):
                break
            self._first_of_shape.setdefault(block.shapes[index], block.start + index)
            self._first_of_outline.setdefault(block.outlines[index], block.start + index)
            self._hold(block, [index], (kind, novelty))
            if kind > Kind.NOTABLE and self._has_room(context := (kind, novelty, "context")):
                after = block.after(index)
                self._open |= after.stop == len(block.lines)
                self._hold(block, [*after, *block.before(index)], context)

    def _new_in_flood(self, block: Block, positions: list[int]) -> list[int]:
        """Among endless diagnostics that differ in their names, those with a new outline or a new plain word."""
        first = _first_of_each(block.outlines, positions)
        lines = list(map(block.lines.__getitem__, positions))
        words = self._complaints.new(list(filter(bytes.isalpha, b" ".join(lines).split())))
        return [
            *map(first.__getitem__, first.keys() - self._first_of_outline.keys()),
            *map(positions.__getitem__, _first_to_say(words, map(bytes.split, lines))),
        ]

    def _count_unheld(self, block: Block, positions: list[int]) -> None:
        left = list(compress(positions, map(not_, map(self._held.__contains__, map(block.start.__add__, positions)))))
        by_outline = map(self._first_of_outline.get, map(block.outlines.__getitem__, left))
        self._unheld.update(map(self._first_of_shape.get, map(block.shapes.__getitem__, left), by_outline))

    def _has_room(self, reason: Hashable) -> bool:
        return self._room(reason) > 0

    def _room(self, reason: Hashable) -> int:
        return (_START_ROOM if reason == "start" else _ROOM) - self._used[reason]

    def _hold(self, block: Block, positions: Iterable[int], reason: Hashable) -> None:
        room, spent = self._room(reason), 0
        for index in positions:
            if spent >= room:
                break
            if (number := block.start + index) not in self._held:
                line = self._held[number] = block[index]
                spent += len(line) + _LINE_COST
        self._used[reason] += spent


def _positions(keys: list[bytes], wanted: set[bytes]) -> Iterable[int]:
    return compress(count(), map(wanted.__contains__, keys)) if wanted else ()


def _first_of_each(keys: list[bytes], positions: list[int]) -> dict[bytes, int]:
    return dict(zip(map(keys.__getitem__, reversed(positions)), reversed(positions), strict=True))


def _first_to_say(words: set[bytes], lines: Iterable[list[bytes]]) -> Iterator[int]:
    """For each of these words, the position of the first line that holds it."""
    for index, line in enumerate(lines):
        if not words:
            break
        if not words.isdisjoint(line):
            words = words.difference(line)
            yield index
