"""Putting a question to the user, and understanding the typed answer."""

import re
from collections.abc import Callable, Iterable, Iterator

from flux.events import Answer, Question
from flux.styled import Line, Span, width
from flux.text import revealed
from flux.ui.plain import columns
from flux.ui.wording import diff_lines

_PROMPT = "? "
_SCREENFUL = 15


def converse(question: Question, show: Callable[[Iterable[Line]], None], read: Callable[[str], str]) -> Answer:
    """Every answer ends with Enter, so no single stray key can give one."""
    show(_lines(question))
    while not (answer := _understood(question, read(_PROMPT).strip())):
        show([Span(_how(question), "dim")])
    return answer


def _lines(question: Question) -> Iterator[Line]:
    detail = _exposed(question.detail)
    rows = detail.split("\n") if detail else []
    if question.syntax == "diff":
        yield from diff_lines(detail)
    else:
        yield from ([Span("  │ ", "dim"), Span(row, "bold" if question.syntax == "bash" else "")] for row in rows)
    title, *reasons = question.title.strip().split("\n")
    yield [Span(title, "warning"), Span(f" ({len(rows)} lines above)" if len(rows) > _SCREENFUL else "", "dim")]
    yield from (Span(reason, "dim") for reason in reasons)
    choices = [
        [
            Span(f"  {key} ", "accent"),
            Span(revealed(option)),
            Span(f" (or: {key} REASON)" * (option == question.explain), "dim"),
        ]
        for key, option in zip(_keys(question), question.options, strict=True)
    ]
    together = [span for choice in choices for span in choice]
    fits = "y" in _keys(question) and sum(width(span.text) for span in together) < columns()
    yield from [together] if fits else choices
    if question.open and question.options:
        yield Span("  or type an answer of your own", "dim")


def _exposed(detail: str) -> str:
    """All of it, with invisible characters spelled out, and no run of blanks that could push a part off the screen."""
    detail = re.sub(
        r"\n(?:[ \t]*\n){4,}", lambda run: f"\n⟨{run[0].count(chr(10)) - 1} blank lines⟩\n", revealed(detail)
    )
    return re.sub(r"[ \t]{80,}", lambda run: f"⟨{len(run[0])} blanks⟩", detail)


def _keys(question: Question) -> list[str]:
    """Initials for a yes or no question, and numbers for any other."""
    initials = [option[:1] for option in question.options]
    if not question.open and "y" in initials and len(set(initials)) == len(initials):
        return initials
    return [str(number) for number in range(1, len(initials) + 1)]


def _understood(question: Question, text: str) -> Answer | None:
    word, _, rest = text.partition(" ")
    word = word.lower().rstrip(",.:;")
    for number, (key, option) in enumerate(zip(_keys(question), question.options, strict=True), 1):
        names = (key, str(number)) if question.open else (key, str(number), option.partition(" ")[0].rstrip(","))
        if text.lower() == option.lower() or (word in names and not rest):
            return Answer(option)
        if word in names and option == question.explain:
            return Answer(option, rest.strip())
    return Answer("", text) if question.open and (text or not question.options) else None


def _how(question: Question) -> str:
    keys = _keys(question)
    return f"Type {'one of ' * (len(keys) > 1)}{', '.join(keys)}, then Enter. Ctrl-C stops."
