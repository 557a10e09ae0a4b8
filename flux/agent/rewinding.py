"""Taking the conversation and the files back to before a turn, and undoing that."""

from msgspec import Struct

from flux import paths
from flux.agent.agent import Agent
from flux.errors import FluxError
from flux.events import Question
from flux.sessions.entries import Changes, Checkpoint, Entry, Result, Rewind, User

Versions = dict[str, tuple[str, str]]


class Rewound(Struct):
    restored: Versions
    kept: list[str]  # files left alone, because the user had changed them
    uncovered: list[str] = []  # files that the agent wrote and that no checkpoint holds


def rewind(agent: Agent, turn: User) -> Rewound:
    agent.tracker.settle()
    later = [entry for entry in agent.state.timeline if entry.n > turn.n]
    steps, doubtful = _steps(agent, later)
    rewound = _reverse(agent, steps, doubtful, turn.n)
    covered = {paths.display(agent.project.tree / path, agent.cwd) for step in steps for path in step}
    rewound.uncovered = sorted({e.path for e in later if isinstance(e, Result) and e.changed} - covered)
    return rewound


def undo(agent: Agent) -> Rewound:
    """Whatever was done since the rewind is taken back first. It stays in the log, where search finds it."""
    if not agent.state.rewinds:
        raise FluxError("There is no rewind to undo.")
    agent.tracker.settle()
    last = agent.state.rewinds[-1][0]
    steps, doubtful = _steps(agent, [entry for entry in agent.state.timeline if entry.n > last.n])
    return _reverse(agent, [last.files, *steps], doubtful, 0)


def _steps(agent: Agent, entries: list[Entry]) -> tuple[list[Versions], set[str]]:
    """The changes in order, and the files of any bracket that a crash left open: anybody may have changed those."""
    marks = [entry for entry in entries if isinstance(entry, (Checkpoint, Changes))]
    steps: list[Versions] = []
    doubtful: set[str] = set()
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        if isinstance(mark, Changes):
            steps.append(mark.files)
        elif not isinstance(following, Changes):
            store = agent.tracker.store
            steps.append(store.changes(mark.tree, following.tree if following else store.snapshot()[0]))
            doubtful.update(steps[-1])
    return steps, doubtful


def _reverse(agent: Agent, steps: list[Versions], users: set[str], to: int) -> Rewound:
    wanted: dict[str, str] = {}
    left: dict[str, str] = {}  # as the agent last left each file
    for step in steps:
        for path, (before, after) in step.items():
            wanted.setdefault(path, before)
            if left.get(path, before) != before:
                users.add(path)
            left[path] = after
    restored: Versions = {}
    kept: list[str] = []
    if wanted:
        store = agent.tracker.store
        wanted = {path: wanted[path] for path in store.differing(wanted)}
        kept = _spared(agent, sorted(users.union(store.differing(left)).intersection(wanted)))
        restored = store.restore({path: version for path, version in wanted.items() if path not in kept})
    agent.warming.close()
    agent.session.append(Rewind(to, restored))
    return Rewound(restored, kept)


def _spared(agent: Agent, contested: list[str]) -> list[str]:
    if not contested:
        return []
    title = "These files were also changed outside the agent's work. Overwrite them?"
    answer = agent.front.ask(Question(title, ["yes", "no, keep them", "cancel"], "\n".join(contested)))
    if answer and answer.choice == "cancel":
        raise FluxError("Nothing was rewound.")
    return [] if answer and answer.choice == "yes" else contested
