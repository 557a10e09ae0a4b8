from flux.project.identity import identify
from flux.sessions import drafts, fulltext
from flux.sessions.entries import Forked, Result, User
from flux.sessions.session import Session
from tests.sessions.logs import titles, write_log


def test_a_deleted_session_comes_back_as_it_was(flux):
    path = write_log(flux.project, User("precious"))
    before = path.read_bytes()
    assert "flux sessions restore" in flux.run("sessions", "delete", path.stem[:4]).stdout
    assert titles(flux, "list") == titles(flux, "search", "precious") == []
    assert titles(flux, "restore") == ["precious"]
    flux.run("sessions", "restore", path.stem[:4])
    assert path.read_bytes() == before
    assert titles(flux, "search", "precious") == ["precious"]
    assert "No id in the trash" in flux.run("sessions", "restore", path.stem, code=1).stderr


def test_restoring_never_replaces_a_session(flux):
    path = write_log(flux.project, User("first"))
    flux.run("sessions", "delete", path.stem)
    write_log(flux.project, User("second"), id=path.stem)
    assert "in the way" in flux.run("sessions", "restore", path.stem, code=1).stderr
    assert (titles(flux, "list"), titles(flux, "restore")) == (["second"], ["first"])


def test_an_open_session_is_left_alone(flux):
    session = Session.open(write_log(flux.project, User("busy")))
    for command in (["delete"], ["delete", "--purge"]):
        assert "already open" in flux.run("sessions", *command, session.id, code=1).stderr
    assert "already open" in flux.run("sessions", "rename", session.id, "name", code=1).stderr
    session.close()
    assert titles(flux, "list") == ["busy"]


def test_a_purge_leaves_no_trace_but_spares_what_a_fork_needs(flux):
    artifacts = identify(flux.project).artifacts
    artifacts.mkdir()
    for name, text in {"shared.log": "both", "own.log": "confidential", "../outside": "kept"}.items():
        (artifacts / name).write_text(text)
    results = [Result("c", "-", artifact=name) for name in ("shared.log", "own.log", "../outside", "..", "gone.log")]
    parent = write_log(flux.project, User("confidential"), *results)
    fork = write_log(flux.project, User("fork"), Result("c", "-", artifact="shared.log"), Forked(), parent=parent.stem)
    drafts.save(parent.stem, "confidential")
    flux.write_home("input-history", '"confidential"\n"another prompt"\n')
    fulltext.build()
    flux.run("sessions", "delete", fork.stem)
    flux.run("sessions", "delete", "--purge", parent.stem)
    assert not any(b"confidential" in path.read_bytes() for path in flux.home.rglob("*") if path.is_file())
    assert [path.name for path in artifacts.iterdir()] == ["shared.log"]
    assert (flux.home / "input-history").read_text() == '"another prompt"\n'
    flux.run("sessions", "delete", "--purge", fork.stem)
    assert titles(flux, "restore") == list(artifacts.iterdir()) == []
    assert (artifacts / "../outside").exists()
