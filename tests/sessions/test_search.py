import fcntl
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from flux.messages import Text, Thinking, ToolSpec
from flux.project.identity import identify
from flux.sessions import fulltext, index, log, passages, search, store, views
from flux.sessions.entries import Assistant, Compaction, Note, Partial, Prompt, Prune, Result, Section, Title, User
from flux.sessions.matching import find, texts
from flux.sessions.state import State
from flux.styled import render, spans, width
from tests.sessions.logs import listed, reply, titles, write_log


@pytest.fixture(params=["scanned", "indexed"])
def found(request, flux, monkeypatch):
    """The matched words of each hit, with and without the index's help."""
    if request.param == "indexed":
        monkeypatch.setattr(search, "_UNAIDED", 0)

    def matched(query):
        hits, _ = search.search(query, identify(flux.project).id)
        return [[snippet.text[snippet.start : snippet.end] for snippet in hit.snippets] for hit in hits]

    return matched


def wait_for_the_indexer():
    with open(index.folder() / "building") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)


@pytest.mark.parametrize(
    ("text", "query", "match"),
    [
        ("a Needle here", "nEEDLE", "Needle"),
        ("ends in Q", "q", "Q"),
        ("ends in zq", "ZQ", "zq"),
        ("これは日本語です", "本", "本"),
        ("un CAFÉ noir", "café", "CAFÉ"),
        ("große Straße hier", "STRASSE", "Straße"),
        ("İİİ then ΟΔΟΣ", "οδος", "ΟΔΟΣ"),
        ("Привет, большой мир", "БОЛЬШОЙ МИ", "большой ми"),
        ('say "hi" now', '"hi"', '"hi"'),
        ("C:\\new\\table", "\\new\\t", "\\new\\t"),
        ("100% of a_b", "% of a_", "% of a_"),
        ("x AND (y) NEAR z*", "AND (y) NEAR z*", "AND (y) NEAR z*"),
        ("before\0after \uffff", "after \uffff", "after \uffff"),
        ("one\u2028two\nthree", "two\nthree", "two\nthree"),
    ],
)
def test_any_substring_is_found_wherever_it_was_said(flux, found, text, query, match):
    write_log(flux.project, User(text))
    write_log(flux.project, User("-", [Text(text)]))
    write_log(flux.project, User("-"), reply(text))
    write_log(flux.project, User("-"), reply(nested={"list": [text]}))
    write_log(flux.project, User("-"), Result("c1", text), Prune([2]), Compaction("-", 9))
    write_log(flux.project, User("something else"))
    assert found(query) == [[match]] * 5


def test_only_what_was_said_matches(flux, found):
    prompt = Prompt([Section("flux", "base", "systemic")], [ToolSpec("bash", "described", {})])
    thought = Assistant([Thinking("pondered")], "m")
    write_log(flux.project, prompt, Note("noted"), User("cafe\naxb"), thought, reply(command="ls", all=True))
    for query in ("systemic", "described", "noted", "pondered", "command", "true", "type", '"', "{", "\\n", "claude"):
        assert found(query) == [], query
    assert found("café") == found("a_b") == found("a%b") == found("a.b") == found("") == []


def test_only_the_present_title_matches(flux, found):
    write_log(flux.project, User("hello"), Title("Old name"), Title("New name"))
    assert (found("old name"), found("new name")) == ([], [["New name"]])


def test_text_that_was_arriving_at_a_kill_is_found_across_its_pieces(flux, found):
    pieces = [Partial("x" * 9000 + "pine"), Partial("apple " + "y" * 9000)]
    write_log(flux.project, User("go"), Partial("abandoned"), Partial("", restart=True), *pieces)
    write_log(flux.project, User("go"), Partial("superseded", "c1"), Result("c1", "trimmed"))
    assert (found("pineapple"), found("abandoned"), found("superseded")) == ([["pineapple"]], [], [])


def test_matches_are_traced_back_through_case_folding():
    generator = random.Random(1)
    for _ in range(300):
        text = "".join(generator.choices("sSßẞİiﬃfab ", k=generator.randrange(700)))
        query = "".join(generator.choices("sßifab", k=generator.randint(1, 3)))
        matches, wanted = list(find(text, query)), query.casefold()
        assert bool(matches) == (wanted in text.casefold())
        for start, end in matches:
            assert wanted in text[start:end].casefold()
            assert wanted not in text[start + 1 : end - 1].casefold()


def test_the_index_agrees_with_the_logs_as_they_grow_tear_and_change(flux, monkeypatch):
    monkeypatch.setattr(search, "_UNAIDED", 0)
    generator = random.Random(2)
    words = ["the", "test", "Is", "not", "Straße", "日本", "語", "да", "нет", "a_b", "f(x)", '"', "\\", "\n", "é", "7"]

    def phrase(length):
        return " ".join(generator.choices(words, k=length))

    logs = [write_log(flux.project, User("start")) for _ in range(4)]
    for _ in range(40):
        path = generator.choice(logs)
        kinds = [User, reply, Partial, lambda text: Result("c1", text + " " * 5000), lambda text: reply(x=text)]
        added = log.encode(generator.choice(kinds)(phrase(8)) for _ in range(4))
        data = path.read_bytes() + added[: generator.choice([None, None, -20])]
        path.write_bytes(data.replace(b"test", b"Qrst", generator.random() < 0.2))
        said = {path.stem: [text for entry in State.load(path).entries for text in texts(entry)] for path in logs}
        for _ in range(8):
            text = generator.choice([phrase(4), *generator.choice(list(said.values()))]).strip() or "q"
            query = text[(start := generator.randrange(len(text))) : start + generator.choice([1, 2, 3, 9, 30])]
            expected = {name for name, some in said.items() if any(query.casefold() in t.casefold() for t in some)}
            assert {hit.summary.id for hit in search.search(query, "")[0]} == expected, query
    assert len(fulltext.narrow(store.survey(), "test")) == len(logs)


def test_passages_cover_a_log_in_whole_lines():
    data = log.encode([User("u" * 3000), Partial("p" * 9000), Partial("q"), reply("r" * 20_000), Title("t")] * 3)
    pieces = [data[start:end] for start, end in passages.cut(data)]
    assert b"".join(pieces) == data
    assert len(pieces) > 2
    assert all(piece.endswith(b"\n") and piece.count(b'"partial"') in (0, 2) for piece in pieces)


def test_this_project_comes_first_and_the_rest_is_announced(flux):
    for number in range(9):
        write_log(flux.scratch / "other", User(f"far {number} walrus"), ago=number)
    for number in range(2):
        write_log(flux.project, User(f"near {number}"), *(reply(f"walrus {n}") for n in range(5)), ago=100 + number)
    assert titles(flux, "search", "walrus") == ["near 0", "near 1"]
    hits = listed(flux, "search", "--all", "WALRUS")
    assert [hit["title"][:6] for hit in hits[:4]] == ["near 0", "near 1", "far 0 ", "far 1 "]
    assert (len(hits), len(hits[0]["snippets"])) == (10, 3)
    shown = flux.run("sessions", "search", "--all", "walrus").stdout
    assert "More sessions match" in shown
    assert "in other" in shown
    assert "More" not in flux.run("sessions", "search", "--all", "-n", "11", "walrus").stdout


def test_hits_fit_the_screen_and_name_a_prefix_that_is_unique(flux):
    for name in ("aaaaaaaaaa1aaaaa", "aaaaaaaaaa2aaaaa"):
        write_log(flux.project, User("漢" * 200 + "\x1b[2Jneedle\x1b]0;title\x07\n" + "字" * 200), id=name)
    hits, more = search.search("needle", "")
    assert sorted(hit.prefix for hit in hits) == ["aaaaaaaaaa1", "aaaaaaaaaa2"]
    lines = views.search_lines(hits, more, "", 60)
    assert [span.text for line in lines for span in spans(line) if span.style == "match"] == ["needle"] * 2
    assert all(width(text := render(line, False)) <= 60 and text.isprintable() for line in lines)


@pytest.fixture
def large_history(flux):
    for number in range(12):
        write_log(
            flux.project, User(f"session {number}"), Result("c1", "filler " * 7000 + f"mark{number}."), ago=number
        )


@pytest.mark.usefixtures("large_history")
def test_eight_processes_search_while_the_index_is_built_behind_them(flux):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda number: titles(flux, "search", f"mark{number}."), range(4, 12)))
    assert results == [[f"session {number}"] for number in range(4, 12)]
    assert titles(flux, "search", "absent") == []
    wait_for_the_indexer()
    assert sorted(map(len, fulltext.narrow(store.survey(), "mark11.").values())) == [0] * 11 + [1]
    assert all(path.stat().st_mode & 0o077 == 0 for path in index.folder().iterdir())


@pytest.mark.usefixtures("large_history")
@pytest.mark.parametrize("harm", ["deleted", "garbage", "halved", "zeroed", "emptied", "locked", "blocked"])
def test_a_harmed_index_changes_no_result(flux, monkeypatch, harm):
    monkeypatch.setattr(fulltext, "build_in_background", lambda: None)
    fulltext.build()
    expected = search.search("mark11.", "")
    (path,) = index.folder().glob("*.db")
    data, other = path.read_bytes(), sqlite3.connect(path, isolation_level=None)
    if harm == "locked":
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    elif harm in ("deleted", "blocked"):
        path.unlink()
        if harm == "blocked":
            path.mkdir()
    else:
        zeroed = data[:8192].ljust(len(data), b"\0")
        path.write_bytes({"garbage": b"?" * 9000, "halved": data[: len(data) // 2], "zeroed": zeroed}.get(harm, b""))
    assert len(expected[0]) == 1
    assert search.search("mark11.", "") == search.search("mark11.", "") == expected
    other.close()
