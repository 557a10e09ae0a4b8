"""Starting a session or resuming one: its directory, its settings, and an agent to work in it."""

import os
import typing
from pathlib import Path

from msgspec import Struct

from flux import config, paths
from flux.agent.agent import Agent, Frontend, Services
from flux.agent.tracking import Tracker
from flux.config import Mode
from flux.errors import FluxError
from flux.events import Notice, confirm
from flux.mcp.servers import Servers
from flux.permissions.gate import Gate
from flux.project import git
from flux.project.identity import Project, identify, last_root
from flux.providers import catalog
from flux.sessions import store
from flux.sessions.entries import VERSION, Header
from flux.sessions.session import Session, SessionBusy
from flux.sessions.state import State
from flux.text import count


class Flags(Struct):
    """Choices that beat the environment, the session and the config."""

    model: str = ""
    thinking: str = ""
    mode: str = ""
    max_cost: float | None = None


def start(cwd: Path, flags: Flags, front: Frontend, old: Agent | None = None) -> Agent:
    """An agent in a new session. It takes over the services of `old`, if that is in the same project."""
    project = identify(cwd)
    worktree = str(project.tree) if project.tree != project.root else ""
    branch = git.current_branch(project.tree) if project.git_dir else ""
    header = Header(VERSION, store.new_id(), str(cwd), str(project.root), worktree, branch)
    return equip(Session.new(project.id, header), project, cwd, flags, front, old)


def resume(path: Path, here: Path, flags: Flags, front: Frontend, old: Agent | None = None) -> Agent:
    session = _opened(path, front)
    try:
        if damaged := session.state.damaged:
            front.warn_once(
                f"Passed over {count(damaged, 'damaged line')} in {paths.display(path)}. The rest is whole."
            )
        cwd = _directory(session.state.header, path.parent.name, here, front)
        return equip(session, identify(cwd), cwd, flags, front, old)
    except BaseException:
        session.close()
        raise


def equip(session: Session, project: Project, cwd: Path, flags: Flags, front: Frontend, old: Agent | None) -> Agent:
    loaded, state = config.load(project.tree), session.state
    settings = loaded.settings
    front.warn_once(*loaded.warnings)

    def chosen(flag: str, key: str, logged: str, configured: str | None) -> str:
        return flag or (configured if loaded.from_variable(key) else logged or configured) or ""

    model = chosen(flags.model, "model", state.model, settings.model)
    if not model and (model := catalog.default_model() or ""):
        front.emit(Notice(f"Using {model}, since its key is set. /model chooses another."))
    mode = chosen(flags.mode, "agent.mode", state.mode if state.mode in config.MODES else "", settings.agent.mode)
    if old and old.project == project:
        services = old.services
    else:
        services = Services(Servers(project, settings.mcp))
        services.mcp.start()
    session.on_trouble = lambda: front.emit(_saving_notice(session))
    if session.trouble:
        session.on_trouble()
    gate = Gate(project, cwd, settings.permissions)
    front.warn_once(*gate.warnings())
    return Agent(
        session=session, project=project, cwd=cwd, config=loaded, front=front, services=services,
        gate=gate, tracker=Tracker(project, session, front.warn_once),
        model_name=_spelled(model, front, must_exist=bool(flags.model) and not old), mode=typing.cast(Mode, mode),
        thinking=chosen(flags.thinking, "agent.thinking", state.thinking, settings.agent.thinking),
        max_cost=settings.agent.max_cost if flags.max_cost is None else flags.max_cost,
    )  # fmt: skip


def _spelled(model: str, front: Frontend, must_exist: bool) -> str:
    """The model's full name. One that cannot be found does not keep the user from their history."""
    try:
        return catalog.find_model(model).name if model else ""
    except FluxError as error:
        if must_exist:
            raise
        front.warn_once(str(error))
        return model


def _saving_notice(session: Session) -> Notice:
    if not session.trouble:
        return Notice("Saving works again, and nothing was lost.")
    return Notice(f"Not saving: {session.trouble}. flux keeps the conversation in memory and keeps trying.", "error")


def _opened(path: Path, front: Frontend) -> Session:
    try:
        return Session.open(path)
    except SessionBusy as busy:
        if not confirm(front.ask, f"Continue in a branch of that session?\n{busy}"):
            raise FluxError(f"{busy} Close it there, or resume it in a terminal to branch it.") from None
    state = State.load(path)
    return Session.fork(path, state, f"{state.title} (branch)")


def _directory(header: Header, project_id: str, here: Path, front: Frontend) -> Path:
    """Where the session worked, following its project if that has moved."""
    if last_root(project_id) != here:
        identify(here)  # which tells flux where the project is, if it has just been moved here
    root = last_root(project_id) or Path(header.root or here)
    if not header.cwd:
        here = root if root.is_dir() else here
        front.warn_once(
            f"The line that names this session's directory is damaged. It goes on in {paths.display(here)}."
        )
        return here
    cwd, tree = Path(header.cwd), Path(header.worktree or header.root)
    if header.worktree and not git.own_folder(tree).exists():
        _recreate_worktree(header, root, front)
    elif not header.worktree and cwd.is_relative_to(tree) and not (root in tree.parents and tree.is_dir()):
        cwd, tree = root / cwd.relative_to(tree), root
    if os.path.isdir(cwd):
        return cwd
    gone = f"This session's directory, {paths.display(cwd)}, is gone."
    if tree.is_dir():
        here = tree
    elif front.attended or header.worktree:  # work meant for a worktree never lands elsewhere unasked
        if not confirm(front.ask, f"{gone} Go on in {paths.display(here)}?"):
            raise FluxError(f"{gone} To go on elsewhere, resume it there in a terminal.")
        return here
    front.warn_once(f"{gone} It goes on in {paths.display(here)}.")
    return here


def _recreate_worktree(header: Header, root: Path, front: Frontend) -> None:
    from flux.project import worktrees

    try:
        worktrees.recreate(identify(root), tree := Path(header.worktree), header.branch)
    except FluxError as error:
        front.warn_once(f"This session's worktree could not be recreated. {error}")
    else:
        front.emit(Notice(f"Recreated the worktree {paths.display(tree)} from {git.current_branch(tree)}."))
