"""Whether output is a log or data, judged from its text."""

import re
from collections import Counter
from collections.abc import Callable

from flux.trimming.grading import COMMAND, LOCATION, STAMP, Kind, is_headline
from flux.trimming.lines import Line

_JSON_LINE = re.compile(rb'\s*+(?:"[^"]*+"\s*+(?::|,?$)|(?:[\[\]{}, ]++|[-\d.eE+]++,?|(?:true|false|null),?)\s*+$)')
_JSON_ELEMENT = re.compile(rb'\s*+\[\s*+[\[{"]|\s*+[\[{].*[\]}],\s*+$')
_DIFF_LINE = re.compile(rb"[-+ \\]|@@|diff |index |(?:new|deleted|old) (?:file|mode)|similarity |rename ")
_QUOTED = re.compile(rb'"[^"]*"')
_DELIMITERS = (re.compile(rb",(?! )"), re.compile(rb"\t"), re.compile(rb";(?! )"), re.compile(rb"\|(?! )"))
_RECORD = re.compile(rb"""\b(?:msg|message|event|Action)"?[=:]|"reason":"compiler""")
_TALLY = re.compile(rb"(?i)\b\d+ (?:passed|passing|failed in)\b|\b(?:test|example|spec|assertion)s?\b.{0,80}\d fail")
_LEVEL = re.compile(rb"\b(?:ERROR|FATAL|WARN|WARNING)\b")
_QUIET_LEVEL = re.compile(rb'(?<![,;|])(?<![,;|]")\b(?:INFO|DEBUG|TRACE)\b')  # and not a cell of CSV
_SETTING = re.compile(rb"[ -]++[\w.-]++: |\w++[:=] ?\S++\s*$")  # `level: info` or `created: today` in YAML


def is_document(lines: list[Line]) -> bool:
    """JSON, a diff or delimited rows, allowing for a few lines from whatever ran the program."""
    sample = _sample(lines)
    start = lines[:30]
    return _is_json(lines, sample) or _is_diff(start, sample) or _is_delimited(start, sample)


def is_log(lines: list[Line]) -> bool:
    """A warning or a time on each line is not enough: data comes with those too."""
    return any(_TALLY.search(line.text) for line in lines[-8:]) or _much_of(_sample(lines), _routine)


def may_be_log(lines: list[Line]) -> bool:
    return _much_of(_sample(lines), lambda line: _routine(line) or _timed(line))


def has_diagnostic(lines: list[Line]) -> bool:
    located = any(line.kind >= Kind.PLACE and LOCATION.search(line.text) for line in lines)
    troubled = any(line.kind >= Kind.WARNING for line in lines)
    return (located and troubled) or has_complaint(lines)


def has_complaint(lines: list[Line]) -> bool:
    return any(map(_complains, lines))


def _much_of(sample: list[Line], test: Callable[[Line], bool]) -> bool:
    return 4 * sum(map(test, sample)) > len(sample)


def _sample(lines: list[Line]) -> list[Line]:
    """A stride that is prime does not fall into step with records of a fixed height."""
    filled = [line for line in lines if line.kind != Kind.BLANK]
    return filled[:: 1 if len(filled) < 1000 else 13]


def _nearly_all(matches: int, sample: list[Line]) -> bool:
    return matches > 0.9 * len(sample)


def _is_json(lines: list[Line], sample: list[Line]) -> bool:
    opening = [line.text for line in lines[:8] if line.text.startswith((b"[", b"{"))]
    if len(lines) < 8 and any(len(text) > 3000 for text in opening):
        return True
    if sum(line.text == b"{" for line in lines) > 10 and any(line.kind == Kind.CHATTER for line in lines):
        return False  # log records, each spread over several lines
    matches = sum(bool(_JSON_LINE.match(line.text) or _JSON_ELEMENT.match(line.text)) for line in sample)
    return bool(opening) and _nearly_all(matches, sample)


def _is_diff(start: list[Line], sample: list[Line]) -> bool:
    matches = sum(bool(_DIFF_LINE.match(line.text)) for line in sample)
    return any(line.text.startswith(b"@@ ") for line in start) and _nearly_all(matches, sample)


def _is_delimited(start: list[Line], sample: list[Line]) -> bool:
    rows = [
        _QUOTED.sub(b"", line.text)
        for line in sample
        if line.kind != Kind.PASSING and not line.text.startswith((b"{", b"\t")) and not COMMAND.match(line.text)
    ]
    for delimiter in _DELIMITERS:
        for width, times in Counter(len(delimiter.findall(row)) for row in rows).most_common(1):
            # With no header, it may be a logger that puts a comma in its times or tabs between its fields.
            header = any(len(delimiter.findall(line.text)) == width and _is_header(line, width) for line in start[:5])
            if width and _nearly_all(times, sample) and (header or (width > 1 and not _much_of(sample, _routine))):
                return True
    return False


def _is_header(line: Line, width: int) -> bool:
    if not re.search(rb"\d\d", line.text):
        return True
    return width > 1 and not (_routine(line) or STAMP.search(line.text) or LOCATION.search(line.text))


def _complains(line: Line) -> bool:
    return line.kind >= Kind.WARNING and bool(
        is_headline(line.text) or (_LEVEL.search(line.text) and STAMP.search(line.text))
    )


def _routine(line: Line) -> bool:
    if line.kind == Kind.CHATTER:
        return not _SETTING.match(line.text)
    if line.kind < Kind.CHATTER or _complains(line):
        return True
    return bool(_QUIET_LEVEL.search(line.text, 0, 200) and STAMP.search(line.text, 0, 200))


def _timed(line: Line) -> bool:
    stamp = STAMP.search(line.text, 0, 200)
    return bool(stamp and (_RECORD.search(line.text) or (stamp.start() < 8 and line.text.count(b" ") > 3)))
