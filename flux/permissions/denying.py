"""Finding a command of the deny list anywhere in a command line."""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase

from flux.permissions import shell, wrappers
from flux.permissions.shell import Word

_UNKNOWN = Word("", unknown=True)
_TAKE_CODE = {"eval", "trap", "alias", "watch", "parallel", "flock", "env"}
_RUN_FLAGS = {"-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch"}  # of find and fd


def first_match(text: str, rules: list[list[str]]) -> list[str] | None:
    """The first rule that the line breaks. What is known only at run time may be any word that the line mentions."""
    mentioned = set(_tokens(re.sub(r"""\\\n|['"\\]""", "", text)) + _tokens(re.sub(r"\\[nt]", " ", text)))
    try:
        commands = list(_commands(text, 0, [2 * shell.MAX_LENGTH]))
    except shell.Unreadable:
        commands = [[_UNKNOWN]]
    return next((rule for rule in rules if any(_matches(rule, words, mentioned) for words in commands)), None)


def _tokens(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _commands(text: str, depth: int, budget: list[int]) -> Iterator[list[Word]]:
    budget[0] -= len(text)
    if depth > shell.MAX_DEPTH or budget[0] < 0:
        raise shell.Unreadable
    for command in shell.parse(text, depth).commands:
        for words in _unwrapped(command):
            yield words
            for code in _code(words):
                yield from _commands(code, depth + 1, budget)


def _unwrapped(words: list[Word]) -> Iterator[list[Word]]:
    starts = wrappers.starts(words)
    if len(starts) > shell.MAX_DEPTH:
        raise shell.Unreadable
    if any(wrappers.program(words[start]) in ("xargs", "parallel") for start in starts):
        words = [*words, _UNKNOWN]
    return (words[start:] for start in starts)


def _code(words: list[Word]) -> list[str]:
    """The shell code that a command is handed. `$_` stands for code that cannot be seen."""
    name, arguments = wrappers.program(words[0]), [word.text for word in words[1:]]
    if name in ("find", "fd"):
        cuts = [i for i, argument in enumerate(arguments, 1) if argument in _RUN_FLAGS]
        return [_quoted(words[start + 1 : end]) for start, end in zip(cuts, [*cuts[1:], len(words)], strict=False)]
    if name == "eval":
        return [" ".join(arguments)]
    if name in _TAKE_CODE:
        code = [text for text in arguments if name in ("trap", "alias") or " " in text]
        return [re.sub(r"^(?:-S|[\w-]+=)", "", text) for text in code if name != "env" or _splits(arguments)]
    if name in wrappers.SHELLS or name in ("source", "."):
        operands = [text for text in arguments if not text.startswith(("-", "+"))]
        if any(re.fullmatch("-[A-Za-z]*c[A-Za-z]*|--command", text) for text in arguments):
            return [*operands, "$_"] if words[-1] is _UNKNOWN else operands
        if "-s" in arguments or not operands or operands[0] in ("", "pipefail", "/dev/stdin"):
            return ["$_"]
    return []


def _splits(arguments: list[str]) -> bool:
    return any(argument.startswith(("-S", "--split-string")) for argument in arguments)


def _quoted(words: list[Word]) -> str:
    return " ".join("$_" if word.unknown else shlex.quote(word.text) for word in words)


def _matches(rule: list[str], words: list[Word], mentioned: set[str]) -> bool:
    """The rule's operands must lead the command's. Its options may come anywhere, in any order or cluster."""
    name = wrappers.program(Word(rule[0]))
    if words[0].unknown and mentioned.issuperset(_tokens(" ".join([name, *rule[1:]]))):
        return True
    if wrappers.program(words[0]) != name and not fnmatchcase(name, words[0].pattern.rpartition("/")[2]):
        return False

    def may_be(word: Word, wanted: str) -> bool:
        return word.text == wanted or (word.unknown and mentioned.issuperset(_tokens(wanted)))

    options = {option for word in words[1:] for option in _options(word.text)}
    for wanted in rule[1:]:
        if not options.issuperset(_options(wanted)) and not any(may_be(word, wanted) for word in words[1:]):
            return False
    operands = [wanted for wanted in rule[1:] if not wanted.startswith("-")]
    may_be_a_value = False
    for word in words[1:]:
        if operands and may_be(word, operands[0]):
            del operands[0]
        elif not (word.text.startswith(("-", "+")) or word.unknown or may_be_a_value):
            break
        may_be_a_value = word.text.startswith("-") and "=" not in word.text
    return not operands


def _options(text: str) -> list[str]:
    if text.startswith("--"):
        return [text, text.partition("=")[0]]
    return [f"-{letter}" for letter in text[1:]] if text.startswith("-") else []
