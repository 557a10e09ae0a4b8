"""Keeping the model's system prompt, tools, date and mode up to date in the log."""

from flux.agent.agent import Agent
from flux.context import cache, system
from flux.events import Waiting
from flux.project import skills
from flux.providers.model import Model
from flux.sessions.entries import Prompt
from flux.tools import toolbox
from flux.tools.ask import ask
from flux.tools.external import external_tool
from flux.tools.tool import Tool

_MCP_PATIENCE = 3.0  # seconds, for the first message only; a server that is later joins at a later one


def tools(agent: Agent) -> dict[str, Tool]:
    if agent.purpose == "review":
        found = toolbox.READ_ONLY
    else:
        servers = agent.services.mcp
        # A session that goes on unattended keeps `ask`, since taking it out would lose the cache.
        logged = agent.state.last(Prompt)
        found = toolbox.ATTENDED if agent.front.attended or (logged and ask.spec in logged.tools) else toolbox.STANDARD
        found = [*found, *(external_tool(spec, servers) for spec in servers.tools(0))]
    return {tool.spec.name: tool for tool in found}


def wanted_prompt(agent: Agent) -> Prompt:
    """The system prompt and the tools as they should be now."""
    found, warnings = skills.discover(agent.project, agent.cwd)
    agent.gate.readable = [agent.project.artifacts, *(skill.path.parent for skill in found)]
    role = "review" if agent.purpose == "review" else "system"
    sections = system.sections(role, agent.project, agent.cwd, found, warnings)
    agent.front.warn_once(*warnings)
    return Prompt(sections, [tool.spec for tool in tools(agent).values()])


def brief(agent: Agent, model: Model) -> None:
    """Log whatever the model does not know yet. Runs before each turn, and after each break."""
    cheap = cache.break_is_cheap(agent.state.timeline, model, agent.thinking)
    if update := system.update(agent.view(), wanted_prompt(agent), cheap):
        agent.session.append(update)
    if agent.purpose == "agent" and (status := system.status(agent.view(), agent.mode)):
        agent.session.append(status)


def connect_mcp(agent: Agent) -> None:
    services, front = agent.services, agent.front
    services.mcp.approve(front.ask)
    if not services.waited_for_mcp and services.mcp.starting():
        front.emit(Waiting("Starting MCP servers"))
        services.mcp.tools(_MCP_PATIENCE)
        if late := services.mcp.starting():
            front.warn_once(f"Still starting, so not offered yet: MCP server {', '.join(late)}.")
    services.waited_for_mcp = True
    if unasked := [server.name for server in services.mcp.status() if server.state == "needs approval"]:
        front.warn_once(f"Not started: MCP server {', '.join(unasked)}. Run flux in a terminal once, to approve it.")
    front.warn_once(*services.mcp.warnings())
