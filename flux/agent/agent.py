"""What a turn works with. It holds things; the modules beside it do the work."""

import threading
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct, field

from flux.agent.tracking import Tracker
from flux.config import Config, Mode, Settings
from flux.context import measure
from flux.context.view import View, view
from flux.events import Ask, Emit, Notice
from flux.mcp.servers import Servers
from flux.permissions.gate import Gate
from flux.project.identity import Project
from flux.sessions.entries import Choice, Purpose
from flux.sessions.session import Session
from flux.sessions.state import State


class Frontend(Struct):
    """How the core reaches the user."""

    emit: Emit
    ask: Ask
    attended: bool  # whether anybody can answer
    warned: set[str] = set()

    def warn_once(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self.warned:
                self.warned.add(warning)
                self.emit(Notice(warning, "warning"))


class Services(Struct):
    """Processes that outlast a session: the project's MCP servers, and model servers that flux runs itself."""

    mcp: Servers
    stack: ExitStack = field(default_factory=ExitStack)
    models: set[str] = set()
    windows: dict[str, int | None] = {}  # as local servers last reported them
    waited_for_mcp: bool = False

    def close(self) -> None:
        with self.stack:
            self.mcp.close()


class Agent(Struct, kw_only=True):
    session: Session
    project: Project
    cwd: Path
    config: Config
    front: Frontend
    services: Services
    gate: Gate
    tracker: Tracker
    model_name: str
    thinking: str
    mode: Mode
    max_cost: float | None
    purpose: Purpose = "agent"
    payer: "Agent | None" = None  # for a side conversation, the agent whose ledger and budget it draws on
    warming: ExitStack = field(default_factory=ExitStack)  # closing it ends any cache warming
    refreshing: threading.Lock = field(default_factory=threading.Lock)  # held while a refresh is on its way
    sending: bool = False  # a request is on its way, which renews the cache by itself
    crowded: bool = False  # the user has been told that compacting would not help
    spent_in_forks: float = 0  # by forks that were merged back, which the budget still counts
    measured: tuple[int, int] = (0, 0)  # the last entry when `used` was worked out, and the result

    @property
    def state(self) -> State:
        return self.session.state

    @property
    def settings(self) -> Settings:
        return self.config.settings

    def view(self) -> View:
        return view(self.state.timeline)

    def used(self) -> int:
        """Tokens that the next request would hold."""
        if self.measured[0] != (last := self.state.last_n):
            self.measured = (last, measure.used(self.state.timeline, self.view()))
        return self.measured[1]

    def record_choices(self) -> None:
        state = self.state
        pairs = ((self.model_name, state.model), (self.thinking, state.thinking), (self.mode, state.mode))
        if any(changed := [now if now != logged else "" for now, logged in pairs]):
            self.session.append(Choice(*changed))

    def close(self) -> None:
        self.warming.close()
        if self.refreshing.acquire(timeout=3):  # so that its cost is logged
            self.refreshing.release()
        self.tracker.settle()
        self.session.close()
