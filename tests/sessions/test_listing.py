import json
import os
import random
from datetime import UTC, datetime

from flux.messages import Usage
from flux.project.identity import identify
from flux.sessions import listing, views
from flux.sessions.entries import Forked, Rewind, Spend, Title, User
from flux.sessions.latest import latest
from flux.styled import render, width
from tests.sessions.logs import listed, reply, titles, write_log


def spend(cost, model="a/one", when="2026-03-01T12:00", **fields):
    at = datetime.fromisoformat(when).replace(tzinfo=UTC).timestamp()
    return Spend("agent", model, Usage(input=100, cache_read=300, output=7), cost=cost, at=at, **fields)


def usage(flux, by, **options):
    return {row[by]: row["cost"] for row in json.loads(flux.run("usage", "--by", by, "--json", **options).stdout)}


def test_sessions_are_listed_newest_first_with_their_facts(flux):
    write_log(flux.project, User("older"), ago=7200)
    write_log(
        flux.project, User("one"), spend(0.25), User("two"), User("undone"), Rewind(4), Title("Newer"), branch="fix"
    )
    write_log(flux.project, Title("nothing was said"))
    write_log(flux.scratch / "other", User("elsewhere"), ago=60)
    first, second = flux.run("sessions", "list").stdout.splitlines()
    assert first.split()[1:] == ["Newer", "just", "now", "2", "turns", "$0.25", "fix"]
    assert second.split()[1:4] == ["older", "2h", "ago"]
    assert titles(flux, "list", "--all") == ["Newer", "elsewhere", "older"]


def test_the_most_recent_are_found_whatever_has_happened_to_the_files_times(flux):
    generator, project = random.Random(3), identify(flux.project).id
    logs = [write_log(flux.project, User(f"s{age}") if age % 7 else Title("-"), ago=age * 100) for age in range(40)]
    expected = [f"s{age}" for age in range(40) if age % 7]
    for touched in (0, 3, 3, 40, 0):
        for path in generator.sample(logs, touched):
            os.utime(path)
        assert latest(project) == logs[1]
        for limit in (1, 5, 20, 39, None):
            assert [summary.title for summary in listing.recent(project, limit)] == expected[:limit]
    assert latest("no such project") is None


def test_a_damaged_file_hides_nothing_else(flux):
    good = write_log(flux.project, User("whole needle"))
    for name, data in {"empty": b"", "noise": random.Random(4).randbytes(5000), "deep": b"[" * 100_000}.items():
        good.with_stem(name).write_bytes(data)
    good.with_stem("folder").mkdir()
    good.with_stem("dangling").symlink_to("nowhere")
    torn = write_log(flux.project, User("torn needle"), reply("lost"), reply("kept"), reply("cut off"), ago=50)
    torn.write_bytes(torn.read_bytes().replace(b'"lost"', b"\xff")[:-30])
    newer = write_log(flux.project, User("needle"), ago=90)
    newer.write_bytes(newer.read_bytes().replace(b'"version":1', b'"version":99'))
    assert sorted(titles(flux, "list")) == ["(saved by a newer flux)", "torn needle", "whole needle"]
    assert titles(flux, "search", "needle") == ["whole needle", "torn needle"]
    assert [message["text"] for message in listed(flux, "show", torn.stem)[0]["messages"]] == ["torn needle", "kept"]
    assert "newer flux" in flux.run("sessions", "show", newer.stem, code=1).stderr
    assert flux.run("usage").stdout == "Nothing has been spent yet.\n"


def test_lines_fit_narrow_screens_and_hold_no_control_sequence(flux):
    for number in range(10):
        write_log(flux.project, User("\x1b[31m漢字" * 50), spend(123.45), branch="feature/" * 9, ago=number * 86400)
    found = listing.recent(None)
    for columns in (40, 60, 120):
        lines = [
            render(line, False) for line in views.listing_lines(found, columns, numbered=True, current=found[0].id)
        ]
        assert all(width(line) <= columns and line.isprintable() for line in lines)
        assert columns < 60 or all("$123.45" in line and "feature" in line for line in lines)


def test_show_rename_and_completion(flux):
    path = write_log(flux.project, User("the question"), reply("the answer", command="make test"))
    assert "> the question\nthe answer\n● bash make test\n" in flux.run("sessions", "show", path.stem[:5]).stdout
    assert titles(flux, "rename", path.stem[:5], "A", "name") == titles(flux, "list") == ["A name"]
    asking = {"_FLUX_COMPLETE": "zsh_complete", "COMP_WORDS": f"flux sessions show {path.stem[0]}", "COMP_CWORD": "3"}
    assert flux.run(env=asking).stdout.split("\n")[1:3] == [path.stem, "A name"]


def test_usage_counts_every_request_once(flux):
    parent = write_log(flux.project, User("a"), spend(1), User("b"), spend(2, "a/two"), Rewind(3))
    write_log(flux.project, User("a"), spend(1), Forked(), spend(4, when="2026-03-02T23:30"), parent=parent.stem)
    other = write_log(flux.scratch / "other", User("c"), spend(8, on_plan=True), spend(None, "a/unpriced"))
    parent.with_name(other.name).write_bytes(other.read_bytes()[:-9])
    flux.run("sessions", "delete", parent.stem)
    assert usage(flux, "day", env={"TZ": "UTC0"}) == {"2026-03-01": 11, "2026-03-02": 4}
    assert usage(flux, "day", env={"TZ": "EET-2"}) == {"2026-03-01": 11, "2026-03-03": 4}
    assert usage(flux, "model") == {"a/one": 13, "a/two": 2, "a/unpriced": None}
    assert usage(flux, "project") == {str(flux.scratch / "other"): 8, str(flux.project): 7}
    shown = flux.run("usage", "--by", "model").stdout
    assert all(
        text in shown for text in ("█", "unknown", "$15.00+", "1 request of unknown price", "$8.00 of the total")
    )
