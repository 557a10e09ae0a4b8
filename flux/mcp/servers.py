"""All of a project's MCP servers, as the rest of flux sees them. With none configured, nothing more is imported."""

import os
import time
from typing import TYPE_CHECKING

from msgspec import Struct

from flux import paths
from flux.config import McpServer
from flux.errors import ToolError
from flux.events import Ask, Question
from flux.messages import Json, ToolSpec
from flux.project.identity import Project
from flux.text import one_line, revealed

if TYPE_CHECKING:
    from flux.mcp.project_file import Entry
    from flux.mcp.results import McpResult
    from flux.mcp.server import Server, State

PROJECT_FILE = ".mcp.json"


class ServerStatus(Struct):
    name: str
    source: str  # "config.toml" or ".mcp.json"
    state: "State"
    detail: str
    tools: list[ToolSpec]


class Servers:
    def __init__(self, project: Project, configured: dict[str, McpServer]) -> None:
        self._project, self._answers = project, project.store / "mcp-approvals.json"
        self._news: list[str] = []
        self._servers: dict[str, Server] = {}
        self._entries: dict[str, Entry] = {}  # of the project's servers
        self._waited: set[str] = set()
        for name, entry in configured.items():
            self._add(name, entry, from_project=False)
        if os.path.exists(project.tree / PROJECT_FILE):
            self._add_the_projects()

    def warnings(self) -> list[str]:
        """News for the user since the last call."""
        for server in self._servers.values():
            server.check()
        return [self._news.pop(0) for _ in range(len(self._news))]

    def start(self) -> None:
        """Start the user's servers and the project's approved ones, in the background."""
        for server in self._in_state("not started"):
            server.start()

    def approve(self, ask: Ask) -> None:
        """Ask about each of the project's entries that has no answer yet, and start those that get a yes."""
        for server in self._in_state("needs approval"):
            from flux.mcp import project_file

            entry = self._entries[server.name]
            effect = "connects to the address" if entry.server.url else "runs the command"
            title = f"Start the MCP server {one_line(revealed(server.name))} from {PROJECT_FILE}? That {effect} above."
            answer = ask(Question(title, ["yes", "no"], entry.text))
            if answer is None:
                return
            try:
                project_file.record(self._answers, entry, answer.choice == "yes")
            except OSError as error:
                self._news.append(f"The answer was not saved ({error.strerror}), so flux will ask again next time.")
            if answer.choice == "yes":
                server.start()
            else:
                self._decline(server)

    def starting(self) -> list[str]:
        return [server.name for server in self._in_state("starting")]

    def tools(self, wait: float) -> list[ToolSpec]:
        """Waits up to `wait` seconds for servers that are starting, but only once for each."""
        deadline = time.monotonic() + wait
        for server in self._in_state("starting"):
            if wait and server.name not in self._waited:
                self._waited.add(server.name)
                server.settled.wait(max(0, deadline - time.monotonic()))
        return [spec for _, (spec, _, _) in sorted(self._exposed().items())]

    def call(self, name: str, arguments: Json) -> "McpResult":
        from flux.mcp import results, schemas

        for server in self._in_state("starting"):  # a resumed session knows tools that are not listed yet
            if name.startswith(schemas.server_prefix(server.name)):
                server.settled.wait()
        if not (found := self._exposed().get(name)):
            raise ToolError(f"No running MCP server has the tool {name}. Go on without it.")
        _, server, tool = found
        return results.convert(server.call(tool, schemas.own_arguments(tool, arguments)))

    def status(self) -> list[ServerStatus]:
        exposed = [found for _, found in sorted(self._exposed().items())]
        statuses = []
        for name, server in sorted(self._servers.items()):
            server.check()
            source = PROJECT_FILE if server.from_project else "config.toml"
            tools = [spec for spec, owner, _ in exposed if owner is server]
            statuses.append(ServerStatus(name, source, server.state, server.detail, tools))
        return statuses

    def close(self) -> None:
        import threading

        closers = [threading.Thread(target=server.close) for server in self._servers.values()]
        for closer in closers:
            closer.start()
        for closer in closers:
            closer.join()

    def _add(self, name: str, entry: McpServer, from_project: bool) -> "Server":
        from flux.mcp.server import Server

        self._servers[name] = Server(name, entry, self._project.tree, from_project, self._news)
        return self._servers[name]

    def _add_the_projects(self) -> None:
        from flux.mcp import project_file, schemas

        answers = project_file.answers(self._answers)
        users = {schemas.server_prefix(name) for name in self._servers}
        for entry in project_file.read(self._project.tree / PROJECT_FILE, self._news):
            if schemas.server_prefix(entry.name) in users:  # it would inherit the allow rules for the user's server
                self._news.append(f"Ignored in {PROJECT_FILE}: {entry.name}, as config.toml has a server of that name.")
                continue
            self._entries[entry.name] = entry
            server = self._add(entry.name, entry.server, from_project=True)
            if answers.get(entry.digest) is True:
                server.state = "not started"
            elif entry.digest in answers:
                self._decline(server)

    def _decline(self, server: "Server") -> None:
        server.state, server.detail = "declined", f"delete {paths.display(self._answers)} to be asked again"

    def _in_state(self, state: "State") -> list["Server"]:
        return [server for server in self._servers.values() if server.state == state]

    def _exposed(self) -> dict[str, tuple[ToolSpec, "Server", Json]]:
        """Each tool by the name that the model knows it by. The order of a server's list changes no name."""
        exposed: dict[str, tuple[ToolSpec, Server, Json]] = {}
        for name, server in sorted(self._servers.items()):
            from flux.mcp import schemas

            for _, tool in sorted({tool["name"]: tool for tool in server.tools}.items(), reverse=True):
                spec = schemas.spec(name, tool, exposed)
                exposed[spec.name] = (spec, server, tool)
        return exposed
