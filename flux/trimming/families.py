"""Finding lines that are nearly the same, and the odd ones out among them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from flux.trimming.grading import STAMP
from flux.trimming.lines import Line

_SEPARATORS = bytes.maketrans(b"=,:;\"'()[]{}|", b" " * 13)
_MEASURE = re.compile(rb"\d[\d.]*(?:%|[a-zA-Z]{1,3})$|\d+\.\d")
_SMALLEST = 4


def families(lines: list[Line]) -> Iterator[list[Line]]:
    """Groups of lines that fill in one template. A line that says something its group does not is in none."""
    groups: defaultdict[tuple[object, ...], list[tuple[Line, list[bytes]]]] = defaultdict(list)
    text = STAMP.sub(b"0", b"\n".join(line.text for line in lines)).translate(_SEPARATORS)
    for line, spaced in zip(lines, text.split(b"\n"), strict=False):
        fields = spaced.split()
        groups[line.kind, len(fields), next(filter(bytes.isalpha, fields[:3]), None)].append((line, fields))
    for group in groups.values():
        if len(group) >= _SMALLEST:
            odd = _odd_rows([fields for _, fields in group])
            yield [line for index, (line, _) in enumerate(group) if index not in odd]


def _odd_rows(rows: list[list[bytes]]) -> set[int]:
    odd: set[int] = set()
    own_words: Counter[int] = Counter()
    for column in zip(*rows, strict=True):
        counts = Counter(column)
        if len(counts) == 1:
            continue
        rare = {value for value, times in counts.items() if times <= max(2, len(rows) // 50)}
        if sum(map(counts.__getitem__, rare)) <= min(40, max(1, len(rows) // 15)):
            # A column that hardly varies: a status, a state, a count that is nearly always zero.
            rare = {value for value in rare if not _MEASURE.match(value)}
            odd.update(index for index, value in enumerate(column) if value in rare)
        elif words := {value for value in rare if value.isalpha() and counts[value] < _SMALLEST}:
            own_words.update(index for index, value in enumerate(column) if value in words)
        if len(counts) <= 6 and len(rows) > 40:
            odd.update(column.index(value) for value in counts if not _MEASURE.match(value))
    return odd.union(index for index, words in own_words.items() if words > 1)
