import json
import signal
import subprocess

import pytest

from tests.support.cli import COMMAND, call, results, wait_until
from tests.support.server import Reply


def test_only_the_answer_goes_to_stdout(flux, serve):
    provider = serve(Reply("Let me see.", [("glob", {"pattern": "*"})]), "The answer.")
    (flux.project / "secret.txt").write_text("not attached")
    done = flux.run("-p", "explain", stdin="piped @secret.txt\n")
    assert done.stdout == "The answer.\n"
    assert "Let me see." in done.stderr and "glob" in done.stderr
    assert provider.requests[0].texts("user")[-1] == "explain\n\npiped @secret.txt"
    assert "not attached" not in provider.requests[0].text


def test_json_events(flux, serve):
    serve(call("bash", command="echo hi"), "Said hi.")
    events = [json.loads(line) for line in flux.run("-p", "go", "--json", "--mode", "yolo").stdout.splitlines()]
    assert next(event for event in events if event["type"] == "tool_ended")["output"] == "hi\n"
    assert "".join(event["text"] for event in events if event["type"] == "text_delta") == "Said hi."
    assert events[-1] | {"cost": 0} == {
        "type": "turn_ended", "session_id": flux.logs()[0].stem, "status": "done", "answer": "Said hi.", "cost": 0,
    }  # fmt: skip


def test_with_nobody_to_ask_the_answer_is_no(flux, serve):
    provider = serve(call("write", path="x", content="1"), "Could not.", call("bash", command="touch x"))
    assert flux.run("-p", "write").stdout == "Could not.\n"
    flux.say("run it", "y")
    assert not (flux.project / "x").exists()
    assert "nobody is here" in results(provider.requests[1])[0]
    assert provider.requests[-1].texts("user")[-1] == "y"


@pytest.mark.parametrize(
    "args",
    [
        ["-p", " "],
        ["--json"],
        ["--mode", "wild"],
        ["-c", "--resume", "a"],
        ["--resume"],
        ["fix", "it"],
        ["--max-cost", "nan"],
    ],
)
def test_misuse(flux, args):
    assert "Error:" in flux.run(*args, code=2).stderr


def test_failure_and_nothing_to_continue(flux, serve):
    serve(Reply("bad key", status=401))
    assert "no session to continue" in flux.run("-c", "-p", "hi", code=1).stderr
    done = flux.run("-p", "hi", code=1)
    assert done.stdout == "" and "bad key" in done.stderr


def test_an_interrupt_keeps_what_arrived(flux, serve):
    provider = serve(Reply("Half of it", hang=60))
    process = flux.spawn("-p", "go", stdin=subprocess.DEVNULL)
    wait_until(lambda: flux.logs() and b"Half of it" in flux.logs()[0].read_bytes())
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 130
    assert flux.entries("spend")[0]["cost"] > 0
    flux.run("-c", "-p", "go on")
    assert provider.requests[-1].texts("assistant") == ["Half of it"]


def test_a_closed_pipe_ends_flux_quietly(flux, serve):
    serve(Reply("word " * 2000, pause=0.002))
    process = flux.spawn()
    process.stdin.write(b"go\n")
    process.stdin.close()
    process.stdout.read(10)
    process.stdout.close()
    assert (process.wait(20), process.stderr.read()) == (141, b"")
    assert flux.entries("assistant")[0]["parts"][0]["text"].startswith("word")


def test_an_ascii_locale(flux, serve):
    provider = serve(Reply("naïve 漢字", [("glob", {"pattern": "*"})]), "日本語")
    assert "日本語" in flux.say("héllo", env={"LANG": "C", "LC_ALL": "C"})
    assert provider.requests[0].texts("user")[-1] == "héllo"


def test_a_flag_beats_the_environment_then_the_session_then_the_config(flux, serve):
    provider = serve()
    del flux.env["FLUX_MODEL"]
    flux.write_home("config.toml", 'model = "anthropic/claude-opus-4-8"')
    flux.run("-p", "1")
    flux.run("-c", "-p", "2", "--model", "anthropic/claude-opus-5", env={"FLUX_MODEL": "anthropic/claude-sonnet-5"})
    flux.run("-c", "-p", "3")
    flux.run("-c", "-p", "4", env={"FLUX_MODEL": "anthropic/claude-sonnet-5"})
    models = [request.body["model"].removeprefix("claude-") for request in provider.requests]
    assert models == ["opus-4-8", "opus-5", "opus-5", "sonnet-5"]


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-"])
def test_a_closed_standard_stream(flux, serve, closed):
    provider = serve()
    done = subprocess.run(["sh", "-c", f'"$0" -p hi </dev/null {closed}', *COMMAND], env=flux.env, cwd=flux.project)
    assert done.returncode == 0 and len(provider.requests) == 1


def test_a_skill_takes_piped_input(flux, serve):
    provider = serve()
    flux.write_home("skills/lint/SKILL.md", "---\nname: lint\ndescription: Lints\n---\nCheck $ARGUMENTS well.")
    flux.run("-p", "/lint names", stdin="a diff")
    assert "Check names well." in provider.requests[0].text and "a diff" in provider.requests[0].text


def test_ctrl_c_ends_a_script(flux, serve):
    provider = serve(Reply("Slow", hang=60))
    process = flux.spawn()
    process.stdin.write(b"first\nsecond\n")
    process.stdin.close()
    process.stdout.read(4)
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 130 and len(provider.requests) == 1
