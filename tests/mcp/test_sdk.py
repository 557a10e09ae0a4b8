"""Against the official SDK. MCP_OLD_PYTHON may name an interpreter that has a 1.x SDK, to test that too."""

import os
import signal
import socket
import subprocess
import sys
import threading

import pytest

from flux.config import McpServer
from flux.errors import ToolError
from flux.mcp import client
from tests.mcp.helpers import SDK_SERVER
from tests.support.cli import wait_until

OLD_PYTHON = os.environ.get("MCP_OLD_PYTHON")
GENERATIONS = ["stateless", "handshake", *(["old sdk"] if OLD_PYTHON else [])]


class Listener:
    def __init__(self, python):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.command = [python, SDK_SERVER, str(self.port)]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command)
        wait_until(self._listens)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture(params=GENERATIONS)
def generation(request, monkeypatch):
    if request.param == "handshake":  # the 2.x SDK speaks both, and answers in the one that it is addressed in
        monkeypatch.setattr(client.Client, "connect", client.Client._shake_hands)
    return request.param


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_servers_whole_life(connect, generation, transport, tmp_path, request):
    python = OLD_PYTHON if generation == "old sdk" else sys.executable
    entry = McpServer(command=python, args=[SDK_SERVER])
    if transport == "http":
        listener = Listener(python)
        request.addfinalizer(listener.stop)
        entry = McpServer(url=f"http://127.0.0.1:{listener.port}/mcp")
    servers = connect(sdk=entry)
    tools = servers.tools(60)
    assert servers.warnings() == []
    assert [tool.name[10:] for tool in tools] == ["crash", "echo", "fail", "geometry_total", "picture", "wait"]
    assert tools[1].schema == {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    assert (client.STATELESS in servers.status()[0].detail) == (generation == "stateless")

    for text in ("plain", " né\u2028文\r\nX-Injected: 1", "=?base64?eA==?="):
        assert servers.call("mcp__sdk__echo", {"text": text}).text == text
    assert servers.call("mcp__sdk__geometry_total", {"points": [{"x": 1, "y": 2}, {"x": 3, "y": 4}]}).text == "10"
    assert [image.media_type for image in servers.call("mcp__sdk__picture", {}).images] == ["image/png"]
    assert servers.call("mcp__sdk__fail", {}).is_error

    def interrupt():
        wait_until((tmp_path / "started").exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        servers.call("mcp__sdk__wait", {"folder": str(tmp_path)})
    wait_until((tmp_path / "cancelled").exists)
    assert servers.call("mcp__sdk__echo", {"text": "still here"}).text == "still here"

    if transport == "http":  # a server that has restarted has forgotten the session
        listener.stop()
        listener.start()
        assert servers.call("mcp__sdk__echo", {"text": "new session"}).text == "new session"
    with pytest.raises(ToolError, match="Whether the tool ran is unknown"):
        servers.call("mcp__sdk__crash", {})
    assert (servers.status()[0].state, servers.tools(0)) == ("failed", tools)
    if transport == "http":
        with pytest.raises(ToolError, match="was not run"):
            servers.call("mcp__sdk__echo", {"text": "x"})
    else:
        assert servers.call("mcp__sdk__echo", {"text": "back"}).text == "back"


def test_a_new_server_that_is_too_slow_for_the_probe_is_still_used(connect, monkeypatch):
    monkeypatch.setattr(client, "PROBE_SECONDS", 0.01)
    servers = connect(sdk=McpServer(command=sys.executable, args=[SDK_SERVER]))
    assert servers.call("mcp__sdk__echo", {"text": "late"}).text == "late"
