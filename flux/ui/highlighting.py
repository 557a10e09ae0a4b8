"""Colouring code a few lines at a time. Lines are never wrapped or padded, so they can be copied."""

from functools import lru_cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Error, Generic, Keyword, Name, Number, String, _TokenType, is_token_subtype
from pygments.util import ClassNotFound

_COLOURS = {
    Comment: "2", Keyword: "35", String: "32", Number: "33", Name.Function: "34", Name.Class: "34", Name.Tag: "34",
    Name.Builtin: "36", Name.Decorator: "36", Generic.Inserted: "32", Generic.Deleted: "31", Generic.Subheading: "36",
}  # fmt: skip
_MOST_CONTEXT = 2000  # characters
_LONGEST_LINE = 2000


class Highlighter:
    def __init__(self, language: str, colour: bool) -> None:
        self._lexer = _lexer(language.lower()) if colour and language else None
        self._context = ""  # earlier lines of a string or comment that is still open

    def lines(self, lines: list[str]) -> list[str]:
        if self._lexer is None or max(map(len, lines)) > _LONGEST_LINE:
            return lines
        code = self._context + "\n".join(lines) + "\n"
        pieces, kind = [], Error
        for _, kind, text in self._lexer.get_tokens_unprocessed(code):
            colour = _colour(kind)
            pieces.append(
                "\n".join(f"\x1b[{colour}m{part}\x1b[0m" if colour and part else part for part in text.split("\n"))
            )
        still_open = is_token_subtype(kind, String) or is_token_subtype(kind, Comment.Multiline)
        self._context = code if still_open and len(code) < _MOST_CONTEXT else ""
        shown = "".join(pieces).split("\n")[:-1]
        return shown[-len(lines) :] if len(shown) == code.count("\n") else lines


@lru_cache(32)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@lru_cache(256)
def _colour(kind: _TokenType) -> str:
    return next((colour for family, colour in _COLOURS.items() if is_token_subtype(kind, family)), "")
