"""Chooses what to show when the lines worth keeping are more than fit."""

import re
from collections import Counter

from flux.trimming.grading import LOCATION, STAMP, Kind
from flux.trimming.lines import Line
from flux.trimming.noise import CHANGE, REACH

MARKER = 24  # about what a gap's marker takes
COUNT = 20  # and a diagnostic's count

_PLACE = re.compile(rb"(?<!\S)\S*\.\w+(?::\d+|\(\d+[,\d]*\))[:\d]*")
_NUMBER = re.compile(rb"(?<![A-Za-z\d])(?:0x)?[a-f]*+\d[\da-f]*+")
_NAME = re.compile(rb"'[^']*'|\"[^\"]*\"(?!:)|`[^`]*`|\xe2\x80\x98.*?\xe2\x80\x99|(?<!\S)\S*[_/.\d]\w\S*")

Rank = tuple[int, int]
_SUMMARY, _FIRST_STORIES, _NEW_ERROR, _NEW_WARNING, _ODD, _ERROR, _WARNING, _CONTEXT, _REST, _FLOOD = range(10)


def message(line: Line) -> bytes:
    """What a diagnostic says, wherever and whenever it says it."""
    return _NUMBER.sub(b"", _PLACE.sub(b"", STAMP.sub(b"", line.text))).strip()


def fit(lines: list[Line], messages: dict[int, bytes], room: int) -> None:
    """Drop the least useful of the lines that are left, until the rest and their markers take at most `room`."""
    kept = [line for line in lines if line.dropped is None]
    ranks = _ranks(kept, messages, room)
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


def _ranks(lines: list[Line], messages: dict[int, bytes], room: int) -> dict[int, Rank]:
    sizes: Counter[bytes] = Counter()
    for line in lines:
        if line.number in messages:
            sizes[messages[line.number]] += len(line.text) * (1 + line.unheld)
    skeletons = Counter(map(_skeleton, lines))
    ranks: dict[int, Rank] = {}
    for index, line in enumerate(lines):
        odd = line.kind != Kind.BLANK and skeletons[_skeleton(line)] <= 2 and len(skeletons) < len(lines) // 4
        from_edge = min(index, len(lines) - 1 - index)
        ranks[line.number] = (_ODD, from_edge) if odd else (_REST, 0 if line.kind == Kind.NOTABLE else from_edge + 1)

    said: Counter[bytes] = Counter()
    templates: Counter[bytes] = Counter()
    stories = 0
    for index, line in enumerate(lines):
        if (saying := messages.get(line.number)) is None:
            continue
        said[saying] += 1
        error = line.kind == Kind.ERROR
        if said[saying] == 1:
            template = _NAME.sub(b"", saying)
            templates[template] += 1
            rank = (_NEW_ERROR if error or templates[template] == 1 else _NEW_WARNING, templates[template] - error)
        elif sizes[saying] > room and said[saying] > 3:
            rank = (_FLOOD, 0)
        else:
            rank = (_ERROR if error else _WARNING, said[saying])
        stories += error and said[saying] == 1
        ranks[line.number] = rank
        _rank_surroundings(lines, index, ranks, in_full=error and said[saying] == 1 and stories <= 5)
    for line in lines[:2] + lines[-6:]:
        if len(line.text) < room // 20:
            ranks[line.number] = (_SUMMARY, 0)
    return ranks


def _rank_surroundings(lines: list[Line], index: int, ranks: dict[int, Rank], *, in_full: bool) -> None:
    """A diagnostic's place and values go with it. The rest of what is around it comes after every diagnostic."""
    head = lines[index]
    rank = ranks[head.number]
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
                new = rank
            elif in_full and distance <= REACH and len(line.text) < 300:
                new = (_FIRST_STORIES, 0)
            elif rank[0] == _FLOOD:
                new = rank
            else:
                new = (_CONTEXT, index)
            old = ranks[line.number]
            if new[0] != _FLOOD:
                ranks[line.number] = min(old, new)
            elif old[0] == _REST and distance <= REACH:
                ranks[line.number] = new


def _skeleton(line: Line) -> bytes:
    return line.shape.translate(None, b"ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ _-\1\2")
