"""What is shown when a session opens."""

from collections.abc import Iterator

from flux import paths
from flux.agent.agent import Agent
from flux.messages import Call, text_of
from flux.project import git
from flux.sessions import store
from flux.sessions.entries import Assistant, Entry, User
from flux.styled import Line, Span, clip
from flux.text import count

_EXCHANGES = 3
_LINES = 6


def recap(agent: Agent, columns: int) -> Iterator[Line]:
    """The last few exchanges of a resumed session, and what has been restored."""
    state = agent.state
    starts = [index for index, entry in enumerate(state.timeline) if isinstance(entry, User)][-_EXCHANGES:]
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        yield from _exchange(state.timeline[start:end], columns)
    facts = f" ({agent.session.id[: store.SHORT_ID]}, {count(len(state.turns), 'turn')})"
    yield ["Resumed ", *clip(Span(state.title, "bold"), max(20, columns - len(facts) - 8)), facts]
    yield Span(circumstances(agent), "dim")


def circumstances(agent: Agent) -> str:
    return f"{agent.model_name or 'no model'}, {agent.mode} mode, thinking {agent.thinking}, in {place(agent)}"


def place(agent: Agent) -> str:
    in_worktree = agent.project.tree != agent.project.root
    return paths.display(agent.cwd) + (
        f" (the worktree of {git.current_branch(agent.project.tree)})" if in_worktree else ""
    )


def _exchange(entries: list[Entry], columns: int) -> Iterator[Line]:
    asked = next(entry for entry in entries if isinstance(entry, User))
    replies = [entry for entry in entries if isinstance(entry, Assistant)]
    yield from (Span(f"> {line}", "bold") for line in _start(asked.text, 2, columns))
    if calls := sum(isinstance(part, Call) for reply in replies for part in reply.parts):
        yield Span(f"({count(calls, 'tool call')})", "dim")
    answer = next(filter(None, (text_of(reply.parts).strip() for reply in reversed(replies))), "")
    yield from _start(answer, _LINES, columns)
    yield ""


def _start(text: str, most: int, columns: int) -> list[str]:
    """About `most` rows of the text."""
    start = text[: most * (columns - 3)]
    lines = [line for line in start.split("\n") if line.strip()]
    return [*lines[: most - 1], f"{lines[:most][-1]} …"] if lines and (start != text or len(lines) > most) else lines
