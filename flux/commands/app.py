"""What a command works on: the agent in the open session, and what the front end offers."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from flux.agent import opening
from flux.agent.agent import Agent, Frontend
from flux.agent.opening import Flags
from flux.events import TurnEnded
from flux.sessions.entries import User
from flux.sessions.session import Session
from flux.styled import Line


class Pickers(Struct):
    """Lists to choose from, which only a terminal has. Each returns None if the user backs out."""

    row: Callable[[str, Sequence[Line]], int | None]
    session: Callable[[Agent], Path | None]


class App(Struct):
    agent: Agent
    flags: Flags
    columns: Callable[[], int]
    pickers: Pickers | None = None
    prefill: str = ""  # what the next prompt starts with
    listed: list[Path] = []  # the sessions that /history last numbered
    unsaved: list[Session] = []  # closed while they could not be written
    last_turn: TurnEnded | None = None
    leaving: bool = False

    @property
    def front(self) -> Frontend:
        return self.agent.front

    @property
    def interrupted(self) -> bool:
        return self.last_turn is not None and self.last_turn.status == "interrupted"

    def send(self, message: User) -> None:
        from flux.agent.turn import run_turn

        self.last_turn = run_turn(self.agent, message)

    def carried(self) -> Flags:
        """The choices in force, for a session that should go on with them."""
        agent = self.agent
        return Flags(agent.model_name, agent.thinking, agent.mode, agent.max_cost)

    def resume(self, path: Path) -> None:
        """A flag or a variable still beats that session's mode, but at the value that the user has since chosen."""
        pinned = self.flags.mode or self.agent.config.from_variable("agent.mode")
        flags = replace(self.flags, mode=self.agent.mode if pinned else "")
        self.switch(opening.resume(path, self.agent.cwd, flags, self.front, self.agent))

    def switch(self, agent: Agent) -> None:
        old, self.agent = self.agent, agent
        self._close(old, services=old.services is not agent.services)

    def close(self) -> None:
        for session in self.unsaved:
            session.close()
        self._close(self.agent, services=True)
        self.unsaved = [session for session in self.unsaved if session.trouble]

    def _close(self, agent: Agent, services: bool) -> None:
        agent.close()
        if agent.session.trouble:
            self.unsaved.append(agent.session)
        if services:
            agent.services.close()
