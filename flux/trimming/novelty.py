"""Remembering, in bounded memory, what a stream has already shown."""

from collections import Counter
from collections.abc import Collection
from itertools import filterfalse

RARE, UNCOMMON = 8, 60  # occurrences
MOST_RARE = 150  # in one block; with more, being rare means nothing there
_MEMORY = 4_000_000  # bytes, for each table


class Seen:
    """How often each key has occurred. It forgets everything when it grows too large."""

    def __init__(self) -> None:
        self._times: Counter[bytes] = Counter()
        self._size = 0

    def count(self, tally: Counter[bytes]) -> dict[bytes, int]:
        """Count these in. Returns the totals of those that are still uncommon."""
        if self._size > _MEMORY:
            self._times, self._size = Counter(), 0
        self._size += _size(tally.keys() - self._times.keys())
        self._times.update(tally)
        return {key: times for key in tally if (times := self._times[key]) <= UNCOMMON}


class Vocabulary:
    def __init__(self) -> None:
        self._words: set[bytes] = set()
        self._size = 0

    def new(self, words: list[bytes]) -> set[bytes]:
        """Learn these. Returns those not met before, unless there are too many to mean anything."""
        if self._size > _MEMORY // 2 and len(set(words[: 40 * MOST_RARE]) - self._words) > MOST_RARE:
            return set()
        new = set(filterfalse(self._words.__contains__, words))
        if self._size < _MEMORY:
            self._words |= new
            self._size += _size(new)
        return new if len(new) <= MOST_RARE else set()


def _size(keys: Collection[bytes]) -> int:
    return sum(map(len, keys)) + 80 * len(keys)
