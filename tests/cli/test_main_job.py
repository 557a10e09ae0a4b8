"""Read, edit, run, quit, resume, remember and forget, on every wire format."""

import json
import re
import stat

import pytest

from tests.support.cli import breaks, call, results, system
from tests.support.server import Reply

WIRES = pytest.mark.parametrize("api", ["anthropic", "openai-chat", "openai-responses"])
BUGGY = "def add(a, b):\n    return a - b\n"


def fixing():
    return [
        Reply("Looking.", [("read", {"path": "calc.py"}), ("glob", {"pattern": "*.py"})], thinking="Where is it?"),
        call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
        call("bash", command="python3 -B -c 'import calc; print(calc.add(20, 22))'"),
        "It prints **42** now.",
    ]


@WIRES
def test_piped(flux, serve, api):
    (flux.project / "calc.py").write_text(BUGGY)
    provider = serve(*fixing(), api=api)

    out = flux.say("fix add", "/exit", "never sent", args=["--mode", "yolo"])
    assert "It prints **42** now." in out and "\x1b" not in out
    assert results(provider.requests[-1]) == [BUGGY, "calc.py\n", "Wrote calc.py (+1 -1).", "42\n"]
    session_id = re.search(r"flux --resume (\w+)", out)[1]

    out = flux.say("and now?", args=["--resume", session_id], cwd=flux.scratch)
    assert "> fix add" in out and "yolo mode" in out
    assert breaks(provider) == 0

    flux.say("/remember Indent with tabs", "go", "/forget indent-with-tabs", "go on", args=["-c"])
    assert "Indent with tabs" in system(provider.requests[-2])
    assert "Indent with tabs" not in provider.requests[-1].text
    assert breaks(provider) == len(flux.entries("prompt")) - 1 == 2


@WIRES
def test_in_a_terminal(flux, serve, terminal, api):
    (flux.project / "calc.py").write_text(BUGGY)
    provider = serve(*fixing(), api=api)

    first = terminal()
    first.enter("fix add")
    first.expect("Change calc.py?")
    assert "-     return a - b" in first.text and "+     return a + b" in first.text
    first.send("y\r")
    first.expect("Run this command?")
    first.send("y\r")
    first.expect("It prints 42 now.")
    first.enter("/remember Indent with tabs")
    first.wait_for_prompt()
    first.send("\x04")
    assert first.wait_for_exit() == 0
    assert b"\x1b[?1049h" not in first.raw

    second = terminal("--resume", re.search(r"flux --resume (\w+)", first.text)[1])
    second.expect("> fix add")
    second.enter("again")
    second.expect("Done.")
    assert "Indent with tabs" in system(provider.requests[-1]) and "42\n" in results(provider.requests[-1])
    second.enter("/forget indent-with-tabs")
    second.expect("Forgot")
    second.enter("last")
    second.until(lambda: second.text.count("Done.") == 2)
    assert "tabs" not in provider.requests[-1].text
    assert breaks(provider) == 2


def test_the_prompt_and_tools_fit_their_budget(flux, serve, terminal):
    provider = serve()
    opened = terminal()
    opened.enter("hi")
    opened.expect("Done.")
    assert provider.requests[0].tokens < 1500
    names = {json.loads(tool)["name"] for tool in provider.requests[0].texts("tools")}
    assert names == {"bash", "read", "write", "edit", "grep", "glob", "ask", "save_memory", "recall"}
    flux.run("-p", "hi")
    assert '"name":"ask"' not in provider.requests[-1].text


def test_with_no_provider_all_else_works(flux):
    out = flux.say("/remember use uv", "/memory list", "/history", "/context", "/cost", "hello")
    assert "use-uv" in out and "ANTHROPIC_API_KEY" in out
    assert "ANTHROPIC_API_KEY" in flux.run("-p", "hello", code=1).stderr
    assert flux.logs() == []


def test_sessions_are_private_and_an_empty_one_leaves_no_file(flux, serve):
    serve()
    flux.say("/name nothing", "/mode edit", "/new")
    assert flux.logs() == []
    flux.say("first", "/clear", "second", "/name Better title")
    assert [s["title"] for s in json.loads(flux.run("sessions", "list", "--json").stdout)] == ["Better title", "first"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in flux.logs()} == {0o600}
    assert (
        stat.S_IMODE(flux.home.stat().st_mode) == 0o700 or stat.S_IMODE(flux.logs()[0].parent.stat().st_mode) == 0o700
    )


def test_an_ambiguous_prefix_lists_the_candidates(flux, serve):
    serve()
    flux.say("apples", "/new", "pears")
    for path, name in zip(flux.logs(), ("ab1", "ab2"), strict=True):
        path.rename(path.with_stem(name))
    error = flux.run("--resume", "AB", code=1).stderr
    assert "ab1" in error and "apples" in error and "pears" in error
    assert "> pears" in flux.say(args=["--resume", "ab2"])
    assert "sessions list" in flux.run("--resume", "zz", code=1).stderr


def test_a_mistyped_command_is_not_sent_but_a_path_is(flux, serve):
    provider = serve()
    assert "Did you mean /compact?" in flux.say("/compcat")
    assert provider.requests == []
    flux.say("/etc/hosts looks wrong")
    assert provider.requests[0].texts("user")[-1] == "/etc/hosts looks wrong"


def test_shell_output_and_attachments_join_the_next_message(flux, serve):
    provider = serve()
    (flux.project / "my notes.txt").write_text("attached words")
    out = flux.say("!echo from-$((6*7)); exit 3", r"see @my\ notes.txt and the @property decorator")
    assert "from-42" in out and len(provider.requests) == 1
    assert all(part in provider.requests[0].text for part in ("from-42", "exit code 3", "attached words", "@property"))


def test_instructions_load_from_home_then_down_from_the_root(flux, serve):
    provider = serve()
    (flux.project / "a" / "b").mkdir(parents=True)
    flux.write_home("AGENTS.md", "rule-home")
    (flux.project / "AGENTS.md").write_bytes(b"\xef\xbb\xbfrule-root\r\nline two\r\n\r\n")
    (flux.project / "CLAUDE.md").write_text("shadowed")
    (flux.project / "a" / "claude.md").write_text("rule-a")
    (flux.project / "a" / "b" / "AGENTS.md").write_text("below the working directory")
    flux.say("hi", cwd=flux.project / "a")
    prompt = system(provider.requests[0])
    assert re.findall(r"rule-\w+|shadowed|below the", prompt) == ["rule-home", "rule-root", "rule-a"]
    assert ":\nrule-root\nline two" in prompt
