"""What the command line suggests about its output. It is only ever a reason to keep more."""

import re
import shlex
from collections.abc import Iterator
from itertools import groupby
from typing import Literal

# "mixed" is data or matches, from or beside another program. "chained" is another program beside a list of names.
Hint = Literal["data", "listing", "mixed", "chained", "unknown"]


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_FILTERS = _names("awk cut egrep fgrep gawk grep rg sed sort tr uniq")  # a log is still a log after these
_VIEWERS = _names(
    "awk base64 bat batcat bzcat column comm curl cut diff expand fold gawk hexdump http iconv jq less man more mysql "
    "nl objdump od paste pdftotext printenv psql readelf sed sort sqlite3 strings tac tr uniq xmllint xxd xzcat yq zcat"
)
_LISTERS = _names("ack ag du egrep fd fdfind fgrep find grep locate ls lsof nm ps rg tree zgrep")
_PIPES = _names("cat head tail tee")  # these show a file, or pass on what they are piped
_SILENT = _names(": . [ cd done echo esac export fi for mkdir popd printf pushd set source test true }")
_WRAPPERS = _names("! { command do else env exec if nice nohup stdbuf sudo then time timeout xargs")
_GIT_VIEWERS = _names("annotate blame cat-file config diff diff-tree format-patch range-diff show")
_GIT_LISTERS = _names("branch grep log ls-files ls-tree reflog rev-list shortlog status tag")
_FD_RUNS = _names("-x -X --exec --exec-batch")
_RUNS = {"find": _names("-exec -execdir -ok -okdir"), "fd": _FD_RUNS, "fdfind": _FD_RUNS}
_SEARCH = re.compile(r"grep\b|\b(?:rg|ag|ack)\b")
_COMMENT = re.compile(r"""(\\.|'[^']*+'|"(?:\\.|[^"\\])*+")|(?<![^\s;&|(])#[^\n]*+""", re.DOTALL)
_TO_FILE = re.compile(r"(?:^| )1?>(?!>? ?&)")
_HERE_DOCUMENT = re.compile(r"<<-?\s*\\?(['\"]?)(\w+)\1([^\n]*)\n.*?(?:^\s*\2$|\Z)", re.DOTALL | re.MULTILINE)
_LONGEST = 20_000


def hint(command: str) -> Hint:
    command = _COMMENT.sub(r"\1", _HERE_DOCUMENT.sub(r"\3", command)[:_LONGEST])
    try:
        found = {_of_pipeline(pipeline[-50:]) for pipeline in _pipelines(command)} - {None}
    except ValueError:  # quoting that shlex cannot follow, so it may show anything
        return "mixed"
    if found == {"listing", "unknown"} and not _SEARCH.search(command):
        return "chained"
    return _together(found) or "unknown"


def _together(found: set[Hint | None]) -> Hint | None:
    found = found - {None}
    if len(found) > 1:
        return "mixed" if found - {"data", "listing"} else "data"
    return found.pop() if found else None


def _pipelines(command: str) -> Iterator[list[list[str]]]:
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    pipeline: list[list[str]] = [[]]
    for word in lexer:
        if word.strip() in ("|", "|&"):
            pipeline.append([])
        elif word and not word.strip("();|&\n") and not "".join(pipeline[-1][-1:]).endswith(">"):
            yield pipeline
            pipeline = [[]]
        else:
            pipeline[-1].append(word)
    yield pipeline


def _of_pipeline(stages: list[list[str]]) -> Hint | None:
    """None where it prints nothing to speak of."""
    *before, words = stages
    while words and (words[0] in _WRAPPERS or re.match(r"\w+=|-|\d|\{\}", words[0])):
        words = words[1:]
    if not words or _TO_FILE.search(" ".join(word for word in words if " " not in word)):
        return None
    name, *arguments = words
    name = name.rpartition("/")[2]
    if name in _SILENT or (name == "sed" and any(a.startswith("-i") for a in arguments)):
        return None
    source = (_of_pipeline(before) or "unknown") if before and stages[-1][0] != "xargs" else None
    if name in _PIPES:
        return source or "data"
    if name in _FILTERS and source in ("unknown", "mixed", "chained"):
        return "mixed"
    if name in ("bash", "sh", "zsh") and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[0]):
        return hint(arguments[1])
    if flags := _RUNS.get(name):
        parts = [list(part) for is_flag, part in groupby(words, flags.__contains__) if not is_flag]
        return _together({_of_pipeline([part]) for part in parts[1:]}) or "listing"
    git = set(arguments[:5]) if name == "git" else set()
    if name in _LISTERS or git & _GIT_LISTERS or (name in _FILTERS and source == "listing"):
        return "listing"
    if name in _VIEWERS or git & _GIT_VIEWERS or {"--help", "json.tool", "pydoc"} & set(arguments):
        return "data"
    return "unknown"
