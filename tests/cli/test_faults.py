"""Providers, disks and logs that misbehave."""

import json
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import KEY, breaks, call, results, wait_until
from tests.support.server import Reply

WIRES = pytest.mark.parametrize("api", ["anthropic", "openai-chat", "openai-responses"])
NOW = {"retry-after": "0"}


def chat_stream(*deltas, finish="tool_calls"):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas] + [
        {"choices": [{"delta": {}, "finish_reason": finish}]}
    ]
    return Reply(raw="".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode() + b"data: [DONE]\n\n")


def raw_call(index, call_id, arguments):
    return {"tool_calls": [{"index": index, "id": call_id, "function": {"name": "bash", "arguments": arguments}}]}


@WIRES
def test_retries_never_double_text_or_a_tool(flux, serve, api):
    append = [("bash", {"command": "echo x >> count"})]
    provider = serve(
        Reply("busy", status=429, headers={"retry-after": "0.3"}), Reply("Once only", append, cut=True),
        Reply("Once only, then more.", append), Reply(status=502, raw=b"<html>Bad gateway</html>", headers=NOW),
        api=api,
    )  # fmt: skip
    out = flux.say("go", args=["--mode", "yolo"])
    assert "Retrying in 0.3 s" in out and provider.requests[1].at - provider.requests[0].at >= 0.3
    assert out.count("Once only") == provider.requests[-1].text.count("Once only") == 1
    assert (flux.project / "count").read_text() == "x\n" and breaks(provider) == 0


def test_a_retry_that_says_something_else_replaces_the_first_try(flux, serve):
    provider = serve(Reply("First words", cut=True), "Other words")
    assert "starts again" in flux.say("go", "next")
    assert provider.requests[-1].texts("assistant") == ["Other words"]


@WIRES
@pytest.mark.parametrize(
    "fault",
    [
        [Reply("down", status=500, headers=NOW)] * 7,
        [Reply("")],
        [Reply(" \n", thinking="only thought")],
        [Reply("bad", status=400)],
        [Reply("ok \ud83d", [("bash", {"command": "echo \ud83d"})])],
        [Reply("ok", usage={"input": -5, "output": 10**12})],
        [Reply("ok", usage={"input": 10**9})],
    ],
    ids=["down", "empty", "blank", "refused", "surrogate", "negative usage", "usage above the window"],
)
def test_no_fault_leaves_a_session_that_cannot_go_on(flux, serve, api, fault):
    provider = serve(*fault, api=api)
    flux.say("first", args=["--mode", "yolo"])
    assert flux.run("-c", "-p", "second").stdout == "Done.\n"
    assert breaks(provider) == 0
    assert all(0 <= spend.get("cost", 0) < 1 for spend in flux.entries("spend"))


def test_a_refusal_is_reported_and_its_calls_are_not_run(flux, serve):
    provider = serve(Reply("I cannot", [("bash", {"command": "touch ran"})], stop="refusal"))
    assert "refused" in flux.run("-p", "go", "--mode", "yolo", code=1).stderr
    flux.run("-c", "-p", "something else")
    assert breaks(provider) == 0 and not (flux.project / "ran").exists()


def test_odd_call_ids_and_cut_off_arguments(flux, serve):
    calls = [raw_call(n, call_id, json.dumps({"command": f"echo {n}"})) for n, call_id in enumerate(["a.b", "a.b", ""])]
    cut = chat_stream(raw_call(0, "a.b", '{"command": "touch ran'), finish="length")
    provider = serve(chat_stream(*calls), cut, api="openai-chat")
    flux.say("go", args=["--mode", "yolo"])
    told = results(provider.requests[-1])
    assert told[:3] == ["0\n", "1\n", "2\n"] and "not a valid JSON object" in told[3]
    assert breaks(provider) == 0 and not (flux.project / "ran").exists()


def test_refused_thinking_is_dropped_and_the_turn_goes_on(flux, serve):
    bound = Reply("Invalid `signature` in `thinking` block. The block is bound to a different conversation", status=400)
    provider = serve(Reply("One.", thinking="hm"), bound)
    assert "Done." in flux.say("first", "second")
    assert provider.requests[-1].texts(kind="thinking") == []


def test_a_model_that_repeats_a_failing_call_is_stopped(flux, serve):
    provider = serve(model=lambda _: Reply(calls=[("glob", {"pattern": "*"}), ("read", {"path": "missing"})]))
    assert "same failing read call" in flux.run("-p", "go", code=1).stderr
    assert len(provider.requests) == 6


def test_any_one_damaged_line_costs_nothing_else(flux, serve):
    provider = serve(Reply("alpha", [("glob", {"pattern": "*"})], thinking="hm"), Reply("beta", thinking="hm"))
    flux.say("one", "two")
    log = flux.logs()[0]
    lines = log.read_bytes().splitlines(keepends=True)
    for index, line in enumerate(lines):
        log.write_bytes(b"".join([*lines[:index], line[:-9] + b"\n" * (index < len(lines) - 1), *lines[index + 1 :]]))
        assert "1 damaged line" in flux.run("-c", "-p", "three").stderr
        texts = provider.requests[-1].texts(kind="text")
        assert not provider.requests[-1].refused
        assert sum(word not in texts for word in ("one", "alpha", "beta", "two", "Done.", "three")) <= 1
        assert b'\n{"type":"user","text":"three"' in log.read_bytes()


def test_an_empty_log_and_one_from_a_newer_flux(flux, serve):
    serve()
    flux.say("real")
    log = flux.logs()[0]
    log.with_stem("empty").touch()
    assert "> real" in flux.say(args=["-c"])
    newer = b'{"type":"header","version":2,"id":"newer"}\n{"type":"hologram"}'
    log.with_stem("newer").write_bytes(newer)
    assert "Upgrade flux" in flux.run("--resume", "newer", "-p", "hi", code=1).stderr
    assert log.with_stem("newer").read_bytes() == newer


def test_a_version_1_log_with_every_kind_of_entry_opens(flux, serve):
    from typing import get_args

    from flux.sessions.entries import Entry

    fixture = Path(__file__).parent.parent / "fixtures" / "session-v1.jsonl"
    kinds = {entry["type"] for entry in flux.entries(log=fixture)}
    assert kinds == {kind.__name__.lower() for kind in get_args(Entry)}
    provider = serve()
    (flux.home / "history" / "0123456789abcdef").mkdir(parents=True)
    shutil.copy(fixture, flux.home / "history" / "0123456789abcdef" / "f1f1f1f1f1f1f1f1.jsonl")
    out = flux.say("/cost", "/compact undo", "hello again", args=["--resume", "f1f1"])
    assert "Resumed The fixture" in out and "damaged" not in out and "Cost: $0.25" in out
    sent = provider.requests[0]
    assert not sent.refused and "taken back" not in sent.text
    assert all(text in sent.text for text in ("Fix the parser", "Wrote parser.py", "pruned", "cut short by a kill"))


def test_a_full_disk_is_reported_at_once_and_nothing_is_lost(flux, serve):
    provider = serve("One.", "Two.", "Three.")
    process = flux.spawn()

    def say(line, expected):
        process.stdin.write(f"{line}\n".encode())
        process.stdin.flush()
        assert any(expected.encode() in shown for shown in process.stdout)

    say("first", "One.")
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs Linux")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (flux.logs()[0].stat().st_size + 20, unlimited[1]))
    say("second", "Not saving")
    wait_until(lambda: len(provider.requests) == 2)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)
    say("third", "Saving works again")
    assert b"Saved." in process.communicate()[0]
    assert [entry["text"] for entry in flux.entries("user")] == ["first", "second", "third"]


def test_a_home_that_cannot_be_written_gets_the_truth_at_exit(flux, serve):
    serve(call("bash", command="seq 100000"))
    (flux.scratch / "file").touch()
    unwritable = {"FLUX_HOME": str(flux.scratch / "file" / "home"), "TMPDIR": str(flux.scratch)}
    out = flux.say("precious", "/remember x", args=["--mode", "yolo"], env=unwritable, code=1)
    assert "Not saving" in out and "Done." in out and "NOT saved" in out and "Resume with" not in out
    assert "precious" in next(flux.scratch.glob("flux-*.jsonl")).read_text()


def test_eight_processes_lose_nothing(flux, serve):
    serve()
    keys = {"compaction.at": 0.5, "compaction.reserve": 1, "compaction.keep_recent": 2, "output.limit": 3000}
    keys |= {"agent.max_cost": 4, "agent.mode": "edit", "agent.thinking": "low", "agent.cache_warming": "off"}
    processes = [flux.spawn(stdout=subprocess.DEVNULL) for _ in keys]
    for n, (process, (key, value)) in enumerate(zip(processes, keys.items(), strict=True)):
        process.stdin.write(f"/remember the same first five words {n}\n/settings {key} {value}\na{n}\nb{n}\n".encode())
        process.stdin.close()
    assert [process.wait(60) for process in processes] == [0] * 8
    turns = sorted([entry["text"] for entry in flux.entries("user", log)] for log in flux.logs())
    assert turns == [[f"a{n}", f"b{n}"] for n in range(8)]
    out = flux.say("/memory list", "/settings")
    assert out.count("first five words") == 8 and out.count("settings.toml") == 8


def test_the_key_appears_nowhere(flux, serve):
    (flux.project / "keys.txt").write_text(f"key = {KEY}\n")
    (flux.project / "AGENTS.md").write_text(f"Our key is {KEY}")
    (flux.project / "wide").write_text("x" * 29_975 + KEY)
    split = 'seq 20000; printf %s "${ANTHROPIC_API_KEY:0:9}"; sleep 0.3; echo "${ANTHROPIC_API_KEY:9}"; seq 20000'

    def write_back(request):
        return call("write", path="keys.txt", content=results(request)[-1] + "more\n")

    provider = serve(
        call("bash", command=split),
        Reply(f"I guess {KEY}", [("read", {"path": "wide"})]),
        call("read", path="keys.txt"),
        write_back,
        Reply(f"bad {KEY}", status=401),
    )
    out = flux.say(
        f"my key is {KEY} @keys.txt",
        f"/remember {KEY}",
        "!env",
        "/export",
        "/search key",
        "bye",
        args=["--mode", "yolo"],
    )
    assert "cannot see" in results(provider.requests[-1])[-1] and KEY in (flux.project / "keys.txt").read_text()
    stored = [path for path in flux.home.rglob("*") if path.is_file()] + list(flux.project.glob("my-key*.md"))
    assert [path for path in stored if KEY[7:20].encode() in path.read_bytes()] == []
    assert KEY[7:20] not in out and not any(KEY[7:20] in request.text for request in provider.requests)


def test_a_log_that_is_deleted_while_open_is_written_again(flux, serve):
    serve("One.", call("bash", command="rm -r ~/.flux/history"))
    flux.say("first", "second", args=["--mode", "yolo"])
    assert [entry["text"] for entry in flux.entries("user")] == ["first", "second"]
