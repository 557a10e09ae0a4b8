"""Forks, rewinds, worktrees, and a session that is open elsewhere."""

import json
import re
import shutil

import pytest

from tests.support.cli import breaks, call, results, wait_until
from tests.support.server import Reply

YOLO = ["--mode", "yolo"]


def contents(folder):
    return {
        str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file() and ".git" not in p.parts
    }


def test_a_fork_sends_what_its_parent_would_have(flux, serve):
    provider = serve(Reply("Root.", thinking="hm"))
    flux.say("unrelated", "/new", "trunk", "/branch left", "in left", "/branch leaf")
    assert breaks(provider) == 1
    ids = {entry["title"]: entry["id"] for entry in json.loads(flux.run("sessions", "list", "--json").stdout)}
    tree = flux.say("/branch right", "/branch", args=["--resume", ids["trunk"]])
    drawn = [re.sub(r"  \w{8}  .*", "", line) for line in tree.splitlines() if re.search(r"  \w{8}  ", line)]
    assert drawn == ["trunk", "├─ left", "│  └─ leaf", "└─ right ← current"]

    flux.run("sessions", "delete", ids["left"], "--purge")
    assert "├─ leaf ← current" in flux.say("/branch", "still whole", args=["--resume", ids["leaf"]])
    assert provider.requests[-1].extends(provider.requests[-2])


def test_merge_needs_approval_and_returns_to_the_parent(flux, serve, terminal):
    provider = serve("Root.", "Private detail.", "Unapproved.", "The cause is DNS.")
    assert "Not merged" in flux.say("trunk", "/branch probe", "investigate", "/merge")
    opened = terminal("-c")
    opened.enter("/merge")
    opened.expect("The cause is DNS.")
    opened.send("y\r")
    opened.enter("so?")
    opened.expect("Done.")
    last = provider.requests[-1]
    assert "Root." in last.text and "The cause is DNS." in last.text and "Private detail." not in last.text


def test_rewind_restores_the_files_and_the_conversation(flux, serve):
    for name, text in {"kept.txt": "v0", "gone.txt": "precious", ".gitignore": "*.log"}.items():
        (flux.project / name).write_text(text)
    flux.git("add", "kept.txt")
    provider = serve(
        call("write", path="kept.txt", content="v1"), "One.",
        call("bash", command="echo v2 > kept.txt; rm gone.txt; mkdir d; touch d/new; echo x > build.log"), "Two.",
    )  # fmt: skip
    start, index = contents(flux.project), (flux.project / ".git/index").read_bytes()
    flux.say("first", "second", args=YOLO)
    end = contents(flux.project)

    out = flux.say("/rewind 2", args=["-c"])
    assert contents(flux.project) == start | {"build.log": "x\n"}
    assert "restored gone.txt" in out and "removed  d/new" in out
    flux.say("/rewind undo", args=["-c"])
    assert contents(flux.project) == end

    flux.say("/rewind 1", "instead", args=["-c"])
    assert (flux.project / "kept.txt").read_text() == "v1"
    assert "second" not in provider.requests[-1].texts("user") and provider.requests[-1].extends(provider.requests[1])
    assert (flux.project / ".git/index").read_bytes() == index


def test_rewind_asks_about_the_users_own_changes(flux, serve, terminal):
    serve(Reply(calls=[("write", {"path": name, "content": "agent"}) for name in "ab"]))
    flux.say("make them", args=YOLO)
    (flux.project / "a").write_text("user")
    (flux.project / "c").write_text("user")
    assert "kept     a" in flux.say("/rewind 1", args=["-c"])
    assert contents(flux.project) == {"a": "user", "c": "user"}
    flux.say("/rewind undo", args=["-c"])

    opened = terminal("-c")
    opened.enter("/rewind")
    opened.expect("which turn?")
    opened.send("\r")
    opened.expect("Overwrite them?")
    opened.send("y\r")
    opened.until(lambda: opened.screen.display[opened.screen.cursor.y].strip() == "> make them")
    assert contents(flux.project) == {"c": "user"}


def test_what_the_user_edits_during_a_turn_is_not_rewound(flux, serve):
    def pause(_):
        wait_until(lambda: flux.entries("changes"))
        (flux.project / "mine").write_text("user")
        return call("bash", command="touch second")

    serve(call("bash", command="touch first"), pause)
    flux.say("go", "/rewind 1", args=YOLO)
    assert contents(flux.project) == {"mine": "user"}


def test_rewind_outside_a_repository(flux, serve):
    shutil.rmtree(flux.project / ".git")
    (flux.project / "old").write_text("before")
    serve(call("edit", path="old", old_string="before", new_string="after"), call("write", path="new", content="x"))
    flux.say("go", "/rewind 1", args=YOLO)
    assert contents(flux.project) == {"old": "before"}


def test_a_worktree_is_restored_recreated_and_never_swapped_silently(flux, serve):
    flux.git("commit", "-q", "--allow-empty", "-m", "first")
    provider = serve(
        model=lambda request: Reply("Ok.") if request.blocks[-1].kind == "tool_result" else call("bash", command="pwd")
    )
    flux.run("--worktree", "topic", "-p", "where?", *YOLO)
    tree = results(provider.requests[-1])[0].strip()
    assert tree != str(flux.project) and flux.git("branch", "--show-current", cwd=tree) == "topic"

    shutil.rmtree(tree)
    assert "Recreated" in flux.run("-c", "-p", "and now?").stderr
    assert results(provider.requests[-1])[-1].strip() == tree

    flux.git("worktree", "remove", tree)
    flux.git("branch", "-D", "topic")
    assert "is gone" in flux.run("-c", "-p", "and now?", code=1).stderr


def test_a_session_that_is_open_elsewhere(flux, serve, terminal):
    provider = serve("First.")
    holder = terminal()
    holder.enter("hello")
    holder.expect("First.")
    assert f"process {holder.child.pid}" in flux.run("-c", "-p", "me too", code=1).stderr
    second = terminal("-c")
    second.expect("Continue in a branch")
    second.send("y\r")
    second.enter("in the branch")
    second.expect("Done.")
    assert len(flux.logs()) == 2 and breaks(provider) == 0


@pytest.mark.parametrize("command", ["/history 2", "/resume {id}"])
def test_loading_a_session_restores_its_choices(flux, serve, command):
    provider = serve()
    del flux.env["FLUX_MODEL"]
    flux.say("older", "/thinking low", "/mode plan", args=["--model", "anthropic/claude-opus-4-8"])
    older = flux.logs()[0].stem
    out = flux.say("newer", "/history", command.format(id=older), "back")
    assert "anthropic/claude-opus-4-8, plan mode, thinking low" in out
    assert provider.requests[-1].body["output_config"]["effort"] == "low" and "older" in provider.requests[-1].text


def test_search_and_export_in_the_repl(flux, serve):
    serve(call("bash", command="echo $((6*7))nd-only-in-output"))
    out = flux.say("my title", "/new", "/search 42ND-only", "/history 1", "/export", args=YOLO)
    assert re.search(r"my title.*\n.*42nd-only-in-output", out)
    assert "42nd-only-in-output" in (flux.project / "my-title.md").read_text()


def test_delete_restore_and_import_in_the_repl(flux, serve):
    serve()
    flux.say("to be deleted")
    session = flux.logs()[0].stem
    assert "That is this session" in flux.say(f"/delete {session}", args=["-c"])
    assert "to be deleted" in flux.say(f"/delete {session}", "/restore") and flux.logs() == []
    lines = [
        {"type": "session", "id": "p", "cwd": str(flux.project)},
        {"type": "message", "message": {"role": "user", "content": "from pi"}},
    ]
    (flux.project / "old.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    out = flux.say(f"/restore {session}", "/import pi old.jsonl", "/history")
    assert "Imported 1 session" in out and "from pi" in out and "to be deleted" in out


def test_a_merge_keeps_the_mode_and_the_budget(flux, serve):
    provider = serve(model=lambda _: Reply("Fine.", usage={"input": 100_000}))
    out = flux.say("a", "/mode plan", "/branch x", "b", "/merge --yes", "/mode", "c", args=[*YOLO, "--max-cost", "1"])
    assert "●  plan" in out and "has cost $1.20" in out and len(provider.requests) == 3


def test_a_rewind_covers_a_merged_fork_and_names_what_it_cannot_restore(flux, serve):
    (flux.project / ".gitignore").write_text("*.log")
    provider = serve(call("write", path="a.log", content="x"), "Root.", call("write", path="forked", content="x"))
    out = flux.say(
        "root", "/branch f", "/model claude-sonnet-5-6", "edit", "/merge --yes", "/rewind 1", "on", args=YOLO
    )
    assert "removed  forked" in out and "left     a.log" in out
    assert provider.requests[-1].body["model"] == "claude-opus-5-5"
