"""The one place that runs git, and the questions that flux asks of the user's repository."""

import os
from collections.abc import Iterator
from pathlib import Path

from flux import paths
from flux.errors import FluxError
from flux.permissions.secret_files import is_secret
from flux.text import one_line, size

MAX_NEW_FILE = 1_000_000  # bytes of an untracked file that a diff shows

_SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "safe.bareRepository=explicit", "core.quotePath=false")
# Set when flux runs from a hook or an alias, and then meant for another repository.
_INHERITED = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_DIFF_OPTS",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_LITERAL_PATHSPECS", "GIT_EXTERNAL_DIFF",
)  # fmt: skip


class Failed(FluxError):
    """git ran, and reported an error."""


def run(
    folder: Path, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None, ok: tuple[int, ...] = (0,)
) -> bytes:
    """git's output. An exit status that is not in `ok` is a FluxError."""
    import subprocess

    command = ["git", "--no-pager", "-C", str(folder), *(part for each in _SETTINGS for part in ("-c", each))]
    inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    own = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **(env or {})}
    try:
        done = subprocess.run([*command, *arguments], input=stdin, capture_output=True, env=inherited | own)
    except OSError as error:
        raise FluxError(f"Cannot run git: {error.strerror}. Install git and put it on PATH.") from None
    if done.returncode not in ok:
        said = one_line(done.stderr[-600:].decode(errors="replace"), 600) or f"exit status {done.returncode}"
        raise Failed(f"git failed in {paths.display(folder)}: {said}")
    return done.stdout


def names(output: bytes) -> list[str]:
    """The fields of output that was asked for with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def commit(tree: Path, revision: str) -> str:
    """The id of the commit that a revision names, or nothing."""
    return run(tree, "rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}", ok=(0, 1)).decode().strip()


def own_folder(tree: Path) -> Path:
    """The git folder that holds this checkout's HEAD and index."""
    link = _line(tree / ".git")
    return tree / link.removeprefix("gitdir: ") if link.startswith("gitdir: ") else tree / ".git"


def current_branch(tree: Path) -> str:
    """Empty outside a repository, on a detached HEAD, and where refs are kept in a reftable."""
    branch = _line(own_folder(tree) / "HEAD").partition("ref: refs/heads/")[2]
    return "" if branch == ".invalid" else os.fsencode(branch).decode(errors="replace")


def list_files(folder: Path) -> list[str]:
    """The files under a folder of a repository that git does not ignore, those of nested repositories included."""
    found, deleted = set(), set()
    for entry in names(run(folder, "ls-files", "-z", "-t", "-s", "--others", "--deleted", "--exclude-standard")):
        tag, details = entry[0], entry[2:]
        name = details if tag == "?" else details.partition("\t")[2]
        if tag in "RS" and not os.path.lexists(folder / name):
            deleted.add(name)
        elif not (name.endswith("/") or (tag != "?" and details.startswith("160000"))):
            found.add(name)
        elif name != "./" and _line(own_folder(folder / name) / "HEAD"):
            found.update(os.path.join(name, inner) for inner in list_files(folder / name))
    return sorted(found - deleted)


def uncommitted(tree: Path) -> str:
    """A diff from HEAD to the files as they are, new ones included. Secret files are only named."""
    base = commit(tree, "HEAD") or run(tree, "hash-object", "-t", "tree", "--stdin").decode().strip()
    diff = ("diff-index", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")
    changed = [line.split("\t", 2)[2] for line in names(run(tree, *diff, "-z", "--numstat", base))]
    new = [name for name in names(run(tree, "ls-files", "-z", "--others", "--exclude-standard")) if name[-1] != "/"]
    new = [name for name in new if not (tree / name).is_relative_to(paths.home()) or tree.is_relative_to(paths.home())]
    secret = {name for name in changed + new if is_secret(tree / name)}
    excluded = [f":(exclude,literal){name}" for name in secret.intersection(changed)]
    pieces = [run(tree, *diff, "--patch", "--find-renames", base, "--", *excluded)]
    pieces += [line for name in new if name not in secret for line in _addition(tree, name)]
    pieces += [os.fsencode(f"Left out, as it may hold secrets: {name}\n") for name in sorted(secret)]
    return b"".join(pieces).decode(errors="replace")


def _addition(tree: Path, name: str) -> Iterator[bytes]:
    """The diff that adds an untracked file."""
    path = tree / name
    mode = "120000" if path.is_symlink() else "100755" if os.access(path, os.X_OK) else "100644"
    yield os.fsencode(f"diff --git a/{name} b/{name}\nnew file mode {mode}\n")
    try:
        if (length := path.lstat().st_size) > MAX_NEW_FILE:
            yield f"Left out, as it is {size(length)}\n".encode()
            return
        data = os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes()
    except OSError as error:
        yield f"Left out: {error.strerror}\n".encode()
        return
    if b"\0" in data:
        yield os.fsencode(f"Binary files /dev/null and b/{name} differ\n")
    elif data:
        lines = data.removesuffix(b"\n").split(b"\n")
        yield os.fsencode(f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,{len(lines)} @@\n")
        yield b"+" + b"\n+".join(lines) + (b"\n" if data.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _line(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).rstrip("\r\n")
    except OSError:
        return ""
