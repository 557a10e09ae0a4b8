import importlib
import json
import os
import random
import sys
from datetime import datetime

import pytest

from flux.sessions import listing
from flux.sessions.entries import Compaction, User
from flux.sessions.export import markdown
from flux.sessions.importers import reading, run
from flux.sessions.session import Session
from flux.sessions.state import State
from tests.sessions.logs import listed, titles
from tests.sessions.sources import PLACES, SAMPLES, claude, claude_line, codex, save, text
from tests.support.cli import KEY
from tests.support.fuzzing import EFFORT

ROUNDS = 90 * EFFORT
each_agent = pytest.mark.parametrize("agent", SAMPLES)
LATER = claude_line("u3", "a5", "later prompt"), claude_line("a6", "u3", [text("later reply")], "msg4")


def install(flux, agent, lines=None):
    save(flux.home.parent / ".codex/session_index.jsonl", [{"id": "codex-1", "thread_name": "Its title"}])
    return save(flux.home.parent / PLACES[agent], lines or SAMPLES[agent](flux.project))


def imported(agent, path=None):
    """Import in this process. Returns what became of each file."""
    report = run.run(agent, run.sources(agent, path), lambda done: None)
    return [*report.imported.elements(), *report.skipped]


def prompts(path):
    return [entry.text for entry in State.load(path).turns]


def requests(flux):
    return sum(row["requests"] for row in json.loads(flux.run("usage", "--json").stdout))


@each_agent
def test_a_session_arrives_under_its_own_project_and_dates(flux, agent):
    source = install(flux, agent)
    before = source.read_bytes(), source.stat().st_mtime_ns
    assert "Imported 1 session." in flux.run("import", agent, cwd=flux.scratch).stdout
    assert "1 already imported" in flux.run("import", agent, cwd=flux.scratch).stdout
    (session,) = listed(flux, "search", "result off the path")
    assert (session["title"], session["turns"]) == ("Its title", 2)
    assert 0 < session["updated"] - datetime.fromisoformat("2026-03-01T10:00Z").timestamp() < 60
    assert b"noise" not in flux.logs()[0].read_bytes()
    assert [spend["usage"] for spend in flux.entries("spend")] == [
        {"input": 1000, "cache_read": 2000, "output": 10}
    ] * 3
    assert (source.read_bytes(), source.stat().st_mtime_ns) == before


@each_agent
@pytest.mark.parametrize("compacted", [True, False])
def test_the_strict_server_accepts_a_resumed_import(flux, serve, agent, compacted):
    provider = serve("Carrying on.")
    install(flux, agent)
    imported(agent)
    if not compacted:
        lines = flux.logs()[0].read_bytes().splitlines(keepends=True)
        flux.logs()[0].write_bytes(b"".join(line for line in lines if not line.startswith(b'{"type":"compaction"')))
    assert flux.run("-c", "-p", "go on").stdout == "Carrying on.\n"
    (request,) = provider.requests
    assert not request.refused
    expected = ["the gist", "kept reply"] if compacted else ["compacted prompt", "run two", "result off the path"]
    assert all(words in request.text for words in [*expected, "last prompt", "go on"])
    assert ("compacted prompt" in request.text) != compacted


@each_agent
def test_files_as_other_systems_save_them_give_the_same_session(flux, agent):
    source = install(flux, agent)
    imported(agent)
    clean = flux.logs()[0].read_bytes()
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n\r\n") + b'{"type": "mess')
    other = flux.scratch / "second home"
    assert "Passed over 1 damaged line." in flux.run("import", agent, env={"FLUX_HOME": str(other)}).stdout
    assert next(other.glob("history/*/*")).read_bytes() == clean


def test_a_lost_line_does_not_cut_off_what_came_before(flux):
    install(flux, "claude", [line for line in claude(flux.project) if line.get("uuid") != "a1"])
    imported("claude")
    assert prompts(flux.logs()[0]) == ["compacted prompt", "last prompt"]


@pytest.mark.parametrize("agent", ["claude", "pi"])
def test_a_senseless_figure_does_not_cost_the_reply(flux, agent):
    source = install(flux, agent)
    source.write_text(source.read_text().replace(": 1000", ": -1"))
    imported(agent)
    assert (len(flux.entries("assistant")), flux.entries("spend")) == (3, [])


def test_a_source_that_has_grown_extends_its_session(flux):
    install(flux, "claude")
    imported("claude")
    (path,) = flux.logs()
    flux.run("sessions", "rename", path.stem, "My own name")
    before = path.read_bytes()
    install(flux, "claude", claude(flux.project, *LATER))
    assert (imported("claude"), imported("claude")) == (["extended"], ["already imported"])
    assert path.read_bytes().startswith(before)
    assert prompts(path) == ["compacted prompt", "last prompt", "later prompt"]

    install(flux, "claude", claude(flux.project, *LATER, claude_line("u4", "s", "another way")))
    assert imported("claude") == ["extended"]
    assert prompts(path) == ["compacted prompt", "another way"]
    assert titles(flux, "search", "later reply") == ["My own name"]
    assert requests(flux) == 4

    install(flux, "claude")  # an older copy
    assert imported("claude") == ["already imported"]


def test_a_session_continued_on_both_sides_gets_a_branch(flux):
    install(flux, "claude")
    imported("claude")
    session = Session.open(flux.logs()[0])
    install(flux, "claude", claude(flux.project, *LATER))
    assert imported("claude") == ["open in flux"]
    session.append(User("said in flux"))
    session.close()
    assert (imported("claude"), imported("claude")) == (["branched"], ["already imported"])
    branch, original = flux.logs()
    assert (prompts(original)[-1], prompts(branch)[-1]) == ("said in flux", "later prompt")
    assert State.load(branch).header.parent == original.stem
    assert requests(flux) == 4


def test_the_requests_that_a_fork_copied_count_once(flux):
    imported("claude", install(flux, "claude"))
    imported("claude", save(flux.scratch / "fork.jsonl", claude(flux.project, *LATER, session="claude-2")))
    assert (len(flux.logs()), requests(flux)) == (2, 4)


def test_what_the_user_deleted_stays_deleted(flux):
    source = install(flux, "pi")
    imported("pi")
    (path,) = flux.logs()
    flux.run("sessions", "delete", path.stem)
    assert imported("pi") == ["in flux's trash"]
    flux.run("sessions", "delete", "--purge", path.stem)
    assert "1 erased from flux" in flux.run("import", "pi").stdout
    assert flux.logs() == []
    flux.run("import", "pi", source)
    assert (flux.logs(), requests(flux)) == ([path], 3)


def test_skipped_files_are_counted_by_reason(flux):
    folder = install(flux, "claude").parent
    (folder / "empty.jsonl").touch()
    (folder / "binary.jsonl").write_bytes(b"\xff\0" * 99)
    save(folder / "codex.jsonl", codex(flux.project))
    save(folder / "sub/agent.jsonl", [claude_line("u", None, "hi", isSidechain=True)])
    save(folder / "command.jsonl", [claude_line("u", None, "<command-name>/exit</command-name>")])
    save(folder / "nowhere.jsonl", [claude_line("u", None, "hi")])
    report = json.loads(flux.run("import", "claude", "--json").stdout)
    assert report["new"] == 1
    assert {reason: os.path.basename(*found) for reason, found in report["skipped"].items()} == {
        "empty": "empty.jsonl",
        "damaged": "binary.jsonl",
        "not a Claude Code conversation": "codex.jsonl",
        "written by a subagent": "agent.jsonl",
        "without a prompt": "command.jsonl",
        "without a working directory": "nowhere.jsonl",
    }
    assert "no pi sessions in ~/.pi" in flux.run("import", "pi", code=1).stderr


def test_compressed_codex_sessions_are_read_up_to_a_limit(flux, monkeypatch):
    zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    plain = save(flux.scratch / "plain", codex(flux.project)).read_bytes()
    (folder := flux.scratch / "codex" / "archived_sessions").mkdir(parents=True)
    monkeypatch.setenv("CODEX_HOME", str(folder.parent))
    monkeypatch.setattr(reading, "LARGEST", 100_000)
    for name, data in {"a": zstd.compress(plain), "b": b"not zstd", "c": zstd.compress(b" " * 200_000)}.items():
        (folder / f"{name}.jsonl.zst").write_bytes(data)
    assert imported("codex") == ["new", "damaged", "larger than 2 GB"]


def test_fluxs_own_keys_are_masked_on_the_way_in(flux):
    install(flux, "claude", claude(flux.project, claude_line("u3", "a5", f"my key is {KEY}")))
    flux.run("import", "claude", env={"ANTHROPIC_API_KEY": KEY})
    assert prompts(flux.logs()[0])[-1] == "my key is [flux:masked-key]"


def mutated(value, generator, rate):
    if generator.random() < rate:
        odd = [
            None,
            "",
            "u1",
            "a2",
            "\0\ud800",
            "/" + "x" * 300,
            -1,
            10**30,
            1e999,
            True,
            [],
            {},
            [[]],
            [{}],
            {"type": []},
        ]
        return generator.choice([*odd, "0001-01-01", "9999-12-31T23:59:59-23:00", "user", "assistant"])
    if isinstance(value, dict):
        return {key: mutated(item, generator, rate) for key, item in value.items() if generator.random() > rate}
    return [mutated(item, generator, rate) for item in value] if isinstance(value, list | tuple) else value


@each_agent
def test_mangled_files_give_sound_logs_or_a_reason(flux, agent):
    generator, folder = random.Random(6), flux.scratch / "mangled"
    for number in range(ROUNDS):
        sample = json.dumps(SAMPLES[agent](flux.project)).replace(f"{agent}-1", f"session-{number // 3}")
        lines = [mutated(line, generator, generator.choice([0, 0.02, 0.1])) for line in json.loads(sample)]
        lines.insert(generator.randrange(len(lines)), generator.choice(lines))
        path = save(folder / f"{number}.jsonl", lines)
        data, at = path.read_bytes(), generator.randrange(path.stat().st_size)
        path.write_bytes(data[:at] + generator.choice([b"", b"\xff", b"\n", b"[" * 5000]) + data[at:])
    report = run.run(agent, run.sources(agent, folder), lambda done: None)
    assert report.imported["new"] > ROUNDS / 5
    assert len(listing.recent(None)) == len(flux.logs())
    for path in flux.logs():
        state = State.load(path)
        assert not state.damaged
        assert [entry.n for entry in state.entries] == list(range(1, len(state.entries) + 1))
        assert all(0 < entry.first_kept <= entry.n for entry in state.entries if isinstance(entry, Compaction))
        assert markdown(state).startswith("# ")
