import pytest

from flux.sessions.entries import Result, User
from flux.sessions.session import Session
from tests.sessions.logs import reply, titles, write_log

DOWN, UP, ESC = "\x1b[B", "\x1b[A", "\x1b"


@pytest.fixture
def logs(flux, serve):
    serve()
    write_log(flux.scratch / "other", User("a foreign walrus"), ago=30)
    return [
        write_log(
            flux.project,
            User(f"topic {number:02} 漢字のとても長い題名" * 3),
            reply(command="ls"),
            Result("c1", "here is the walrus at last" if number == 24 else "nothing"),
            reply(f"answer {number:02}"),
            ago=number * 3600,
            branch="main",
        )
        for number in range(25)
    ]


def chosen(screen):
    return next((line for line in screen.text.split("\n") if line.startswith("› ")), "")


def opened(terminal, **options):
    screen = terminal("--resume", **options)
    screen.expect("Esc cancel")
    return screen


def test_twenty_sessions_fit_sixty_columns_and_enter_resumes_one(logs, terminal):
    screen = opened(terminal, columns=60, rows=40)
    rows = [line for line in screen.text.split("\n") if "1 turn" in line]
    assert len(rows) == 20
    assert all("topic" in row and row.endswith("$0.00  main") for row in rows)
    screen.send(f"jj{DOWN}k{UP}j")
    screen.expect("answer 02")
    screen.send("\r")
    screen.wait_for_prompt()
    assert "answer 02" in screen.text
    assert "topic 03" not in screen.text
    assert b"\x1b[?1049h" not in screen.raw


def test_the_filter_searches_all_that_was_said_and_tab_widens_it(logs, terminal):
    screen = opened(terminal, rows=16, env={"NO_COLOR": "1"})
    screen.send("/WALRUS")
    screen.expect("here is the walrus at last")
    assert "foreign" not in screen.text
    screen.send("\t")
    screen.expect("a foreign walrus")
    assert b"36m" not in screen.raw
    screen.send(ESC)
    screen.expect("topic 00")
    screen.send("/answer 23\r")
    screen.wait_for_prompt()
    assert "topic 23" in screen.text


def test_renaming_and_deleting(flux, logs, terminal):
    busy = Session.open(logs[2])
    screen = opened(terminal)
    screen.send("Rjq kd\r")
    screen.until(lambda: "jq kd" in chosen(screen))
    screen.send("jD")
    screen.expect("(y/n)")
    screen.send("nDy")
    screen.expect("flux sessions restore")
    screen.send("dy")
    screen.expect("already open")
    screen.send("q")
    screen.until(lambda: "topic" not in screen.text)
    busy.close()
    assert [title[:8] for title in titles(flux, "list")[:2] + titles(flux, "restore")] == [
        "jq kd",
        "topic 02",
        "topic 01",
    ]


def test_the_open_session_can_be_renamed_but_not_deleted(flux, logs, terminal):
    screen = terminal("-c")
    screen.enter("/sessions")
    screen.expect("(current)")
    screen.send("D")
    screen.expect("open here")
    screen.send(f"MFresh name\r{ESC}")
    screen.until(lambda: "(current)" not in screen.text)
    assert titles(flux, "list")[0] == "Fresh name"


def test_a_dumb_terminal_chooses_by_number(logs, terminal):
    screen = terminal("--resume", env={"TERM": "dumb"})
    screen.expect("Number to resume:")
    screen.send("3\r")
    screen.expect("answer 02")
