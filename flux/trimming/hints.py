"""What the command line suggests about its output. It is only ever a reason to keep more."""

import re
import shlex
from collections.abc import Iterator
from typing import Literal

Hint = Literal["data", "listing", "mixed", "unknown"]  # "mixed": something was asked for by name, among other output

_VIEWERS = frozenset(
    "awk base64 bat batcat column comm curl cut diff expand fold gawk hexdump http iconv jq less man more "
    "mysql nl objdump od paste pdftotext printenv psql readelf sed sort sqlite3 strings tac tr uniq xmllint xxd yq "
    "zcat bzcat xzcat".split()
)
_LISTERS = frozenset("ack ag du egrep fd fdfind fgrep find grep locate ls lsof nm ps rg tree zgrep".split())
_PIPES = frozenset("cat head tail tee".split())  # these show a file, or pass on what they are piped
_SILENT = frozenset(": . [ cd done echo esac export fi for mkdir popd printf pushd set source test true }".split())
_WRAPPERS = frozenset("! { command do else env exec if nice nohup stdbuf sudo then time timeout xargs".split())
_GIT: dict[str, Hint] = {
    **dict.fromkeys("annotate blame cat-file config diff diff-tree format-patch range-diff show".split(), "data"),
    **dict.fromkeys("branch grep log ls-files ls-tree reflog rev-list shortlog status tag".split(), "listing"),
}
_HERE_DOCUMENT = re.compile(r"<<-?\s*\\?(['\"]?)(\w+)\1([^\n]*)\n.*?(?:^\s*\2$|\Z)", re.DOTALL | re.MULTILINE)
_LONGEST = 20_000


def hint(command: str) -> Hint:
    found: set[Hint] = set()
    try:
        for pipeline in _pipelines(_HERE_DOCUMENT.sub(r"\3", command)[:_LONGEST]):
            if shown := _of_pipeline(pipeline):
                found.add(shown)
    except ValueError:  # quoting that shlex cannot follow
        pass
    if len(found) > 1:
        return "mixed" if found - {"data", "listing"} else "data"
    return found.pop() if found else "unknown"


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
    while words and (words[0] in _WRAPPERS or re.match(r"\w+=|-|\d", words[0])):
        words = words[1:]
    if not words or any(
        re.match(r"1?>>?(?!&)", word) and after != "&" for word, after in zip(words, [*words[1:], ""], strict=True)
    ):
        return None
    name, *arguments = words
    name = name.rpartition("/")[2]
    if name in _SILENT or name.startswith("#") or (name == "sed" and any(a.startswith("-i") for a in arguments)):
        return None
    if name in _PIPES:
        return _of_pipeline(before) if before and stages[-1][0] != "xargs" else "data"
    if name in ("bash", "sh", "zsh") and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[0]):
        return hint(arguments[1])
    if name == "git":
        return next((_GIT[word] for word in arguments[:5] if word in _GIT), "unknown")
    if name in _VIEWERS or {"--help", "json.tool", "pydoc"} & set(arguments):
        source = _of_pipeline(before) if before else None
        if source == "listing" and name in ("sort", "uniq"):
            return source
        return (
            "mixed"
            if source in ("unknown", "mixed") and name in ("awk", "cut", "sed", "sort", "tr", "uniq")
            else "data"
        )
    return "listing" if name in _LISTERS else "unknown"
