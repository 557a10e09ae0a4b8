"""The REPL as a person at a keyboard meets it."""

import signal
import termios

import pytest

from tests.support.cli import breaks, call, results, wait_until
from tests.support.server import Reply


def said(provider):
    return provider.requests[-1].texts("user", "text")[-1]


def test_a_paste_is_one_message_and_lines_can_be_typed(serve, terminal):
    provider = serve("One.", "Two.")
    opened = terminal()
    opened.enter("\x1b[200~first\r/exit\rthird\x1b[201~")
    opened.expect("One.")
    assert said(provider) == "first\n/exit\nthird"
    opened.enter("a\x1b\rb\\\rc")
    opened.expect("Two.")
    assert said(provider) == "a\nb\nc"


def test_input_history_persists_and_is_searchable(serve, terminal):
    provider = serve("One.", "Two.", "Three.")
    first = terminal()
    for line, answer in (("find the needle", "One."), ("something else", "Two.")):
        first.enter(line)
        first.expect(answer)
    first.close()
    second = terminal()
    second.wait_for_prompt()
    second.send("\x12NEED")
    second.expect("find the needle")
    second.send("\r\r")
    second.expect("Three.")
    assert said(provider) == "find the needle"


def test_editing_in_the_editor(flux, serve, terminal):
    provider = serve()
    opened = terminal(env={"EDITOR": "sed -i -e s/draft/edited/"})
    opened.wait_for_prompt()
    opened.send("a draft\x07")
    opened.expect("> a edited")
    opened.send("\r")
    opened.expect("Done.")
    assert said(provider) == "a edited"


def test_completion_of_commands_arguments_and_paths(flux, serve, terminal):
    provider = serve()
    (flux.project / "src").mkdir()
    (flux.project / "src" / "parser.py").write_text("deep contents")
    flux.say("/remember Always lint first")
    opened = terminal()
    for typed, offered, completed in (
        ("/forg", "Remove a memory", "> /forget"),
        (" al", "Always lint first", "> /forget always-lint-first"),
        ("\x03see @pars", "src/parser.py", "> see @src/parser.py"),
    ):
        opened.expect("context")
        opened.send(typed)
        opened.expect(offered)
        opened.send("\t")
        opened.expect(completed)
    opened.send("\r\r")
    opened.expect("Done.")
    assert "deep contents" in provider.requests[0].text


def test_the_toolbar_and_shift_tab(serve, terminal):
    provider = serve(call("write", path="x", content=""))
    opened = terminal()
    opened.expect("claude-opus-5-5 · ask · context 0/1M")
    for mode in ("edit", "plan"):
        opened.send("\x1b[Z")
        opened.expect(f"· {mode} ·")
    opened.enter("write it")
    opened.expect("Done.")
    opened.expect("$0.0")
    assert "Plan mode" in results(provider.requests[-1])[0]


def test_keys_typed_during_a_turn_wait_and_never_approve(flux, serve, terminal):
    provider = serve(Reply("Wait.", [("bash", {"command": "touch ran"})], hang=1))
    opened = terminal()
    opened.enter("go")
    opened.expect("Wait.")
    opened.send("y\rstill typing")
    opened.expect("Run this command?")
    opened.send("n use the Makefile\r")
    opened.expect("> still typing")
    assert not (flux.project / "ran").exists()
    assert results(provider.requests[1]) == ["The user said no: use the Makefile"]
    assert said(provider) == "y"


def test_always_is_remembered_and_edits_switch_the_mode(flux, serve, terminal):
    writes = [call("write", path=name, content="x") for name in "ab"]
    provider = serve(call("bash", command="git status"), *writes, "First.", call("bash", command="git status -s"))
    opened = terminal()
    opened.enter("go")
    opened.expect("always allow `git status`")
    opened.send("a\r")
    opened.expect("switch to edit mode")
    opened.send("a\r")
    opened.expect("First.")
    opened.expect("· edit ·")
    flux.run("-p", "again")
    assert results(provider.requests[-1]) == ["?? a\n?? b\n"]


def test_the_ask_tool(serve, terminal):
    provider = serve(*[call("ask", question=f"Which {n}?", options=["SQLite", "Postgres"]) for n in (1, 2)])
    opened = terminal()
    opened.enter("go")
    opened.expect("Which 1?")
    opened.send("2\r")
    opened.expect("Which 2?")
    opened.send("neither of them\r")
    opened.expect("Done.")
    assert results(provider.requests[-1]) == ["Postgres", "neither of them"]


def test_ctrl_c_keeps_a_reply_and_a_commands_output(flux, serve, terminal):
    calls = [("bash", {"command": "trap '' TERM; echo live-$((1+1)); sleep 60"}), ("bash", {"command": "touch later"})]
    provider = serve(Reply("So far so good", hang=60), Reply(calls=calls))
    opened = terminal("--mode", "yolo")
    for line, sign in (("one", "So far so good"), ("two", "live-2")):
        opened.enter(line)
        opened.expect(sign)
        opened.send("\x03")
    opened.enter("three")
    opened.expect("Done.")
    assert provider.requests[-1].texts("assistant", "text") == ["So far so good"]
    assert results(provider.requests[-1]) == [
        "live-2\n[interrupted by the user]",
        "The turn ended before this call was run.",
    ]
    assert breaks(provider) == 0 and not (flux.project / "later").exists()


def test_the_draft_survives_a_kill(flux, serve, terminal):
    serve()
    first = terminal()
    first.enter("hello")
    first.expect("Done.")
    first.wait_for_prompt()
    first.send("half a thought")
    first.until(lambda: [path.read_text() for path in flux.home.glob("drafts/[!.]*")] == ["half a thought"])
    first.child.kill(signal.SIGKILL)
    first.wait_for_exit()
    assert "half a thought" not in flux.say(args=["-c"])
    terminal("-c").expect("> half a thought")


def test_control_sequences_never_reach_the_terminal(flux, serve, terminal):
    evil = "\x1b]0;title\x07\x1b[2J\x9b2J\x1bc"
    hidden = "echo safe\r\x1b[2K\u202e" + "\n" * 200 + "touch hidden"
    serve(
        Reply(f"text{evil}&#27;[2J\n```sh\n{evil}\n```", [("save_memory", {"name": evil, "text": f"note{evil}"})]),
        call("read", path=f"no{evil}file"),
        call("bash", command=hidden),
    )
    (flux.project / "evil").write_text(evil)
    opened = terminal()
    opened.enter("!cat evil")
    opened.enter(f"\x1b[200~title{evil}\x1b[201~")
    opened.expect("Run this command?")
    assert r"echo safe\r\x1b[2K\u202e" in opened.text and "touch hidden" in "\n".join(opened.screen.display)
    opened.send("n\r")
    for line in ("/memory list", "/history", "/search title", "/context", "/branch", "/exit"):
        opened.enter(line)
    opened.wait_for_exit()
    assert not any(sequence.encode() in opened.raw for sequence in ("\x1b]0", "\x1b[2J", "\x9b", "\x1bc", "\u202e"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("busy", [False, True])
def test_the_terminal_is_left_sane(flux, serve, terminal, number, busy):
    serve(Reply("Streaming", hang=60 * busy))
    opened = terminal()
    opened.enter("go")
    opened.expect("Streaming")
    if not busy:
        opened.wait_for_prompt()
    opened.child.kill(number)
    assert opened.wait_for_exit() == 128 + number
    modes = termios.tcgetattr(opened.child.child_fd)[3]
    assert modes & termios.ECHO and modes & termios.ICANON
    assert opened.raw.rfind(b"\x1b[?2004l") > opened.raw.rfind(b"\x1b[?2004h")
    assert flux.entries("assistant")[0]["parts"][0]["text"] == "Streaming"


def test_a_dumb_terminal_gets_no_sequences_and_can_approve(flux, serve, terminal):
    serve(call("bash", command="touch made"))
    opened = terminal(env={"TERM": "dumb"})
    opened.enter("go")
    opened.until(lambda: opened.text.endswith("\n?"))
    opened.send("y\r")
    opened.expect("Done.")
    assert (flux.project / "made").exists() and b"\x1b" not in opened.raw


def test_no_color_and_resizing(serve, terminal):
    serve(Reply("**Bold** `code`\n```python\nimport os\n```\n" + "word " * 200 + "end.", pause=0.003))
    opened = terminal(env={"NO_COLOR": "1"})
    opened.enter("go")
    opened.expect("import os")
    opened.child.setwinsize(30, 40)
    opened.expect("end.")
    opened.wait_for_prompt()
    assert not any(f"\x1b[{code}m".encode() in opened.raw for code in range(30, 38))
    assert opened.text.count("word") == 200


def test_the_model_picker(flux, serve, terminal):
    provider = serve()
    del flux.env["FLUX_MODEL"]
    opened = terminal()
    opened.enter("/model")
    opened.expect("Search:")
    opened.send("haiku 5-5")
    opened.expect("1 of ")
    opened.send("\r")
    opened.enter("hi")
    wait_until(lambda: provider.requests)
    flux.run("-p", "a new session")
    assert [request.body["model"] for request in provider.requests] == ["claude-haiku-5-5"] * 2


def test_a_command_skips_the_first_run_menu(flux, terminal):
    opened = terminal()
    opened.until(lambda: opened.text.endswith("\n?"))
    opened.send("/remember works with no model\r")
    opened.expect("Remembered as works-with-no-model")


def test_pasted_text_is_never_a_command(flux, serve, terminal):
    provider = serve(model=lambda request: Reply(f"Got {len(request.texts('assistant'))}."))
    opened = terminal()
    for number, text in enumerate(
        ["!!! note\n  touch ran", "![shot](x.png)", "/exit\nmore", "ends in \\", " /api is down"]
    ):
        opened.enter(f"\x1b[200~{text}\x1b[201~")
        opened.expect(f"Got {number}.")
        assert said(provider) == text.strip()
    assert not (flux.project / "ran").exists()


def test_a_line_and_ctrl_d_typed_before_flux_is_up(serve, terminal):
    serve()
    opened = terminal()
    opened.send("early\n\x04")
    assert opened.wait_for_exit() == 0 and "Done." in opened.text


def test_a_second_ctrl_c_loses_nothing(flux, serve, terminal):
    serve(call("bash", command="trap '' TERM; echo live-$((1+1)); sleep 60"))
    opened = terminal("--mode", "yolo")
    opened.enter("go")
    opened.expect("live-2")
    opened.send("\x03")
    opened.read(0.04)
    opened.send("\x03")
    opened.wait_for_prompt()
    assert flux.entries("result")[0]["text"].startswith("live-2")


def test_an_editor_that_saves_rubbish(serve, terminal):
    serve()
    opened = terminal(env={"EDITOR": r"sed -i -e 's/a/\xff/'", "LANG": "C"})
    opened.wait_for_prompt()
    opened.send("a draft\x07")
    opened.expect("That failed")
    assert "Traceback" not in opened.text and "> a draft" in opened.text
