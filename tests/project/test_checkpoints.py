import json
import os
import random
import shutil
import subprocess
import sys

import pytest

from flux.errors import FluxError
from flux.project import checkpoints, git, scanning
from flux.project.checkpoints import Checkpoints
from flux.project.identity import identify


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def state(root, skip=".git"):
    """Every file's content and executable bit, and every link's target."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != skip]
        for path in (root / folder / name for name in names + folders):
            if path.is_symlink():
                found[path] = os.readlink(path)
            elif path.is_file():
                found[path] = (path.read_bytes(), path.stat().st_mode & 0o100)
    return found


@pytest.fixture
def store(flux):
    write(flux.project, {"a.txt": "one\n", "src/b.py": "two\n", ".gitignore": ".env\nbuild/\n"})
    flux.git("add", ".")
    flux.git("commit", "-qm", "first")
    return Checkpoints(identify(flux.project))


def turn(store, flux, command):
    """What a shell command changed, as a log would give it back."""
    before, _ = store.snapshot()
    subprocess.run(["bash", "-ec", command], cwd=flux.project, env=flux.env, check=True)
    return json.loads(json.dumps(store.changes(before, store.snapshot()[0]), ensure_ascii=False).encode())


def rewind(store, changes):
    return store.restore({path: before for path, (before, _) in changes.items()})


@pytest.mark.parametrize(
    "command",
    [
        "echo more >> a.txt; rm src/b.py; mkdir -p x/y; echo new > x/y/z",
        "echo ONE > a.txt",
        "chmod +x a.txt",
        "rm a.txt; ln -s src/b.py a.txt; ln -s /nowhere dangling",
        "rm a.txt; mkdir -p a.txt/deep a.txt/empty; echo x > a.txt/deep/inner",
        "rm -r src; echo x > src",
        "mv src lib; ln -s lib src",
        r"""touch -- $'line\nbreak' '"q"' '-dash' ':(top)x' '*' 'é 文' 'back\slash' ' '""",
        "git -c user.name=a -c user.email=a@b commit -qm x --allow-empty; git rm -q a.txt",
        "for i in $(seq 150); do echo $i > src/$i; done",
        "git init -q src; echo x >> src/b.py",
    ],
)
def test_a_turn_is_taken_back_and_redone(flux, store, command):
    original = state(flux.project)
    changes = turn(store, flux, command)
    changed = state(flux.project)
    assert changed != original
    assert store.differing({path: after for path, (_, after) in changes.items()}) == []
    undone = rewind(store, changes)
    assert state(flux.project) == original
    assert not (flux.project / "x").exists()
    rewind(store, undone)
    assert state(flux.project) == changed


@pytest.mark.skipif(sys.platform == "darwin", reason="its file systems refuse such names")
def test_a_name_that_is_not_utf8_survives_a_log(flux, store):
    changes = turn(store, flux, r"echo x > $'caf\xe9'")
    assert list(rewind(store, changes)) == ["./caf%E9"]
    assert sorted(os.listdir(flux.project)) == [".git", ".gitignore", "a.txt", "src"]


def test_the_users_git_data_is_untouched_and_nothing_of_it_runs(flux, store):
    ran = flux.scratch / "ran"
    write(flux.project, {".gitattributes": "* filter=spy text eol=lf ident\n", "crlf.txt": "$Id: x $\r\n"})
    write(flux.project, {".git/hooks/post-index-change": f"#!/bin/sh\ntouch {ran}\n"})
    (flux.project / ".git/hooks/post-index-change").chmod(0o755)
    for scope in ("--local", "--global"):
        for key in ("filter.spy.clean", "filter.spy.smudge", "core.fsmonitor"):
            flux.git("config", scope, key, f"touch {ran}; cat")
    theirs, original = state(flux.project / ".git"), state(flux.project)
    rewind(store, turn(store, flux, "rm crlf.txt; echo x > a.txt"))
    assert (state(flux.project / ".git"), state(flux.project)) == (theirs, original)
    assert not ran.exists()


@pytest.mark.parametrize(
    "unignore", ["rm .gitignore venv/.gitignore .git/info/exclude ~/ignore", "git add -f .env build venv mine global"]
)
def test_what_was_ignored_is_never_removed_or_changed(flux, store, unignore):
    ignored = {".env": "k", "build/out": "o", "venv/.gitignore": "*", "venv/lib": "l", "mine": "m", "global": "g"}
    write(flux.project, ignored | {".git/info/exclude": "mine\n", "../home/ignore": "global\n"})
    flux.git("config", "--global", "core.excludesFile", "~/ignore")
    changes = turn(store, flux, f"{unignore}; echo changed > .env; echo x > new")
    assert set(changes) <= {".gitignore", "new"}
    rewind(store, changes)
    assert (flux.project / ".env").read_text() == "changed\n"
    assert turn(store, flux, "echo x > a.txt").keys() == {"a.txt"}


def test_a_file_that_becomes_ignored_is_covered_for_that_turn_only(flux, store):
    write(flux.project, {"notes": "mine", "kept": "same"})
    changes = turn(store, flux, "echo theirs > notes; printf 'notes\nkept\n' >> .gitignore")
    assert changes.keys() == {"notes", ".gitignore"}
    assert turn(store, flux, "echo again > notes; rm kept") == {}


def test_tracked_files_are_covered_even_when_ignored(flux, store):
    write(flux.project, {"build/kept": "1", "build/junk": "1", ".env": "1"})
    flux.git("add", "-f", "build/kept", ".env")
    assert turn(store, flux, "echo 2 | tee build/kept build/junk .env").keys() == {"build/kept", ".env"}
    changes = turn(store, flux, "rm -r build")
    assert list(rewind(store, changes)) == ["build/kept"]
    assert turn(store, flux, "echo 3 > build/kept").keys() == {"build/kept"}


def test_a_huge_file_is_named_and_never_looks_created_or_deleted(flux, store, monkeypatch):
    monkeypatch.setattr(scanning, "HUGE", 100)
    write(flux.project, {"shrinks": "x" * 200, "goes": "x" * 200})
    assert store.snapshot()[1] == ["goes", "shrinks"]
    assert turn(store, flux, "echo > shrinks; rm goes; seq 100 | tee a.txt new") == {}
    assert store.snapshot()[1] == ["a.txt", "new"]


def test_too_much_to_store_is_refused_with_advice(flux, store, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_NEW_BYTES", 5)
    with pytest.raises(FluxError, match="gitignore"):
        store.snapshot()


def test_nested_repositories_are_covered_but_a_new_clone_is_left_whole(flux, store):
    flux.git("clone", "-q", ".", "vendor/lib")
    flux.git("clone", "-q", ".", "vendor/lib/inner")
    flux.git("init", "-q", "empty")
    changes = turn(store, flux, "echo x | tee vendor/lib/{a.txt,.env,inner/new} empty/first; git clone -q . fresh")
    assert changes.keys() == {"vendor/lib/a.txt", "vendor/lib/inner/new", "empty/first"}


def test_fluxs_own_home_inside_the_repository_is_left_out(flux, monkeypatch):
    monkeypatch.setenv("FLUX_HOME", str(flux.project / "state"))
    store = Checkpoints(identify(flux.project))
    assert turn(store, flux, "echo x > a; echo y > state/log").keys() == {"a"}


def test_a_later_change_by_the_user_is_noticed_and_can_be_had_back(flux, store):
    changes = turn(store, flux, "echo agent | tee a.txt new; rm src/b.py")
    write(flux.project, {"a.txt": "user", "src/b.py": "user"})
    assert store.differing({path: after for path, (_, after) in changes.items()}) == ["a.txt", "src/b.py"]
    rewind(store, rewind(store, changes))
    assert (flux.project / "a.txt").read_text() == "user"


def test_a_restore_never_writes_through_a_link(flux, store):
    write(flux.scratch, {"outside/b.py": "theirs", "outside/new": "x\n"})
    outside = state(flux.scratch / "outside")
    changes = turn(store, flux, "echo x | tee a.txt src/b.py src/new")
    shutil.rmtree(flux.project / "src")
    (flux.project / "src").symlink_to(flux.scratch / "outside")
    with pytest.raises(FluxError, match="src is in the way"):
        rewind(store, changes)
    assert (flux.project / "a.txt").read_text() == "x\n"
    (flux.project / "a.txt").unlink()
    (flux.project / "a.txt").symlink_to(flux.scratch / "outside/b.py")
    del changes["src/b.py"]
    rewind(store, changes)
    assert state(flux.scratch / "outside") == outside
    assert (flux.project / "a.txt").read_text() == "one\n"


def test_a_restore_that_fails_half_way_changes_nothing(flux, store, monkeypatch):
    changes = turn(store, flux, "echo x | tee a.txt src/b.py new")
    changed, replace = state(flux.project), checkpoints.files.replace

    def full_disk(path, data, *mode):
        if data == b"two\n":
            raise OSError(28, "No space left on device")
        replace(path, data, *mode)

    monkeypatch.setattr(checkpoints.files, "replace", full_disk)
    with pytest.raises(FluxError, match="No space left"):
        rewind(store, changes)
    assert state(flux.project) == changed


def test_a_deleted_store_is_an_error_before_anything_changes(flux, store):
    changes = turn(store, flux, "echo x | tee a.txt new")
    shutil.rmtree(identify(flux.project).store / "checkpoints")
    with pytest.raises(FluxError, match="no longer"):
        rewind(store, changes)
    assert (flux.project / "new").exists()
    assert turn(store, flux, "rm new").keys() == {"new"}


def test_outside_a_repository_single_files_are_covered(flux):
    write(flux.scratch, {"plain/a": "one"})
    (flux.scratch / "plain/a").chmod(0o600)
    store = Checkpoints(identify(flux.scratch / "plain"))
    before = {path: store.version(path) for path in ("a", "sub/new")}
    write(flux.scratch, {"plain/a": "two", "plain/sub/new": "x"})
    store.restore(before)
    assert [(p.name, p.read_text(), p.stat().st_mode & 0o777) for p in (flux.scratch / "plain").iterdir()] == [
        ("a", "one", 0o600)
    ]


def test_a_stale_lock_and_a_damaged_index_cost_nothing(flux, store):
    first = store.snapshot()
    (index,) = (identify(flux.project).store / "checkpoints").glob("index-*")
    index.with_suffix(".lock").touch()
    index.write_bytes(b"rubbish" * 20)
    assert store.snapshot() == first


def test_eight_processes_each_see_their_own_change(flux, store):
    program = (
        "import sys, pathlib; from flux.project import checkpoints as c, identity as i\n"
        "store = c.Checkpoints(i.identify(pathlib.Path.cwd())); before, _ = store.snapshot()\n"
        "pathlib.Path(sys.argv[1]).write_text('x'); assert sys.argv[1] in store.changes(before, store.snapshot()[0])"
    )
    running = [subprocess.Popen([sys.executable, "-c", program, f"f{n}"], cwd=flux.project) for n in range(8)]
    assert [process.wait() for process in running] == [0] * 8


@pytest.mark.parametrize("seed", range(3))
def test_random_turns_rewind_to_every_earlier_state(flux, store, seed):
    chance, history = random.Random(seed), []
    steps = ["echo $RANDOM > {0}", "rm -rf {0}", "rm -f {0}; mkdir -p {0}; echo > {0}/a", "ln -sn {1} {0}",
             "chmod +x {0}", "mv {0} {1}"]  # fmt: skip
    for _ in range(8):
        names = ["a", "b", "a/a", "b/a", "src", "src/b.py"]
        command = "; ".join(chance.choice(steps).format(*chance.sample(names, 2)) for _ in range(5))
        history.append((state(flux.project), turn(store, flux, f"set +e; {command}; true")))
    for earlier, changes in reversed(history):
        rewind(store, changes)
        assert state(flux.project) == earlier


def test_the_branch_is_read_without_git(flux, store, monkeypatch):
    flux.git("worktree", "add", "-q", "-b", "feature/é", flux.scratch / "linked")
    flux.git("worktree", "add", "-q", "--detach", flux.scratch / "detached")
    monkeypatch.setenv("PATH", "")
    trees = ["project", "linked", "detached", "home"]
    assert [git.current_branch(flux.scratch / tree) for tree in trees] == ["main", "feature/é", "", ""]
    with pytest.raises(FluxError, match="Install git"):
        store.snapshot()


def test_listing_gives_the_files_that_are_there_and_not_ignored(flux, store):
    flux.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", flux.project, "src/module")
    flux.git("init", "-q", "nested")
    write(flux.project, {"src/new é": "", "src/.env": "", "nested/n": ""})
    (flux.project / "src/b.py").unlink()
    module = ["module/.gitignore", "module/a.txt", "module/src/b.py"]
    assert git.list_files(flux.project / "src") == [*module, "new é"]
    assert "nested/n" in git.list_files(flux.project)


@pytest.mark.parametrize("committed", [True, False])
def test_uncommitted_work_is_a_patch_without_secrets(flux, committed):
    write(flux.project, {"a": "one\n", "b": "two\n", "prod.env": "KEY=old\n", "same.pem": "x\n"})
    flux.git("add", ".")
    if committed:
        flux.git("commit", "-qm", "first")
    flux.git("config", "diff.external", "false")
    write(flux.project, {"a": "staged\n"})
    flux.git("add", "a")
    write(flux.project, {"b": "unstaged\n", "d/new": "no end", "prod.env": "KEY=new\n", ".env": "KEY=x\n"})
    os.utime(flux.project / "same.pem", (1, 1))
    theirs = state(flux.project / ".git")
    diff = git.uncommitted(flux.project)
    assert state(flux.project / ".git") == theirs
    assert all(line in diff for line in ("+staged\n", "+unstaged\n", "+no end\n", ": .env\n", ": prod.env\n"))
    assert "KEY" not in diff
    assert ("same.pem" in diff) != committed
    subprocess.run(["git", "apply", "--check", "-R"], input=diff.encode(), cwd=flux.project, check=True)
