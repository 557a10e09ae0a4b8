"""The `recall` tool: anything in the session's log or artifacts, however long ago it left the context."""

import itertools
import re
from collections.abc import Iterator

from msgspec import Struct

from flux.errors import ToolError
from flux.messages import Call
from flux.permissions.gate import Action
from flux.sessions.entries import Assistant, Entry, Result, User
from flux.text import count, one_line
from flux.tools.tool import Outcome, Plan, Workspace, tool

_AROUND = 200  # characters on each side of a match
_PER_ENTRY = 3
_SHOWN = 16


class Arguments(Struct):
    query: str


@tool
def recall(arguments: Arguments, workspace: Workspace) -> Plan:
    """Search all of this session, compacted and pruned parts and saved logs included, for some text.
    The query "#12" returns entry 12 whole."""
    query = arguments.query.strip()
    if not query:
        raise ToolError("The query is empty.")
    if number := re.fullmatch(r"#(\d{1,9})(?:\+(\d{1,9}))?", query):
        return Plan(query, Action(), lambda: _fetch(int(number[1]), int(number[2] or 0), workspace))
    return Plan(query, Action(), lambda: _search(query, workspace))


def _fetch(number: int, start: int, workspace: Workspace) -> Outcome:
    from flux.sessions.matching import texts

    text = "\n".join(text for entry in workspace.state.entries if entry.n == number for text in texts(entry))
    if not text:
        raise ToolError(f"There is no entry #{number}. Search for some text instead.")
    page = text[start:].encode()[: workspace.limit].decode(errors="ignore")
    more = f'\n[recall "#{number}+{start + len(page)}" goes on]' if start + len(page) < len(text) else ""
    return Outcome(Result("", page + more), count(len(page), "character"))


def _search(query: str, workspace: Workspace) -> Outcome:
    """The whole phrase if it is anywhere, or else the entries that hold all of its words."""
    hits = list(_hits([query], workspace)) or list(_hits(query.split(), workspace) if " " in query else ())
    brief = count(len(hits), "match", "matches")
    most = max(2, min(_SHOWN, workspace.limit // (3 * _AROUND)))
    if len(hits) > most:
        hits[most // 2 : -(most // 2)] = [f"[{len(hits) - most // 2 * 2} more matches in between; narrow the query]"]
    return Outcome(Result("", "\n\n".join(hits) or "Nothing in this session matches. Try fewer words."), brief)


def _hits(words: list[str], workspace: Workspace) -> Iterator[str]:
    from flux.sessions.matching import find

    for label, text, is_file in _sources(workspace):
        if not all(next(find(text, word), None) for word in words):
            continue
        shown_to = 0
        for start, end in itertools.islice(find(text, max(words, key=len)), _PER_ENTRY):
            if start >= shown_to:
                shown_to = end + _AROUND
                place = f", line {text.count(chr(10), 0, start) + 1}" if is_file else ""
                yield f"{label}{place}:\n{text[max(0, start - _AROUND) : shown_to].strip()}"


def _sources(workspace: Workspace) -> Iterator[tuple[str, str, bool]]:
    """Each text with its label, and whether it is a file. Earlier recalls would only repeat what they found."""
    from flux.sessions.matching import texts

    recalls: set[str] = set()
    standing = {entry.n for entry in workspace.state.timeline}
    for entry in workspace.state.entries:
        if isinstance(entry, Assistant):
            recalls = {part.id for part in entry.parts if isinstance(part, Call) and part.name == "recall"}
            entry = Assistant([p for p in entry.parts if getattr(p, "name", "") != "recall"], entry.model, n=entry.n)
        if not isinstance(entry, (User, Assistant, Result)) or (isinstance(entry, Result) and entry.call_id in recalls):
            continue
        label = f"#{entry.n} {_label(entry)}{'' if entry.n in standing else ' (taken back by a rewind)'}"
        saved = workspace.project.artifacts / entry.artifact if not isinstance(entry, Assistant) else None
        if saved and saved.is_file():
            yield f"{label}, saved in {saved}", saved.read_bytes().decode(errors="replace"), True
        yield label, "\n".join(texts(entry)), False


def _label(entry: Entry) -> str:
    if isinstance(entry, Result):
        return f"output of {one_line(entry.command or entry.path, 60) or 'a tool'}"
    return "user" if isinstance(entry, User) else "you"
