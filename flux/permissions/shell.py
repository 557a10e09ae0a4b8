"""Splitting a bash command line into the simple commands that it would run.

Chains and pipes of plain words are read exactly as bash reads them. Anything else is named as an obstacle, and is
still searched for commands. tree-sitter-bash is not used because it joins some lines that bash runs separately.
"""

import glob
import re

from msgspec import Struct

MAX_LENGTH = 250_000  # twice what Linux lets `bash -c` take
MAX_GLOB = 500
MAX_DEPTH = 40

KEYWORDS = {
    "!", "{", "}", "[[", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "for", "select", "case",
    "esac", "function", "coproc",
}  # fmt: skip

_BETWEEN_WORDS = re.compile(
    r"(?:[ \t]|\\\n)+|#[^\n]*|(?P<redirect>(?:[0-9]*(?:<<<|<<-?|<[&>]?|>[&>|]?)|&>>?))(?!\()|(?P<break>[;&|\n()])"
)
_DESCRIPTOR = re.compile(r"(?:[ \t]|\\\n)*+(?:-|[0-9]+(?![^ \t\n;&|()]))")
_PIECE = re.compile(
    r"""(?P<bare>[^ \t\n;&|()<>\\'"`$]+)|\\\n|\\(?P<escaped>.)|'(?P<single>[^']*)'|\$'(?P<ansi>(?:[^\\']|\\.)*+)'"""
    r"""|(?P<double>\$?")|(?P<process>[<>]\()|(?P<expansion>[$`])""",
    re.DOTALL,
)
_QUOTED_PIECE = re.compile(r"""\\\n|\\(?P<escaped>[$`"\\])|(?P<text>[^"$`\\]+|[\\"])""")
_EXPANSION = re.compile(
    r"\$(?:\\\n)*+(?:(?P<command>\()|(?P<braces>\{)|\w+|[-@*#?$!\[]|(?<=\n))|`(?P<old>(?:[^`\\]|\\.)*+)`", re.DOTALL
)


class Unreadable(Exception):
    """The text is not bash, or is too long or too deeply nested."""


class Word(Struct):
    text: str  # with its quotes removed
    unknown: bool = False  # its value is known only once the command runs
    pattern: str = ""  # a glob that matches at least the files that bash would put in its place


class Script(Struct):
    commands: list[list[Word]] = []
    inputs: list[Word] = []  # files that are redirected into a command
    obstacle: str = ""  # the first thing in it that is more than a chain of plain commands


def parse(text: str, depth: int = 0) -> Script:
    if len(text) > MAX_LENGTH or "\0" in text:
        raise Unreadable
    script = Script()
    _Reader(text, script, depth).commands()
    return script


class _Reader:
    def __init__(self, text: str, script: Script, depth: int) -> None:
        self.text, self.script, self.depth = text, script, depth
        self.at = 0
        self.documents: list[tuple[str, bool, bool]] = []  # still to be read: end mark, expands, strips tabs

    def commands(self, nested: bool = False) -> None:
        """Read to the end of the text or, if `nested`, to the closing parenthesis."""
        words: list[Word] = []
        parentheses = cases = 0
        while self.at < len(self.text):
            found = self._take(_BETWEEN_WORDS)
            if not found:
                word = self._word()
                if not words and word.text in KEYWORDS:
                    self._note("a compound command")
                    cases += {"case": 1, "esac": -1}.get(word.text, 0)
                    if word.text in ("function", "for", "select"):
                        self._operand()  # a name, not a command
                    continue
                if not words:
                    self.script.commands.append(words)
                words.append(word)
            elif found["redirect"]:
                self._redirect(found["redirect"].lstrip("0123456789"))
            elif mark := found["break"]:
                words = []
                if mark == "\n":
                    self._documents()
                elif mark == "(":
                    self._note("a subshell")
                    parentheses += 1
                elif mark == ")" and parentheses:
                    parentheses -= 1
                elif mark == ")" and cases <= 0:  # in a `case`, it only ends a pattern
                    if nested:
                        return
                    raise Unreadable
        if nested or parentheses:
            raise Unreadable

    def _redirect(self, operator: str) -> None:
        if operator.endswith("&") and self._take(_DESCRIPTOR):
            return
        start = self.at
        target = self._operand()
        if operator == ">&" and re.search("[$`]", target.text):  # bash expands this target twice, quotes or not
            raise Unreadable
        if operator in ("<<", "<<-"):
            self._note("a here-document")
            expands = not re.search(r"""['"\\]""", self.text[start : self.at])
            self.documents.append((target.text, expands, operator == "<<-"))
        elif operator == "<":
            self.script.inputs.append(target)
        elif operator != "<<<" and target.text != "/dev/null":
            self._note("a redirect to a file")

    def _documents(self) -> None:
        documents, self.documents = self.documents, []
        for mark, expands, strips in documents:
            tabs = "\t*" if strips else ""
            end = re.compile(f"^{tabs}{re.escape(mark)}$", re.MULTILINE).search(self.text, self.at)
            if not end:
                raise Unreadable
            if expands:
                _Reader(self.text[self.at : end.start()], self.script, self.depth)._quoted(closed=False)
            self.at = end.end() + 1

    def _operand(self) -> Word:
        while self.text.startswith((" ", "\t", "\\\n"), self.at):
            self._take(_BETWEEN_WORDS)
        return self._word()

    def _word(self) -> Word:
        pieces: list[tuple[str, bool]] = []  # text, and whether it was quoted
        unknown, start = False, self.at
        while found := self._take(_PIECE):
            kind = found.lastgroup
            if kind == "double":
                text, expanded = self._quoted()
            elif kind == "ansi":
                text, expanded = _unescaped(found[kind]), "\\" in found[kind]
            elif kind == "process":
                self._substitution()
                text, expanded = "", True
            elif kind == "expansion":
                self.at -= 1
                text, expanded = self._expansion()
            else:
                text, expanded = found[kind] if kind else "", False
            pieces.append((text, kind != "bare"))
            unknown |= expanded
        if self.at == start:
            raise Unreadable
        bare = "".join("_" * len(text) if quoted else text for text, quoted in pieces)
        braced = bare.partition("{")[2].rpartition("}")[0]
        names_descriptor = bare.startswith("{") and self.text.startswith(("<", ">"), self.at)  # as in {name}>file
        unknown |= "," in braced or ".." in braced or names_descriptor or bool(re.match("~[-+0-9]", bare))
        is_glob = bool(re.search("[*?[]", bare))
        if unknown or (is_glob and len(bare) > MAX_GLOB):
            self._note("a variable or an expansion")
            unknown, is_glob = True, False
        return Word("".join(text for text, _ in pieces), unknown, _pattern(pieces) if is_glob else "")

    def _quoted(self, closed: bool = True) -> tuple[str, bool]:
        """Text in double quotes, and whether anything in it is expanded."""
        pieces, unknown = [], False
        while self.at < len(self.text):
            found = self._take(_QUOTED_PIECE)
            if not found:
                text, expanded = self._expansion()
                pieces.append(text)
                unknown |= expanded
            elif closed and found["text"] == '"':
                return "".join(pieces), unknown
            else:
                pieces.append(found["escaped"] or found["text"] or "")
        if closed:
            raise Unreadable
        return "".join(pieces), unknown

    def _expansion(self) -> tuple[str, bool]:
        """What starts at a dollar sign or a backtick: a stand-in for its text, and whether it really expands."""
        found = self._take(_EXPANSION)
        if not found:
            if self.text[self.at] == "`":
                raise Unreadable
            self.at += 1
            return "$", False
        if found["command"]:
            self._substitution()
        elif found["braces"]:
            self._braces()
        elif found["old"] is not None:
            self._note("a substitution")
            self.script.commands += parse(re.sub(r"\\([$`\\])", r"\1", found["old"]), self._deeper()).commands
        return "$_", True

    def _substitution(self) -> None:
        self._note("a substitution")
        self.depth = self._deeper()
        self.commands(nested=True)
        self.depth -= 1

    def _braces(self) -> None:
        """Skip the rest of a `${...}`. Quotes in one follow rules of their own, so those are not guessed at."""
        self.depth = self._deeper()
        while not self.text.startswith("}", self.at):
            if self.at >= len(self.text) or self.text[self.at] in "'\"\\":
                raise Unreadable
            if self.text[self.at] in "$`":
                self._expansion()
            else:
                self.at += 1
        self.at += 1
        self.depth -= 1

    def _deeper(self) -> int:
        if self.depth >= MAX_DEPTH:
            raise Unreadable
        return self.depth + 1

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def _note(self, obstacle: str) -> None:
        self.script.obstacle = self.script.obstacle or obstacle


def _unescaped(text: str) -> str:
    """The value of a `$'...'`, as far as it spells characters by number."""

    def character(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code, 8) if code.isdigit() else int(code[1:], 16)) if code != "n" else "\n"

    return re.sub(r"\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|n)", character, text)


def _pattern(pieces: list[tuple[str, bool]]) -> str:
    """Python and bash disagree on what brackets match, so `*` stands for them."""
    names = "".join(glob.escape(text) if quoted else text for text, quoted in pieces).split("/")
    return "/".join(
        f"{name[: name.find('[')]}*{name[name.rfind(']') + 1 :]}" if 0 <= name.find("[") < name.rfind("]") else name
        for name in names
    )
