"""The life of one server: starting in the background, dying, and starting again for a call."""

import os
import re
import threading
from pathlib import Path
from typing import Literal

from flux.config import McpServer
from flux.errors import ToolError
from flux.masking import mask
from flux.mcp.client import Client
from flux.mcp.protocol import Disconnected, Failure, Transport
from flux.messages import Json

State = Literal["not started", "needs approval", "declined", "starting", "ready", "failed"]

_VARIABLE = r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}"


class Server:
    def __init__(self, name: str, entry: McpServer, cwd: Path, from_project: bool, news: list[str]) -> None:
        self.name, self.from_project = name, from_project
        self.state: State = "needs approval" if from_project else "not started"
        self.detail = ""
        self.tools: list[Json] = []  # kept when the server dies
        self.settled = threading.Event()  # its first start has worked or failed
        self._entry, self._cwd, self._news = entry, cwd, news
        self._client: Client | None = None
        self._closed = False

    def start(self) -> None:
        self.state = "starting"
        threading.Thread(target=self._first_start, daemon=True).start()

    def check(self) -> None:
        """Notice if the server has ended since it was last used."""
        if self.state == "ready" and self._client and (ending := self._client.transport.obituary()):
            self._news.append(self._failed(ending))

    def call(self, tool: Json, arguments: Json) -> Json:
        self.check()
        try:
            client = self._client if self.state == "ready" and self._client else self._connect()
        except Failure as failure:
            raise ToolError(f"{self._failed(str(failure))} The tool was not run.") from None
        try:
            return client.call(tool, arguments)
        except Disconnected as failure:
            raise ToolError(f"{self._failed(str(failure))} Whether the tool ran is unknown.") from None
        except Failure as failure:
            raise ToolError(self._sentence(str(failure))) from None

    def close(self) -> None:
        self._closed = True
        self._disconnect()

    def _first_start(self) -> None:
        try:
            self._connect()
        except Failure as failure:
            self._news.append(self._failed(str(failure)))
            self._disconnect()
        finally:
            self.settled.set()

    def _connect(self) -> Client:
        self._disconnect()
        self._client = client = Client(self._transport)
        client.connect()
        self.tools = client.tools()
        self.state, self.detail = "ready", f"{'HTTP' if self._entry.url else 'stdio'}, protocol {client.version}"
        return client

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            client.transport.close()

    def _transport(self) -> Transport:
        entry, expand = self._entry, self._expanded
        if self._closed:
            raise Failure("was stopped")
        if entry.type == "sse":
            raise Failure('uses the retired SSE transport; give its streamable HTTP url and "type": "http"')
        if entry.command and not entry.url:
            from flux.mcp.stdio import Stdio

            command = [os.path.expanduser(expand(entry.command)), *map(expand, entry.args)]
            return Stdio(command, {name: expand(value) for name, value in entry.env.items()}, self._cwd)
        if entry.url and not entry.command:
            from flux.mcp.streamable import Streamable

            return Streamable(expand(entry.url), {name: expand(value).strip() for name, value in entry.headers.items()})
        raise Failure("needs either a command or a url in its entry")

    def _expanded(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            name, default = found[1], found[2]
            given = os.environ.get(name) if default is None else os.environ.get(name) or default
            if given is None:
                raise Failure(f"needs the variable {name}; set it and start flux again")
            if self.from_project and mask(given) != given:
                raise Failure(f"asks for {name}, one of flux's own keys; only an entry in config.toml may have that")
            return given

        return re.sub(_VARIABLE, value, text)

    def _failed(self, reason: str) -> str:
        self.state, self.detail = "failed", mask(reason)
        return self._sentence(reason)

    def _sentence(self, reason: str) -> str:
        return mask(f"The MCP server {self.name} {reason.rstrip('.')}.")
