"""What in a session can be searched, and what counts as a match."""

from collections.abc import Iterator

import msgspec

from flux.messages import Call, Text
from flux.sessions.entries import Assistant, Entry, Result, User

_BLOCK = 256  # characters that are passed over at once when a folded position is traced back


def texts(entry: Entry) -> list[str]:
    """What was said in an entry: never the log's syntax, the names of arguments, or flux's own notes."""
    if isinstance(entry, Result):
        return [entry.text]
    if isinstance(entry, User):
        return [entry.text, *(part.text for part in entry.attachments if isinstance(part, Text))]
    found = []
    if isinstance(entry, Assistant):
        for part in entry.parts:
            if isinstance(part, Text):
                found.append(part.text)
            elif isinstance(part, Call):
                found += argument_values(part)
    return found


def argument_values(call: Call) -> list[str]:
    """The strings and numbers in a call's arguments, in order. There are none if the model wrote broken JSON."""
    try:
        waiting = [msgspec.json.decode(call.arguments)]
    except (ValueError, RecursionError):
        return []
    values = []
    while waiting:
        value = waiting.pop()
        if isinstance(value, (dict, list)):
            waiting += reversed(value.values() if isinstance(value, dict) else value)
        elif value is not None and not isinstance(value, bool):
            values.append(str(value))
    return values


def find(text: str, query: str) -> Iterator[tuple[int, int]]:
    """The start and end in `text` of each match, in any letter case."""
    folded, wanted = text.casefold(), query.casefold()
    index = offset = 0  # text[index] begins at folded[offset]

    def trace(position: int) -> int:
        """The character that folded[position] came from. Folding makes two or three out of some, such as ß."""
        nonlocal index, offset
        if len(folded) == len(text):
            return position
        for step in (_BLOCK, 1):
            while offset + (length := len(text[index : index + step].casefold())) <= position:
                index, offset = index + step, offset + length
        return index

    at, end = folded.find(wanted) if wanted else -1, 0
    while at >= 0:
        if (start := trace(at)) >= end:
            end = trace(at + len(wanted) - 1) + 1
            yield start, end
        at = folded.find(wanted, at + len(wanted))
