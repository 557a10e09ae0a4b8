"""Forking a conversation, merging a fork back, and rewinding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from flux.agent import ledger, models, opening, rewinding, summarising, warming
from flux.commands.app import App
from flux.commands.registry import Completions, command, words
from flux.context.system import prompt_text
from flux.errors import FluxError
from flux.events import Question
from flux.sessions import listing, store
from flux.sessions.entries import Changes, Forked, User
from flux.sessions.listing import Summary
from flux.sessions.session import Session
from flux.styled import Line, Span, clip
from flux.text import age, count, one_line

_LISTED_FILES = 40


@command("/branch [name]", "Fork the conversation, or draw its tree of forks")
def branch(app: App, name: str) -> Iterable[Line]:
    old = app.agent
    if not old.session.started:
        raise FluxError("Nothing has been said yet, so there is nothing to branch.")
    if not name:
        return _tree(app)
    old.tracker.settle()
    fork = Session.fork(old.session.path, old.state, one_line(name, 200))
    app.switch(opening.equip(fork, old.project, old.cwd, app.carried(), app.front, old))
    app.agent.spent_in_forks = old.spent_in_forks
    warming.keep_warm(app.agent, idle=True)
    return [f"Now on the branch {fork.state.title} ({fork.id[: store.SHORT_ID]}). /merge takes its findings back."]


def _tree(app: App) -> Iterator[Line]:
    session, children = app.agent.session, defaultdict[str, list[Summary]](list)
    lineage = session.state.header.lineage
    family = {s.id: s for s in listing.recent(session.path.parent.name) if lineage in (s.id, s.parent, *s.ancestors)}
    for summary in sorted(family.values(), key=lambda summary: summary.created):
        above = (summary.parent, *reversed(summary.ancestors))  # a deleted parent's place goes to the next one up
        children[next((each for each in above if each in family), "")].append(summary)
    waiting = [(root, "", "") for root in reversed(children[""])]
    while waiting:
        summary, stem, indent = waiting.pop()
        current = summary.id == session.id
        yield clip([
            Span(stem, "dim"), Span(one_line(summary.title, 32), "bold" if current else ""),
            Span(" ← current" if current else "", "good"), Span(f"  {summary.id[: store.SHORT_ID]}", "accent"),
            Span(f"  {count(summary.turns, 'turn')}, {age(summary.updated)}", "dim"),
        ], app.columns())  # fmt: skip
        for index, child in enumerate(reversed(children[summary.id])):
            waiting.append((child, indent + ("├─ " if index else "└─ "), indent + ("│  " if index else "   ")))


@command("/merge [--yes]", "Add this fork's findings to its parent, and go back", words("--yes"))
def merge(app: App, argument: str) -> Iterator[Line]:
    fork, front = app.agent, app.front
    state = fork.state
    if not state.header.parent:
        raise FluxError("This session is not a fork, so it has no parent to merge into. /branch NAME makes one.")
    path = store.log_path(fork.session.path.parent.name, state.header.parent)
    if not path.exists():
        raise FluxError(f"The parent has been deleted. `flux sessions restore {path.stem}` may bring it back.")
    forked = max((entry.n for entry in state.entries if isinstance(entry, Forked)), default=0)
    own = [entry for entry in state.timeline if entry.n > forked]
    first = next((entry for entry in own if isinstance(entry, User)), None)
    if first is None:
        raise FluxError("Nothing has been said in this fork, so there is nothing to merge.")
    parent = Session.open(path)  # first, so that no summary is paid for in vain
    try:
        model = models.ready(fork)
        instruction = prompt_text("merge").format(start=one_line(first.text, 200), words=summarising.words_for(model))
        summary = summarising.summarise(fork, model, instruction, own)
        question = Question(f"Add this to {parent.state.title}?", ["yes", "no"], summary)
        answer = None if argument == "--yes" else front.ask(question)
        if argument != "--yes" and (answer is None or answer.choice != "yes"):
            yield from summary.split("\n") if answer is None else []
            raise FluxError("Not merged." + " With nobody to approve it, use /merge --yes." * (answer is None))
        fork.tracker.settle()
        for entry in state.timeline:  # so that a rewind in the parent takes the fork's edits back too
            if isinstance(entry, Changes) and entry.n > forked and entry.files:
                parent.append(Changes(entry.files))
        parent.append(User(f'Findings from the branch "{state.title}":\n{summary}', source="merge"))
        flags = opening.Flags(parent.state.model, parent.state.thinking, fork.mode, fork.max_cost)
        app.switch(opening.equip(parent, fork.project, fork.cwd, flags, front, fork))
        app.agent.spent_in_forks = max(0, ledger.spent(fork) - ledger.spent(app.agent))
    finally:
        if app.agent.session is not parent:
            parent.close()
    yield f"Merged {state.title} into {parent.state.title}, and switched back to it."


def _turn_numbers(app: App) -> Completions:
    turns = [(str(n), one_line(turn.text)) for n, turn in enumerate(reversed(app.agent.state.turns[-20:]), 1)]
    return [*turns, *[("undo", "take back the last rewind")] * bool(app.agent.state.rewinds)]


@command("/rewind [n|undo]", "Take the conversation and the files back n turns", _turn_numbers)
def rewind(app: App, argument: str) -> Iterator[Line]:
    turns = app.agent.state.turns[::-1]
    if argument.lower() == "undo":
        rewound = rewinding.undo(app.agent)
        yield from ["Undid the rewind.", *_files(rewound)]
        return
    if not turns:
        raise FluxError("There is no turn to rewind.")
    if not argument:
        rows = [[Span(f"{n:>3}  ", "dim"), Span(one_line(turn.text, 200))] for n, turn in enumerate(turns, 1)]
        if not app.pickers:
            yield from (clip(row, app.columns()) for row in rows)
            yield "/rewind N goes back to before that turn."
            return
        if (index := app.pickers.row("Go back to before which turn?", rows)) is None:
            return
        argument = str(index + 1)
    if not (argument.isdecimal() and 1 <= int(argument[:9]) <= len(turns)):
        raise FluxError(f"Cannot rewind {argument}. Give a number of turns from 1 to {len(turns)}, or undo.")
    turn = turns[int(argument) - 1]
    rewound = rewinding.rewind(app.agent, turn)
    app.prefill = turn.text if turn.source == "typed" else ""
    yield f"Rewound {count(int(argument), 'turn')}, to before: {one_line(turn.text, 50)}"
    yield from _files(rewound)
    yield Span("/rewind undo reverses this.", "dim")


def _files(rewound: rewinding.Rewound) -> Iterator[Line]:
    for path, (_, now) in sorted(rewound.restored.items())[:_LISTED_FILES]:
        yield [Span("  restored " if now else "  removed  ", "dim"), path]
    if (more := len(rewound.restored) - _LISTED_FILES) > 0:
        yield Span(f"  and {count(more, 'more file')}", "dim")
    for path in rewound.uncovered:
        yield [Span("  left     ", "warning"), path, Span(" (no checkpoint holds a change to it)", "dim")]
    for path in rewound.kept:
        yield [Span("  kept     ", "warning"), path, Span(" (changed since the agent wrote it)", "dim")]
