import shutil

import pytest

from flux.errors import FluxError
from flux.project import git, worktrees
from flux.project.identity import identify
from tests.support.cli import call, results


@pytest.fixture
def project(flux):
    (flux.project / "a").write_text("one")
    flux.git("add", "a")
    flux.git("commit", "-qm", "first")
    return identify(flux.project)


def test_each_fresh_worktree_has_its_own_branch_in_the_same_project(flux, project):
    hook = flux.project / ".git/hooks/post-checkout"
    hook.write_text(f"#!/bin/sh\ntouch {flux.scratch}/ran\n")
    hook.chmod(0o755)
    first, second = worktrees.create(project, ""), worktrees.create(project, "")
    assert len({git.current_branch(tree) for tree in (first, second, flux.project)}) == 3
    assert (first.parent, identify(first).id) == (project.store / "worktrees", project.id)
    assert (first / "a").read_text() == "one"
    assert not (flux.scratch / "ran").exists()


def test_a_branch_is_checked_out_once_and_then_reused(flux, project):
    flux.git("branch", "fix/it")
    flux.git("commit", "-qm", "second", "--allow-empty")
    path = worktrees.create(project, "fix/it")
    assert flux.git("log", "-1", "--format=%s", cwd=path) == "first"
    assert worktrees.create(project, "fix/it") == path != worktrees.create(project, "fix-it")
    shutil.rmtree(path)
    assert (worktrees.create(project, "fix/it") / "a").exists()


def test_a_remote_branch_is_followed(flux, project):
    flux.git("branch", "theirs")
    flux.git("commit", "-qm", "second", "--allow-empty")
    flux.git("clone", "-q", ".", flux.scratch / "clone")
    path = worktrees.create(identify(flux.scratch / "clone"), "theirs")
    assert flux.git("rev-parse", "--abbrev-ref", "@{upstream}", cwd=path) == "origin/theirs"


@pytest.mark.parametrize(
    ("branch", "message"), [("main", "checked out in"), ("a b", "not a valid"), ("--force", "not a valid")]
)
def test_a_branch_that_cannot_be_used_is_explained(project, branch, message):
    with pytest.raises(FluxError, match=message):
        worktrees.create(project, branch)


def test_it_takes_a_repository_and_a_commit(flux):
    with pytest.raises(FluxError, match="git init"):
        worktrees.create(identify(flux.scratch), "")
    with pytest.raises(FluxError, match="Commit something"):
        worktrees.create(identify(flux.project), "")


@pytest.mark.parametrize("deleted", [True, False])
@pytest.mark.parametrize("moved", [True, False])
def test_a_worktree_comes_back(flux, project, deleted, moved):
    path = worktrees.create(project, "work")
    flux.git("commit", "-qm", "in the worktree", "--allow-empty", cwd=path)
    flux.git("worktree", "add", "-q", flux.scratch / "unplugged")
    shutil.rmtree(flux.scratch / "unplugged")
    if deleted:
        shutil.rmtree(path)
    if moved:
        project = identify(flux.project.rename(flux.scratch / "moved"))
    worktrees.recreate(project, path, "work")
    assert flux.git("log", "-1", "--format=%s", cwd=path) == "in the worktree"
    assert worktrees.create(project, "work") == path
    assert "unplugged" in flux.git("worktree", "list", cwd=path)


def test_a_worktree_is_found_again_after_a_move(flux, project):
    path = worktrees.create(project, "work")
    moved = identify(flux.project.rename(flux.scratch / "moved"))
    assert worktrees.create(moved, "work") == path
    assert identify(path).root == moved.root


def test_a_lost_branch_or_repository_is_an_error(flux, project):
    gone, orphan = worktrees.create(project, "gone"), worktrees.create(project, "orphan")
    flux.git("worktree", "remove", gone)
    flux.git("branch", "-D", "gone")
    with pytest.raises(FluxError, match="so is its branch gone"):
        worktrees.recreate(project, gone, "gone")
    shutil.rmtree(flux.project / ".git/worktrees")
    with pytest.raises(FluxError, match="no longer belongs"):
        worktrees.recreate(project, orphan, "orphan")
    assert (orphan / "a").exists()


def test_a_session_in_a_worktree_resumes_after_the_repository_moved(flux, project, serve):
    provider = serve("Hello.", call("bash", command="git status --branch --short"))
    flux.run("--worktree", "work", "-p", "hi")
    moved = flux.project.rename(flux.scratch / "moved")
    flux.run("-c", "-p", "where", "--mode", "yolo", cwd=moved)
    assert "## work" in results(provider.requests[-1])[0]
