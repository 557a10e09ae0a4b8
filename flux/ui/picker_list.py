"""What the session picker lists, and what it does to a session."""

from collections.abc import Callable

from msgspec import Struct

from flux.sessions import listing, trash
from flux.sessions.listing import Summary
from flux.sessions.naming import rename
from flux.sessions.search import Snippet, search
from flux.sessions.store import SHORT_ID
from flux.text import one_line

ROWS = 20


class Wanted(Struct):
    query: str
    everywhere: bool


class Found(Struct):
    rows: list[Summary]
    snippets: dict[str, list[Snippet]] = {}  # by session id
    more: bool = False


class SessionList:
    def __init__(self, project_id: str, current: str, rename_current: Callable[[str], None] | None) -> None:
        self.project_id = project_id
        self.current = current
        self.everywhere = False
        self.cursor = 0
        self.message = ""
        self._rename_current = rename_current
        self.wanted = self._shown = Wanted("", False)
        self.found = self.fetch(self.wanted)

    @property
    def rows(self) -> list[Summary]:
        return self.found.rows

    @property
    def chosen(self) -> Summary | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def waiting(self) -> bool:
        return self._shown is not self.wanted

    def move(self, step: int) -> None:
        self.cursor = max(0, min(len(self.rows) - 1, self.cursor + step))

    def want(self, query: str) -> Wanted:
        self.wanted = Wanted(query, self.everywhere)
        return self.wanted

    def fetch(self, wanted: Wanted) -> Found:
        """This may run in any thread."""

        def outdated() -> bool:
            return wanted is not self.wanted

        if outdated():
            return Found([])
        if not wanted.query:
            return Found(listing.recent(None if wanted.everywhere else self.project_id, ROWS))
        hits, more = search(wanted.query, self.project_id, everywhere=wanted.everywhere, limit=ROWS, cancelled=outdated)
        return Found([hit.summary for hit in hits], {hit.summary.id: hit.snippets for hit in hits}, more)

    def show(self, wanted: Wanted, found: Found) -> None:
        if wanted is self.wanted:
            self._shown, self.found, self.cursor = wanted, found, 0

    def rename(self, name: str) -> None:
        chosen, name = self.rows[self.cursor], one_line(name, 200)
        if not name:
            return
        if chosen.id == self.current and self._rename_current:
            self._rename_current(name)
        else:
            rename(chosen.path, name)
        chosen.title = name

    def delete(self) -> None:
        chosen = self.rows[self.cursor]
        trash.delete(chosen.path)
        self.message = f"Deleted. To undo: flux sessions restore {chosen.id[:SHORT_ID]}"
        if self.wanted.query:
            self.rows.remove(chosen)
        else:
            self.found = self.fetch(self.wanted)
        self.move(0)
