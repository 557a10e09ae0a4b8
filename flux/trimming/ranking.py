"""Chooses what to show when the lines worth keeping are more than fit."""

import re
from collections import Counter, defaultdict

from flux.trimming.grading import CHANGE, LOCATION, STAMP, Kind
from flux.trimming.lines import Line
from flux.trimming.noise import REACH

MARKER = 24  # about what a gap's marker takes
_EXAMPLES = 6  # of a message that floods the output

_PLACE = re.compile(rb"(?<!\S)\S*\.\w+(?::\d+|\(\d+[,\d]*\))[:\d]*")
_NUMBER = re.compile(rb"(?<![A-Za-z\d])(?:0x)?[a-f]*+\d[\da-f]*+")
_NAME = re.compile(rb"'[^']*'|\"[^\"]*\"(?!:)|`[^`]*`|\xe2\x80\x98.{0,300}?\xe2\x80\x99|(?<!\S)\S*[_/.\d]\w\S*")

Rank = tuple[int, int]
_SUMMARY, _FIRST_STORIES, _NEW_ERROR, _NEW_WARNING, _ODD, _ERROR, _WARNING, _CONTEXT, _REST, _FLOOD = range(10)


def message(line: Line) -> bytes:
    """What a diagnostic says, wherever and whenever it says it."""
    return _NUMBER.sub(b"", _PLACE.sub(b"", STAMP.sub(b"", line.text))).strip()


def fit(kept: list[Line], ranks: dict[int, Rank], room: int) -> None:
    """Drop the least useful lines, until the rest and their markers take about `room`."""
    shown: set[int] = set()
    for line in sorted(kept, key=lambda line: ranks[line.number]):
        neighbours = (line.number - 1 in shown) + (line.number + 1 in shown)
        cost = len(line.text) + 1 + MARKER * (1 - neighbours)
        if cost <= room and ranks[line.number][0] != _FLOOD:
            room -= cost
            shown.add(line.number)
        else:
            line.dropped = ""
            if ranks[line.number][0] != _FLOOD and cost < 500:
                room = min(room, 0)  # what is left would go to scraps


def rank(lines: list[Line], messages: dict[int, bytes], room: int) -> dict[int, Rank]:
    """An order of usefulness for the lines, by number. Lower comes first."""
    floods = _floods(lines, messages, room)
    skeletons = Counter(map(_skeleton, lines))
    ranks: dict[int, Rank] = {}
    for index, line in enumerate(lines):
        odd = line.kind != Kind.BLANK and skeletons[_skeleton(line)] <= 2 and len(skeletons) < len(lines) // 4
        from_edge = min(index, len(lines) - 1 - index)
        ranks[line.number] = (_ODD, from_edge) if odd else (_REST, 0 if line.kind == Kind.NOTABLE else from_edge + 1)

    said: Counter[bytes] = Counter()
    templates: Counter[bytes] = Counter()
    places: defaultdict[bytes, set[bytes]] = defaultdict(set)
    wordings: defaultdict[bytes, set[bytes]] = defaultdict(set)
    stories = 0
    for index, line in enumerate(lines):
        if (saying := messages.get(line.number)) is None:
            continue
        said[saying] += 1
        error = line.kind == Kind.ERROR
        untimed = STAMP.sub(b"", line.text)
        place, wording = b"".join(_PLACE.findall(untimed)), _PLACE.sub(b"", untimed)
        varies = _is_example(place, places[saying]) | _is_example(wording, wordings[saying])
        if said[saying] == 1:
            template = _NAME.sub(b"", saying)
            templates[template] += 1
            order = (_NEW_ERROR if error or templates[template] == 1 else _NEW_WARNING, templates[template] - error)
        elif saying in floods and not varies:
            order = (_FLOOD, 0)
        else:
            order = (_ERROR if error else _WARNING, 0 if varies else said[saying])
        stories += error and said[saying] == 1
        ranks[line.number] = order
        _rank_surroundings(lines, index, ranks, in_full=error and said[saying] == 1 and stories <= 5)
    for line in lines[:2] + lines[-6:]:
        if len(line.text) < room // 20:
            ranks[line.number] = (_SUMMARY, 0)
    return ranks


def _floods(lines: list[Line], messages: dict[int, bytes], room: int) -> set[bytes]:
    """The most repeated messages, as many as must be cut down to a count for the other diagnostics to fit."""
    sizes: Counter[bytes] = Counter()
    times: Counter[bytes] = Counter()
    for line in lines:
        if (saying := messages.get(line.number)) is not None:
            sizes[saying] += (len(line.text) + 1) * (1 + line.unheld)
            times[saying] += 1 + line.unheld
    floods, total = set(), sizes.total()
    for saying, size in sizes.most_common():
        if total > room and times[saying] > _EXAMPLES:
            floods.add(saying)
            total -= size
    return floods


def _is_example(variant: bytes, examples: set[bytes]) -> bool:
    if new := variant not in examples and len(examples) < _EXAMPLES:
        examples.add(variant)
    return new


def _rank_surroundings(lines: list[Line], index: int, ranks: dict[int, Rank], *, in_full: bool) -> None:
    """A diagnostic's place and values go with it. The rest of what is around it comes after every diagnostic."""
    head = lines[index]
    order = ranks[head.number]
    for step, reach in ((1, 5 * REACH), (-1, REACH)):
        essentials = 6 if step == 1 else 1
        for distance in range(1, reach):
            at = index + step * distance
            if not 0 <= at < len(lines) or lines[at].kind >= Kind.WARNING:
                break
            line = lines[at]
            if abs(line.number - head.number) > reach:
                break
            title = step == -1 and distance == 1 and line.text and line.indent < head.indent
            place = line.kind == Kind.PLACE and (step == 1 or not LOCATION.search(head.text))
            if essentials and (title or place or (step == 1 and head.kind == Kind.ERROR and CHANGE.match(line.text))):
                essentials -= 1
                new = order
            elif in_full and distance <= REACH and len(line.text) < 300:
                new = (_FIRST_STORIES, 0)
            elif order[0] == _FLOOD:
                new = order
            else:
                new = (_CONTEXT, 0 if place or CHANGE.match(line.text) else distance)
            old = ranks[line.number]
            if new[0] != _FLOOD:
                ranks[line.number] = min(old, new)
            elif old[0] == _REST and distance <= REACH:
                ranks[line.number] = new


def _skeleton(line: Line) -> bytes:
    return line.shape.translate(None, b"ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ _-\1\2\3")
