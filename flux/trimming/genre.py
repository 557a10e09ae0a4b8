"""Whether output is a log or data, judged from its text."""

import re
from collections import Counter

from flux.trimming.grading import COMMAND, LOCATION, STAMP, Kind, is_headline
from flux.trimming.lines import Line

_JSON_LINE = re.compile(rb'\s*(?:"[^"]*"\s*(?::.*|,?)|[\[\]{}, ]+|[-\d.eE+]+,?|(?:true|false|null),?)\s*$')
_JSON_ELEMENT = re.compile(rb'\s*\[\s*[\[{"].*|\s*[\[{].*[\]}],\s*$')
_DIFF_LINE = re.compile(rb"[-+ \\]|@@|diff |index |(?:new|deleted|old) (?:file|mode)|similarity |rename ")
_QUOTED = re.compile(rb'"[^"]*"')
_DELIMITERS = (re.compile(rb",(?! )"), re.compile(rb"\t"), re.compile(rb";(?! )"))
_RECORD = re.compile(rb"""\b(?:msg|message|event|Action)"?[=:]|"reason":"compiler""")
_TALLY = re.compile(rb"(?i)\b\d+ (?:passed|passing|failed|failures?|errors?)\b")
_SAMPLE = 400


def is_binary(lines: list[Line]) -> bool:
    return 10 * sum(len(line.text) for line in lines if line.kind == Kind.BINARY) > sum(
        len(line.text) for line in lines
    )


def is_document(lines: list[Line]) -> bool:
    """JSON, a diff or delimited rows, allowing for a few lines from whatever ran the program."""
    filled = [line for line in lines if line.kind != Kind.BLANK]
    sample = filled[:: len(filled) // _SAMPLE + 1]
    most = 0.9 * len(sample)
    if any(line.text[:1] in b"[{" and len(line.text) > 3000 for line in filled) and len(filled) < 8:
        return True
    if sum(bool(_JSON_LINE.match(line.text) or _JSON_ELEMENT.match(line.text)) for line in sample) > most:
        return any(line.text[:1] in b"[{" for line in filled[:8])
    if any(line.text.startswith(b"@@ ") for line in filled[:30]):
        return sum(bool(_DIFF_LINE.match(line.text)) for line in sample) > most
    rows = [
        _QUOTED.sub(b"", line.text)
        for line in sample
        if line.kind != Kind.PASSING and not line.text.startswith((b"{", b"\t")) and not COMMAND.match(line.text)
    ]
    for delimiter in _DELIMITERS:
        widths = Counter(len(delimiter.findall(row)) for row in rows)
        for width, times in widths.most_common(1):
            # With no header, it may be a logger that puts a comma in its times or tabs between its fields.
            header = any(
                len(delimiter.findall(row.text)) == width and not re.search(rb"\d\d", row.text) for row in filled[:5]
            )
            if width and times > most and (header or (width > 1 and not mostly_routine(sample))):
                return True
    return False


def is_log(lines: list[Line]) -> bool:
    located = any(line.kind >= Kind.PLACE and LOCATION.search(line.text) for line in lines)
    troubled = any(line.kind >= Kind.WARNING for line in lines)
    tallied = any(_TALLY.search(line.text) for line in lines[-8:])
    return (located and troubled) or tallied or mostly_routine(lines) or has_complaint(lines)


def has_complaint(lines: list[Line]) -> bool:
    return any(line.kind >= Kind.WARNING and is_headline(line.text) for line in lines)


def mostly_routine(lines: list[Line]) -> bool:
    sample = [line for line in lines[:: len(lines) // _SAMPLE + 1] if line.kind != Kind.BLANK]
    return 4 * sum(map(_routine, sample)) > len(sample)


def _routine(line: Line) -> bool:
    if line.kind <= Kind.CHATTER or (line.kind >= Kind.WARNING and is_headline(line.text)):
        return True
    stamp = STAMP.search(line.text, 0, 200)
    return bool(stamp and (_RECORD.search(line.text) or (stamp.start() < 8 and line.text.count(b" ") > 3)))
