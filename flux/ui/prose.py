"""One block of Markdown as terminal lines."""

import io
import re
import textwrap
from collections import Counter
from functools import lru_cache
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Heading, ListItem, Markdown, MarkdownElement, TableElement
from rich.segment import Segment
from rich.table import Table
from rich.theme import Theme

from flux.styled import render, wrap
from flux.text import printable

# To a programmer `List<T>` is not HTML, `a[0](x)` is not a link, and the backslash in `\.` is not to be dropped.
_PARSER = MarkdownIt().enable(["table", "strikethrough"])
_PARSER.disable(["html_block", "html_inline", "code", "lheading", "reference", "entity"])
_PARSER.disable(["escape", "link", "image", "autolink"])
_THEME = Theme({
    "markdown.code": "cyan", "markdown.block_quote": "italic", "markdown.hr": "dim",
    "markdown.table.border": "dim", "markdown.table.header": "bold",
    **{f"markdown.h{level}": "bold underline" if level == 1 else "bold" for level in range(1, 7)},
})  # fmt: skip
# Of the four characters around an opening and a closing mark, those that show it to be arithmetic or a glob.
_CODE_LIKE = {"*": r"(?a)[\w/.\\]|.\..\.|../\.|...\w", "**": r"(?a)[\w\\]|./|../", "_": r"\\", "__": ""}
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


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Prose(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "heading_open": _Heading,
        "list_item_open": _Item,
        "table_open": _Table,
    }

    def __init__(self, text: str) -> None:
        # Markdown's own constructor builds a new parser for each block, which costs more than the rendering.
        self.parsed = _PARSER.parse(text)
        self.code_theme, self.justify, self.style, self.hyperlinks = "ansi_light", None, "none", False
        self.inline_code_lexer, self.inline_code_theme = None, self.code_theme
        for block in self.parsed:
            _keep_literal(block.children or [])


def render_prose(text: str, columns: int, colour: bool) -> list[str]:
    plain = textwrap.dedent(printable(text))
    indent = " " * min(len(text) - len(text.lstrip(" ")), columns // 4)
    console = _console(max(10, columns - len(indent)), colour)
    with console.capture() as captured:
        console.print(_Prose(plain))
    lines = [indent + _PADDING.sub(r"\1", line) for line in captured.get().split("\n")]
    shown = [index for index, line in enumerate(lines) if printable(line).strip()]
    # Markdown drops some things, such as a table's extra cells. Then the text is better shown as it is.
    lost = Counter(filter(str.isalnum, plain)) - Counter(printable("".join(lines)))
    if lost or not shown or text.startswith(("    #", "\t#")):  # the last is a comment in indented code
        return [render(row, False) for line in text.split("\n") for row in wrap(line, columns)]
    return lines[shown[0] : shown[-1] + 1]


def _keep_literal(tokens: list[Token]) -> None:
    """Line breaks stay where the model put them, and `__init__.py`, `w*h*2` and `*.c src/*.h` keep their marks."""
    texts = ["", *(token.content if token.type == "text" else "" for token in tokens), ""]
    opened = []
    for index, token in enumerate(tokens):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.type in ("em_open", "strong_open"):
            opened.append(index)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            around = f"{texts[start][-1:]:1}{texts[start + 2][:1]:1}{texts[index][-1:]:1}{texts[index + 2][:1]:1}"
            if re.match(_CODE_LIKE[token.markup], around):
                for mark in (tokens[start], token):
                    mark.type, mark.tag, mark.content, mark.nesting = "text", "", mark.markup, 0


@lru_cache(8)
def _console(columns: int, colour: bool) -> Console:
    return Console(
        file=io.StringIO(), width=columns, height=25, color_system="standard" if colour else None, theme=_THEME
    )
