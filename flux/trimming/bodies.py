"""The lines that a failure prints as its evidence. They can look like anything, noise included."""

import re
from collections.abc import Iterator
from itertools import pairwise

from flux.trimming.grading import CAPTURED, LABEL, Kind
from flux.trimming.lines import Line

_SHORT = 50
_LONGEST_VALUE = 1000
_NEXT_SECTION = re.compile(rb"=== [A-Z]|--- [A-Z]{4}|FAIL\b|\[ RUN |[-=_]{3,} .+ [-=_]{3,}\s*$|={20}|failures:")


def values(lines: list[Line]) -> Iterator[Line]:
    """What stands under a bare `Got:` or `want:`."""
    for index, line in enumerate(lines):
        if line.kind >= Kind.PLACE and LABEL.search(line.text, max(0, len(line.text) - 40)):
            yield from _under(lines, index, _LONGEST_VALUE)


def details(lines: list[Line]) -> Iterator[Line]:
    """A test's captured output where it is short, and the start of what is indented under a diagnostic."""
    for index, (line, following) in enumerate(pairwise(lines)):
        if CAPTURED.match(line.text):
            if len(section := list(_under(lines, index, _SHORT + 1))) <= _SHORT:
                yield from section
        elif line.kind >= Kind.WARNING and following.indent > line.indent:
            announced = line.text.rstrip().endswith(b":")
            yield from (part for part in _under(lines, index, _SHORT) if announced or part.kind >= Kind.PLAIN)


def _under(lines: list[Line], index: int, most: int) -> Iterator[Line]:
    """A block ends with its indentation or, if it has none, where the runner speaks again."""
    head = lines[index]
    depth = None
    for at in range(index + 1, min(index + 1 + most, len(lines))):
        line = lines[at]
        if line.number - head.number != at - index or _NEXT_SECTION.match(line.text) or LABEL.match(line.text):
            return
        if line.kind != Kind.BLANK:
            if depth is None:
                depth = head.indent + (line.indent > head.indent and not CAPTURED.match(head.text))
            if line.indent < depth:
                return
        yield line
