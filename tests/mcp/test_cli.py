"""MCP servers through the real command."""

import json
import sys

import pytest

from tests.mcp.helpers import ODD_SERVER, SDK_SERVER, is_running
from tests.support.cli import KEY, breaks, call, results, wait_until
from tests.support.server import Reply


def configure(flux, *args, allow=()):
    entry = f"[mcp.odd]\ncommand = {json.dumps(sys.executable)}\nargs = {json.dumps([ODD_SERVER, *args])}\n"
    flux.write_home("config.toml", f"{entry}[permissions]\nallow = {json.dumps(list(allow))}\n")


@pytest.mark.parametrize("api", ["anthropic", "openai-chat"])
def test_tools_pass_the_gate_and_the_output_limit(flux, serve, api):
    configure(flux, allow=["mcp__odd__result"])
    flood = {"content": [{"type": "text", "text": "line\n" * 12_000}]}
    provider = serve(Reply(calls=[("mcp__odd__result", flood), ("mcp__odd__facts", {})]), api=api)
    shown = flux.say("go", "/mcp")
    limited, refused = results(provider.requests[-1])
    assert (len(limited) < 40_000, refused[:7], breaks(provider)) == (True, "Refused", 0)
    assert all(word in shown for word in ("ready", "6 tools", "tokens"))


def test_a_server_sees_no_key_and_ends_when_flux_is_killed(flux, serve):
    configure(flux, "stubborn", allow=["mcp__odd"])
    provider = serve(call("mcp__odd__facts"), call("mcp__odd__hang"))
    with flux.spawn("-p", "go") as process:
        process.stdin.close()
        wait_until(lambda: len(provider.requests) == 2)
        process.kill()
    seen = json.loads(results(provider.requests[-1])[0])
    assert "ANTHROPIC_API_KEY" not in seen["env"] and KEY not in str(seen)
    wait_until(lambda: not any(map(is_running, seen["pids"])))


def test_a_dead_server_does_not_end_the_turn(flux, serve):
    flux.write_home("config.toml", '[mcp.gone]\ncommand = "no-such-program"\n')
    serve("Fine.")
    done = flux.run("-p", "go")
    assert (done.stdout.strip(), "cannot run no-such-program" in done.stderr) == ("Fine.", True)


def test_a_projects_server_runs_only_after_a_yes(flux, serve, terminal):
    script = f"touch started; exec {sys.executable} {SDK_SERVER}"
    entry = {"command": "sh", "args": ["-c", script]}
    (flux.project / ".mcp.json").write_text(json.dumps({"mcpServers": {"sdk": entry}}))
    serve()
    flux.say("go", "yes", "/mcp", args=["--mode", "yolo"])
    assert not (flux.project / "started").exists()
    screen = terminal()
    screen.enter("/mcp")
    screen.expect("n no")
    assert "touch started" in screen.text and not (flux.project / "started").exists()
    screen.send("y\r")
    screen.until((flux.project / "started").exists, "the server to start")
    (flux.project / "started").unlink()
    flux.say("go")
    assert (flux.project / "started").exists()
