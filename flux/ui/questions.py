"""Putting a question to the user, and understanding the typed answer."""

from collections.abc import Callable, Iterable, Iterator

from flux.events import Answer, Question
from flux.styled import Line, Span
from flux.text import revealed
from flux.ui.wording import diff_lines

PROMPT = "? "


def converse(question: Question, show: Callable[[Iterable[Line]], None], read: Callable[[str], str]) -> Answer:
    """Every answer ends with Enter, so no single stray key can give one."""
    show(_lines(question))
    while not (answer := _understood(question, read(PROMPT).strip())):
        show([Span(_how(question), "dim")])
    return answer


def _lines(question: Question) -> Iterator[Line]:
    """The detail is shown whole, with every invisible character spelled out."""
    detail = revealed(question.detail)
    if question.syntax == "diff":
        yield from diff_lines(detail)
    elif detail:
        lines = detail.split("\n")
        yield from ([Span("  │ ", "dim"), Span(line, "bold" if question.syntax == "bash" else "")] for line in lines)
    yield Span(question.title.strip(), "warning")
    for key, option in zip(_keys(question), question.options, strict=True):
        more = f", or {key} and a reason for the model" if option == question.explain else ""
        yield [Span(f"  {key}  ", "accent"), revealed(option), Span(more, "dim")]
    if question.open and question.options:
        yield Span("  or type an answer of your own", "dim")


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
    return f"Type {' or '.join(_keys(question))}, then Enter. Ctrl-C stops."
