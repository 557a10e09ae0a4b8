"""One block of Markdown as terminal lines."""

import io
import re
import textwrap
from functools import lru_cache
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Heading, ListItem, Markdown, MarkdownElement
from rich.segment import Segment
from rich.theme import Theme

from flux.text import printable

# To a programmer `List<T>` is not HTML, an indented line is not code, and a line of dashes is not a heading.
_PARSER = MarkdownIt().enable(["table", "strikethrough"])
_PARSER.disable(["html_block", "html_inline", "code", "lheading", "reference", "entity"])
_THEME = Theme({
    "markdown.code": "cyan", "markdown.block_quote": "italic", "markdown.link": "none",
    "markdown.link_url": "underline", "markdown.hr": "dim",
    "markdown.table.border": "dim", "markdown.table.header": "bold",
    **{f"markdown.h{level}": "bold underline" if level == 1 else "bold" for level in range(1, 7)},
})  # fmt: skip
_PADDING = re.compile(r" +((?:\x1b\[0m)?)$")


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Item(ListItem):
    def render_bullet(self, console: Console, options: ConsoleOptions) -> RenderResult:
        return self._marked("• ", console, options)

    def render_number(self, console: Console, options: ConsoleOptions, number: int, last_number: int) -> RenderResult:
        return self._marked(f"{number}. ", console, options)

    def _marked(self, mark: str, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(self.elements, options.update(width=options.max_width - len(mark)), pad=False)
        for index, line in enumerate(lines or [[]]):
            yield from (Segment(" " * len(mark) if index else mark), *line, Segment.line())


class _Prose(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "heading_open": _Heading,
        "list_item_open": _Item,
    }

    def __init__(self, text: str) -> None:
        # Markdown's own constructor builds a new parser for each block, which costs more than the rendering.
        self.parsed = _PARSER.parse(text)
        self.code_theme, self.justify, self.style, self.hyperlinks = "ansi_light", None, "none", False
        self.inline_code_lexer, self.inline_code_theme = None, self.code_theme
        for token in (child for block in self.parsed for child in block.children or ()):
            _keep_literal(token)


def render_prose(text: str, columns: int, colour: bool) -> list[str]:
    plain = textwrap.dedent(printable(text))
    indent = " " * min(len(text) - len(text.lstrip(" ")), columns // 4)
    console = _console(max(10, columns - len(indent)), colour)
    with console.capture() as captured:
        console.print(_Prose(plain))
    lines = [indent + _PADDING.sub(r"\1", line) for line in captured.get().split("\n")]
    shown = [index for index, line in enumerate(lines) if printable(line).strip()]
    return lines[shown[0] : shown[-1] + 1] if shown else plain.split("\n")


def _keep_literal(token: Token) -> None:
    """Line breaks stay where the model put them, and `__init__.py` keeps its underscores."""
    if token.type == "softbreak":
        token.type = "hardbreak"
    elif token.markup == "__":
        token.type, token.tag, token.content, token.nesting = "text", "", "__", 0


@lru_cache(8)
def _console(columns: int, colour: bool) -> Console:
    return Console(
        file=io.StringIO(), width=columns, height=25, color_system="standard" if colour else None, theme=_THEME
    )
