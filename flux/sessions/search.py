"""Finding the sessions in which something was said."""

import os
from collections.abc import Callable, Iterator
from itertools import islice

from msgspec import Struct

from flux.errors import FluxError
from flux.sessions import fulltext, listing, log, passages, store
from flux.sessions.entries import Title
from flux.sessions.fulltext import Ranges
from flux.sessions.listing import Summary
from flux.sessions.matching import find
from flux.sessions.store import LogFile
from flux.text import one_line, well_formed

SNIPPETS = 3
_CONTEXT = 160  # characters kept on each side of a match
_APART = 60  # a match this near to the last one gets no snippet of its own
_UNAIDED = 300_000  # bytes that are read in vain before the index is asked: a common word needs none
_STRIDE = 1 << 17  # bytes that are decoded at once where a whole log is read


class Snippet(Struct):
    """`text[start:end]` is the match."""

    source: str  # "user", "assistant", "result" or "title"
    text: str
    start: int
    end: int


class Hit(Struct):
    summary: Summary
    snippets: list[Snippet]
    prefix: str  # enough of the id to tell it from the other sessions searched


def search(
    query: str,
    project_id: str,
    *,
    everywhere: bool = True,
    limit: int = 10,
    cancelled: Callable[[], bool] = lambda: False,
) -> tuple[list[Hit], bool]:
    """The newest sessions that hold the query, this project's first, and whether there are more."""
    query = well_formed(query)
    found = store.survey(None if everywhere else project_id) if query else []
    found.sort(key=lambda file: file.mtime, reverse=True)
    own = f"{project_id}/"
    found.sort(key=lambda file: not file.name.startswith(own))
    matches = _matches(found, query, cancelled)
    hits: list[Hit] = []
    while len(hits) <= limit and (batch := list(islice(matches, limit + 1 - len(hits)))):
        summaries = listing.summaries([file for file, _ in batch])
        hits += [Hit(summary, shown, "") for summary, (_, shown) in zip(summaries, batch, strict=True) if summary]
    more, hits = len(hits) > limit, hits[:limit]
    _abbreviate(hits, found)
    return sorted(hits, key=lambda hit: (hit.summary.project != project_id, -hit.summary.updated)), more


def _matches(
    found: list[LogFile], query: str, cancelled: Callable[[], bool]
) -> Iterator[tuple[LogFile, list[Snippet]]]:
    narrowed: dict[str, Ranges] | None = None
    wasted = 0
    for file in found:
        if narrowed is None and wasted + file.size > _UNAIDED:
            narrowed = fulltext.narrow(found, query)
        ranges = narrowed.get(file.name) if narrowed else None
        if ranges == []:
            continue
        if cancelled():
            return
        try:
            snippets = list(islice(_snippets(file, ranges, query), SNIPPETS))
        except (OSError, FluxError):
            continue
        if snippets:
            yield file, snippets
        else:
            wasted += file.size


def _snippets(file: LogFile, ranges: Ranges | None, query: str) -> Iterator[Snippet]:
    wanted, seen = query.casefold(), set()
    for passage in _read(file, ranges):
        for entry, text in passages.said(passage):
            if wanted not in text.casefold() or (isinstance(entry, Title) and not _is_title(text, file)):
                continue
            reach = 0
            for start, end in find(text, query):
                if start < reach:
                    continue
                reach, left = end + _APART, max(0, start - _CONTEXT)
                if (excerpt := (text[left : end + _CONTEXT], start - left)) not in seen:
                    seen.add(excerpt)
                    yield Snippet(type(entry).__name__.lower(), *excerpt, end - left)


def _read(file: LogFile, ranges: Ranges | None) -> Iterator[bytes]:
    if ranges is None:
        data = log.read(file.path)
        yield from (data[start:end] for start, end in passages.cut(data, size=_STRIDE))
        return
    descriptor = os.open(file.path, os.O_RDONLY)
    try:
        yield from (os.pread(descriptor, end - start, start) for start, end in ranges)
    finally:
        os.close(descriptor)


def _is_title(text: str, file: LogFile) -> bool:
    """Whether the session still goes by this name."""
    return any(summary and summary.title == one_line(text, 200) for summary in listing.summaries([file]))


def _abbreviate(hits: list[Hit], found: list[LogFile]) -> None:
    starts = {hit.summary.id[: store.SHORT_ID] for hit in hits}
    alike = [file.id for file in found if file.name.partition("/")[2][: store.SHORT_ID] in starts] if hits else []
    for hit in hits:
        own = hit.summary.id
        others = (other for other in alike if other != own)
        shared = max((len(os.path.commonprefix([own, other])) for other in others), default=0)  # noqa: RUF071
        hit.prefix = own[: max(store.SHORT_ID, shared + 1)]
