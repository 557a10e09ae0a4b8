"""One connection to a server, in either generation of the protocol."""

import base64
import itertools
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

from flux import __version__
from flux.mcp.protocol import Disconnected, Failure, Refused, TimedOut, Transport
from flux.messages import Json
from flux.text import one_line

STATELESS = "2026-07-28"  # no handshake: each request says who is asking
WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")

PROBE_SECONDS = 3.0
START_SECONDS = 60.0
CALL_SECONDS = 300.0  # without an answer or a report of progress
LONGEST_SECONDS = 3600.0
MAX_TOOLS = 1000

_CLIENT = {"name": "flux", "version": __version__}
_INTRODUCTION = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": _CLIENT,
}
_UNSUPPORTED_VERSION, _NO_SUCH_METHOD = -32022, -32601


class Client:
    def __init__(self, open_transport: Callable[[], Transport]) -> None:
        self.version = STATELESS
        self.transport = open_transport()
        self._open = open_transport
        self._ids = itertools.count(1)

    def connect(self) -> None:
        """Try the newer generation, and take any refusal or silence as a sign of the older one."""
        with suppress(Disconnected):  # early SDKs crash on a method that they do not know
            with suppress(Refused, TimedOut):
                if _offers_stateless(self._request("server/discover", {}, PROBE_SECONDS), "supportedVersions"):
                    return
            self._shake_hands()
            return
        self._start_over()

    def tools(self) -> list[Json]:
        found: list[Any] = []
        params: Json = {}
        for _ in range(MAX_TOOLS):
            try:
                page = self._request("tools/list", params, START_SECONDS)
            except Refused as error:
                if error.code == _NO_SUCH_METHOD:
                    return []
                raise
            found += page["tools"] if isinstance(page.get("tools"), list) else []
            if len(found) > MAX_TOOLS:
                break
            if not page.get("nextCursor"):
                return [tool for tool in found if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
            params = {"cursor": page["nextCursor"]}
        raise Failure(f"lists more than {MAX_TOOLS:,} tools; have it offer fewer")

    def call(self, tool: Json, arguments: Json) -> Json:
        params = {"name": tool["name"], "arguments": arguments}
        headers = {"Mcp-Name": _header(tool["name"]), **dict(_mirrored(tool.get("inputSchema"), arguments))}
        try:
            result = self._request("tools/call", params, CALL_SECONDS, headers)
        except Refused as error:
            if self.version == STATELESS or error.status not in (400, 404):
                raise
            self._start_over()  # the server has forgotten the session, and has not run the tool
            result = self._request("tools/call", params, CALL_SECONDS, headers)
        if result.get("resultType") == "input_required":
            raise Failure("wants more input from the user to run this tool, which flux cannot give it")
        return result

    def _start_over(self) -> None:
        self.transport.close()
        self.transport = self._open()
        self._shake_hands()

    def _shake_hands(self) -> None:
        self.version = ""
        params = {"protocolVersion": WITH_HANDSHAKE[0], "capabilities": {}, "clientInfo": _CLIENT}
        try:
            version = self._request("initialize", params, START_SECONDS).get("protocolVersion")
        except Refused as error:
            if error.code != _UNSUPPORTED_VERSION or not _offers_stateless(error.data, "supported"):
                raise
            self.version = STATELESS  # a newer server after all, which was too slow for the probe
            return
        if version not in WITH_HANDSHAKE:
            raise Failure(f"speaks protocol version {one_line(str(version))}, which flux does not; update one of them")
        self.version = version
        self.transport.send({"method": "notifications/initialized"}, self._headers())

    def _request(self, method: str, params: Json, silence: float, mirrored: dict[str, str] | None = None) -> Json:
        request_id, headers, started = next(self._ids), self._headers(), time.monotonic()
        meta: Json = {"progressToken": request_id} if method == "tools/call" else {}
        if self.version == STATELESS:
            meta |= _INTRODUCTION
            headers |= {"Mcp-Method": method, **(mirrored or {})}
        request = {"id": request_id, "method": method, "params": params | ({"_meta": meta} if meta else {})}
        try:
            with closing(self.transport.exchange(request, headers, silence)) as messages:
                while "method" in (answer := next(messages)):
                    if time.monotonic() - started > LONGEST_SECONDS:
                        raise TimedOut(LONGEST_SECONDS)
        except (KeyboardInterrupt, TimedOut):
            if method == "tools/call":
                cancel = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
                self.transport.send(cancel, self._headers())
            raise
        result = answer.get("result")
        if not isinstance(result, dict):
            raise Refused(answer.get("error") or "no result")
        return result

    def _headers(self) -> dict[str, str]:
        return {"MCP-Protocol-Version": self.version} if self.version else {}


def _offers_stateless(data: Any, key: str) -> bool:
    return isinstance(data, dict) and isinstance(data.get(key), list) and STATELESS in data[key]


def _mirrored(schema: Any, value: Any) -> Iterator[tuple[str, str]]:
    """The arguments that the schema wants repeated in headers, for gateways to route by."""
    if not isinstance(schema, dict):
        return
    if isinstance(value, dict) and isinstance(properties := schema.get("properties"), dict):
        for name, item in value.items():
            yield from _mirrored(properties.get(name), item)
    elif isinstance(value, (str, int)) and re.fullmatch(
        r"(?a)[\w!#$%&'*+.^`|~-]+", str(schema.get("x-mcp-header", ""))
    ):
        yield f"Mcp-Param-{schema['x-mcp-header']}", _header(value if isinstance(value, str) else str(value).lower())


def _header(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?base64?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
