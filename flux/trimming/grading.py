"""What one line of a log is, judged from the line alone."""

import re
from enum import IntEnum

from flux.trimming.binary import garbled


class Kind(IntEnum):
    BLANK = 0
    BINARY = 1
    PASSING = 2
    PROGRESS = 3
    CHATTER = 4  # a tool saying what it is doing
    PLAIN = 5
    NOTABLE = 6  # may be a complaint or a summary
    PLACE = 7  # a bare location, a stack frame or a compared value: part of a diagnostic
    WARNING = 8
    ERROR = 9


def _words(words: str) -> frozenset[bytes]:
    return frozenset(words.encode().split())


def _any_of(*patterns: str) -> re.Pattern[bytes]:
    return re.compile("|".join(patterns).encode())


_ERROR_WORDS = _words(
    "abort aborted aborting assertion crash crashed crit critical deadlock emerg err errno erro error errored errors "
    "exception fail failed failing fails failure failures fatal fault ftl killed mismatch oom panic panicked segfault "
    "severe sigabrt sigbus sigkill sigsegv traceback uncaught unhandled"
)
_WARNING_WORDS = _words("caution deprecated deprecation vulnerabilities vulnerability warn warning warnings wrn")
_NOTABLE_WORDS = _words(
    "bad broken cannot conflict corrupt corrupted couldn denied differ differs exceeded exceeds exhausted expected "
    "forbidden illegal incompatible incorrect invalid leak leaked lost missing must nan not overflow refused rejected "
    "should stale timed timeout unable unauthorized unavailable undefined unexpected unknown unreachable unresolved "
    "unsupported unused violation would wrong"
)
_SUSPECT_WORDS = _ERROR_WORDS | _WARNING_WORDS | _NOTABLE_WORDS
TELLING_WORDS = _SUSPECT_WORDS | _words(  # every word that a pattern below depends on
    "actual bail caused debug definition dumped false found got info line memory nil no none null ok pass passed race "
    "received such trace uninitialised want wanted without"
)

STAMP = re.compile(
    rb"(?:\d{4}[-/]\d\d[-/]\d\d[T ]|\d\d/\w{3}/\d{4}[: ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?|(?<=[:=])1\d{9}[\d.]*"
)
CHANGE = re.compile(rb"[\s#]*+(?:[-+?<>!] |[-+][^-+\s])")  # a line of a diff between two values
_WORD = re.compile(rb"[-/]?\w++(?:(?:[-/.]|::)\w++)*+")  # a path, a flag or a dotted name is one word
_TOOK = r"(?: +[(\[]? {0,2}[\d.]+ ?(?:%|[mµn]*s|sec)[)\]]?)?$"
_PASSING_START = _any_of(
    r"\s*+(?:\[[^\]]{1,20}\] +){0,2}(?:✓|✔|√|✅|ok +\d|ok \s|\(pass\)|\[ *(?:OK|ok|pass(?:ed)?) *\])",
    r"\s*+(?:\[[^\]]{1,20}\] +){0,2}(?:(?:--- |\[ *)?PASS(?:ED)?\b|Passed \S+ \[)",
    r"(?:\[INFO\] )?Tests run: \d+, Failures: 0, Errors: 0, Skipped: 0, Time elapsed",
    r'\{.{0,60}"Action":"(?:pass|run|output".*"Output":" *(?:=== |--- PASS))',
)
_PASSING_END = _any_of(
    rf"\.\. ?(?:ok|OK|Ok|[Pp]assed|PASS){_TOOK}",
    r"\.\. +Passed +[\d.]+ sec$|' passed \([\d.]+ seconds\)\.$",
    rf"P(?<= P)(?<!NOT P)ASS(?:ED)?{_TOOK}",
    rf"\[ ?(?:OK|PASS) ?\]{_TOOK}|✓{_TOOK}|✔{_TOOK}",
    r"OK(?<=  OK) +[\d.]+s$|= [\d.]+ s = \.$",
)
_TALLY = re.compile(rb"(?i)\b[1-9]\d*+ (?:fail|error)|\bfail\w*+[:=] *[1-9]|\] \d+ tests?\.| \d+ tests? passed")
_PROGRESS = _any_of(
    r"\s*+(?:=== (?:RUN|PAUSE|CONT)\b|\[ RUN +\]|\[-{10}\]|Start +\d+: )",
    r"\s*+(?:# Subtest: |duration_ms: |(?:---|\.\.\.|type: '(?:test|suite)'|1\.\.\d+|ok)$)",  # TAP's scaffolding
    r"(?:\S+ )?\.++ *+(?:\[ *\d+%\]|\d+ / \d+ \( *\d+%\))$|\.{10,}+$",
)
_BAR = _any_of(r"%\|", r"\[[=#]*[=#>][ .-]*\](?<!\[#\])", "━━━", "██", r"% \(\d+/\d+\)", r"K \.{10} ")
_HEADLINE = _any_of(
    r"(?:\S{1,300}+(?<=:) ){0,3}(?i:fatal error|error|fatal|panic|warning)(?:\[\w+\]| [A-Z]+\d+)?: ",
    r"==\d+==|(?:ERROR|FAIL|FAILED|FATAL|not ok)\b|Traceback \(|Exception in ",
    r"[\w.]*(?:Error|Exception): |\S++(?<=\d:) \w*Warning: ",
)
_ROUTINE_RECORD = _any_of(
    r"(?:npm |[^\s\d]*+\d\S*+ +|\[[^\]]*+\] *|[\w.-]++ +[-|] +|[-|] +|[A-Z][a-z]{0,2},? +){0,6}\W?"
    r"(?:INFO?|DEBUG|DEBU|DBG|TRACE|info|debug|trace|verbose|http)\b",
    r""".*?\b(?:level|lvl|severity|levelname)"?[=:] ?"?(?i:info|debug|trace|[123]0\b)""",
    r"I\d{4} \d\d:",
)
_FAILURE = _any_of(
    r"Error\b(?<=\wError)(?![./]\w)",
    r"Exception\b(?![./]\w)",
    r"\[E\]|E(?<=\d E) \S+ *: ",
    "✗|✘|✕|✖|❌|●|× ",
    r"not ok\b|Bail out!|Sanitizer|DATA RACE|Caused by|No such file|not found|core dumped|[Oo]ut of memory",
    r"undefined reference|multiple definition|definitely lost|Invalid (?:read|write|free)|uninitialised",
    r"xpected\b.{1,200}\b(?:got|but|found|actual|received)\b|got\b.{1,200}\b(?:want|expected)",
)
_FAILURE_START = _any_of(r"E {3}|E: |[EF]\d{4} \d\d:|_{3,} .+ _{3,}$|\s*\d+\) \S|make.*\*\*\*")
_SERVER_FAULT = _any_of(
    r"""HTTP/[\d.]+"? 5\d\d\b""",
    r"""status(?:_?[cC]ode)?"?[=:] ?"?5\d\d\b""",
    r"""level": ?[56]0\b""",
    *(rf"{method} /\S* (?:-> )?5\d\d\b" for method in ("GET", "POST", "PUT", "PATCH", "DELETE")),
)
_CAUTION = _any_of(r"Warning\b(?![./]\w)", "⚠", r"\[W\]|W(?<=\d W) \S+ *: ", r'level": ?40\b', r"\^-*\^? SC\d")
_CAUTION_START = _any_of(r"(?!I\d{4} \d)[A-Z]{1,5}\d{3,4}:? |W: |\s+\d+:\d+:? +\S")
LOCATION = _any_of(
    r"\.(?!(?:com|org|net|io|dev|local|internal):)[A-Za-z][\w+]{0,9}(?::\[?\d+|\(\d+[,)]|\"?,? (?:on )?line \d+)",
    r"file:\d+",
)
_REMARK = re.compile(rb"[:,\d)\]]*+ *+[^\s]++ ++\S")  # words after a location
_FRAME = _any_of(
    r'\s*+(?:File "[^"]+", line \d|#\d+ +0x|\S++(?<=\d:) in \S+$|(?:# |from )?\S+:\d+:in )',
    r"\s++at \S.*[)\d]$",
)
_SIDE = r"(?i:expected|received|actual|got|want(?:ed)?|left|right|but was|which is)(?: \w+)? ?:"
_VALUE = _any_of(rf"[\s#]*{_SIDE}")
LABEL = _any_of(rf"[\s#]*+\b{_SIDE}\s*$")  # its value is on the lines below
CAPTURED = _any_of(r"-+ Captured .* -+\s*$", r"---- \S+ stdout ----", r"Std(?:out|err):\s*$")
_NOTHING_WRONG = re.compile(
    rb"\b(?:(?:0|no|without) (?:tests? )?(?:err|fail|warn|vuln)\w*"
    rb"""|(?:err|fail|warn|exception)\w*"?(?: ?[=:] *| +)(?:0(?![\dx])(?! [a-z])|null|none|<?nil|false|""|\[\]))"""
)
_SUMMARY = re.compile(rb"\d (?:passed|passing|tests|examples|runs|skipped)\b|tests run:")
_CHATTER = _any_of(
    r"\s*(?:\[[ \d/%]+\] *|#\d+ [\d. ]*|-- |=> |==> |> )?(?:(?i:"
    r"(?:re)?(?:add|build|bundl|cach|check|clean|collect|compil|configur|copy|creat|detect|download|emitt|extract|fetch"
    r"|generat|index|install|link|load|look|pars|perform|prepar|process|pull|read|resolv|runn|scann|select|sett|start"
    r"|transform|uninstall|unpack|updat|upload|us|writ)(?:ing|ed)"
    r"|built|fresh|requirement already|epoch|step|iter(?:ation)?)\b|Get:\d|(?:CC|CXX|AR|AS|LD|CCLD|GEN) )",
    r"(?:<s> )?(?:\[[\w.]+\] )? *\d+% [a-z]",
    r"[^\s:]*make[^\s:]*: (?:Entering|Leaving|Nothing)|go: downloading|Task :|> Task :",
)
COMMAND = re.compile(
    rb"(?:cd \S+ && |libtool: \w+: +|: && |\[[\d/]+\] )?(?:\S*[/-])?"
    rb"(?:cc|c\+\+|gcc|g\+\+|clang\+*|gfortran|ar|ranlib|javac|rustc|cmake|g?make|ccache)(?:-\d+)? "
)


def is_headline(line: bytes) -> bool:
    """Whether the line is unmistakably a tool's complaint, and not data that mentions one."""
    return bool(_HEADLINE.match(line))


def grade(line: bytes) -> Kind:
    line = line.rstrip()
    if not line:
        return Kind.BLANK
    if garbled(line) and b"rror: " not in line:
        return Kind.BINARY
    if _passing(line):
        return Kind.PASSING
    if _PROGRESS.match(line):
        return Kind.PROGRESS
    if _FRAME.match(line):
        return Kind.PLACE
    kind = _by_wording(line)
    if _SERVER_FAULT.search(line):
        return Kind.ERROR
    if _ROUTINE_RECORD.match(line) and not is_headline(line):
        return Kind.CHATTER if kind == Kind.PLAIN else Kind.NOTABLE
    if kind >= Kind.WARNING:
        return kind
    if (found := LOCATION.search(line)) and not STAMP.match(line.lstrip(b"[")):
        return Kind.WARNING if _REMARK.match(line, found.end()) else Kind.PLACE
    if _VALUE.match(line):
        return Kind.PLACE
    if kind == Kind.NOTABLE:
        return kind
    if _CHATTER.match(line) or COMMAND.match(line) or _BAR.search(line) or b" HTTP/" in line:
        return Kind.CHATTER
    return Kind.PLAIN


def _passing(line: bytes) -> bool:
    if _PASSING_START.match(line):
        return not _TALLY.search(line)
    if not _PASSING_END.search(line, max(0, len(line) - 200)):
        return False
    doubts = (_TALLY.search, _FAILURE_START.match, _VALUE.match, LOCATION.search, is_headline)
    return b"rror: " not in line and b"arning: " not in line and not any(doubt(line) for doubt in doubts)


def _by_wording(line: bytes) -> Kind:
    lower = line.lower()
    words = set(_WORD.findall(lower))
    if not words.isdisjoint(_SUSPECT_WORDS):
        words = set(_WORD.findall(_NOTHING_WRONG.sub(b" ", lower)))
    if words & _ERROR_WORDS or _FAILURE.search(line) or _FAILURE_START.match(line):
        return Kind.WARNING if b"warning: " in lower and b"error: " not in lower else Kind.ERROR
    if words & _WARNING_WORDS or _CAUTION.search(line) or _CAUTION_START.match(line):
        return Kind.WARNING
    return Kind.NOTABLE if words & _NOTABLE_WORDS or _SUMMARY.search(lower) else Kind.PLAIN
