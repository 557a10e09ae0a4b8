import shutil
from pathlib import Path

from tests.support.cli import breaks, call, results, system
from tests.support.server import Reply


def folder(flux, **options):
    return Path(flux.say("/memory path", **options).strip())


def test_names_come_from_the_text_in_any_script(flux):
    texts = [
        "Use pytest, never unittest!",
        "テストは必ず実行する",
        "हिन्दी में उत्तर दें",
        "🙂",
        "../../escape",
        "use  PYTEST, never unittest!",
    ]
    out = flux.say(*(f"/remember {text}" for text in texts), "/memory add Use pytest, never unittest: really")
    names = {path.stem for path in folder(flux).iterdir()}
    assert names == {
        "use-pytest-never-unittest", "テストは必ず実行する", "हिन्दी-में-उत्तर-दें", "memory", "escape",
        "use-pytest-never-unittest-really",
    }  # fmt: skip
    assert "Already remembered" in out
    assert (folder(flux) / "memory.md").read_text() == "🙂\n"


def test_listing_deleting_and_clearing(flux):
    out = flux.say(
        "/remember one thing", "/remember two things", "/memory delete ONE-thing", "/forget tw-things", "/forget"
    )
    assert "Did you mean two-things?" in out and out.endswith("two-things\n  two things\n")
    assert "Nothing was removed" in flux.say("/memory clear", "y")
    assert "Removed 1 memory" in flux.say("/memory clear --yes")
    assert list(folder(flux).iterdir()) == []


def test_the_model_saves_and_replaces(flux, serve):
    saves = [("style", "Tabs."), ("style", "Spaces."), ("other", "spaces")]
    provider = serve(*(call("save_memory", name=name, text=text) for name, text in saves))
    out = flux.say("go", "next", args=["--mode", "plan"])
    assert results(provider.requests[-1]) == [
        "Remembered as style.",
        "Replaced the memory style.",
        "Already remembered as style.",
    ]
    assert "Spaces." in out and "Spaces." in system(provider.requests[-1])
    assert [path.name for path in folder(flux).iterdir()] == ["style.md"]


def test_files_added_by_hand_work_and_nothing_is_dropped_past_the_budget(flux, serve):
    provider = serve()
    (folder(flux) / "By Hand.MD").write_bytes(b"\xef\xbb\xbfwritten\r\nby hand\r\n")
    (folder(flux) / "latin.md").write_bytes(b"caf\xe9")
    out = flux.say(f"/remember {'long ' * 5000}tail", "hi")
    assert "over the budget" in out and "latin.md is not UTF-8" in out
    assert ": written\nby hand" in system(provider.requests[0]) and "long tail" in system(provider.requests[0])


def test_news_is_appended_when_a_break_would_be_dear(flux, serve):
    provider = serve(Reply("Read.", thinking="hm"))
    out = flux.say("x" * 80_000, "/remember Prefer small commits", "next", "more")
    assert "as a message" in out and breaks(provider) == 0
    assert provider.requests[-1].text.count("Prefer small commits") == 1
    assert "Prefer small" not in system(provider.requests[-1])

    flux.say("/settings compaction.keep_recent 10", "/compact", "after", args=["-c"])
    assert "Prefer small commits" in system(provider.requests[-1])
    assert provider.requests[-1].text.count("Prefer small commits") == 1


def test_forgetting_always_takes_the_break(flux, serve):
    provider = serve(Reply("Read.", thinking="hm"))
    flux.say("x" * 80_000, "/remember A private detail", "next", "/forget a-private-detail", "more")
    assert breaks(provider) == 1 and "private detail" not in provider.requests[-1].text
    assert provider.requests[-1].texts(kind="thinking") == []


def test_a_project_keeps_its_identity(flux):
    plain = flux.scratch / "plain"
    plain.mkdir()
    own = folder(flux, cwd=plain)
    flux.git("init", "-q", cwd=plain)
    flux.git("commit", "-q", "--allow-empty", "-m", "first", cwd=plain)
    (plain / "sub").mkdir()
    flux.git("worktree", "add", "-q", flux.scratch / "linked", cwd=plain)
    assert folder(flux, cwd=plain / "sub") == folder(flux, cwd=flux.scratch / "linked") == own

    moved = plain.rename(flux.scratch / "moved")
    assert folder(flux, cwd=moved) == own
    copy = shutil.copytree(moved, flux.scratch / "copy")
    flux.git("clone", "-q", moved, plain)
    assert len({own, folder(flux, cwd=copy), folder(flux, cwd=plain)}) == 3

    shutil.rmtree(moved)
    flux.git("clone", "-q", plain, moved)
    assert folder(flux, cwd=moved) == own


def test_a_session_follows_its_moved_repository(flux, serve):
    provider = serve("First.", call("bash", command="pwd"))
    (flux.project / "sub").mkdir()
    flux.run("-p", "hi", cwd=flux.project / "sub")
    moved = flux.project.rename(flux.scratch / "moved")
    flux.run("--resume", flux.logs()[0].stem, "-p", "where?", "--mode", "yolo", cwd=moved)
    assert results(provider.requests[-1]) == [f"{moved}/sub\n"]


def test_neither_loses_its_memories_when_a_clone_takes_a_moved_repositorys_path(flux):
    flux.say("/remember tabs")
    moved = flux.project.rename(flux.scratch / "moved")
    flux.git("init", "-q", flux.project, cwd=flux.scratch)
    assert all("tabs" in flux.say("/memory list", cwd=place) for place in (flux.project, moved))
    assert folder(flux) != folder(flux, cwd=moved)


def test_a_git_init_above_a_project_keeps_it(flux, serve):
    provider = serve("First.", call("bash", command="pwd"))
    inner = flux.scratch / "outer" / "inner"
    inner.mkdir(parents=True)
    flux.say("/remember tabs", "hi", cwd=inner)
    flux.git("init", "-q", cwd=inner.parent)
    assert "tabs" in flux.say("/memory list", "where?", args=["-c", "--mode", "yolo"], cwd=inner)
    assert results(provider.requests[-1]) == [f"{inner}\n"] and folder(flux, cwd=inner.parent) == folder(
        flux, cwd=inner
    )
