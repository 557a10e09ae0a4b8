"""The rule that "always" offers for a command: wide enough to be of use, and never a way to run just anything."""

import re

from flux.permissions import programs, wrappers
from flux.permissions.shell import Word

_INTERPRETER = (
    r"(?:python|pypy|ipython|py|node|nodejs|ts-node|tsx|ruby|irb|perl|php|lua|luajit|r|rscript|julia|java|jshell|groovy"
    r"|scala|kotlin|elixir|erl|tclsh|wish|expect|racket|guile|sbcl|runghc|ghci|pwsh|osascript|[gmn]?awk)[\d.]*[tw]?"
)
# What these do depends wholly on their later arguments, which a rule cannot limit.
_NEVER = {
    "sudo", "doas", "su", "xargs", "parallel", "watch", "eval", "exec", "source", ".", "trap", "alias", "export", "set",
    "declare", "rm", "rmdir", "mv", "cp", "ln", "dd", "tee", "shred", "truncate", "chmod", "chown", "install", "kill",
    "pkill", "killall", "curl", "wget", "ssh", "scp", "rsync", "nc", "tar", "vi", "vim", "nvim", "emacs", "ed", "gdb",
    "sqlite3", "psql", "mysql", "tmux", "screen", "script", "chroot", "flux",
}  # fmt: skip
_NEVER_SUBCOMMANDS = {"exec", "eval", "x", "dlx", "shell", "repl", "config", "submodule", "bisect", "rebase"}
_CHECKERS = {
    "pytest", "mypy", "pyright", "flake8", "pylint", "black", "isort", "tsc", "eslint", "prettier", "jest", "vitest",
    "mocha", "rspec", "rubocop", "phpunit", "gofmt", "shellcheck", "ctest", "mkdir",
}  # fmt: skip
_NEED_A_SUBCOMMAND = {
    "git", "gh", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "pip", "pip3", "uv", "poetry", "conda", "bundle",
    "docker", "podman", "kubectl", "dotnet", "swift", "brew", "apt", "apt-get", "aws", "gcloud", "terraform",
}  # fmt: skip
_GROUPS = {"run", "run-script", "pip", "tool", "compose", "container"}  # subcommands that have subcommands
_ALL_GROUPS = {"gh", "aws", "gcloud"}
_MODULES_THAT_RUN_CODE = {"timeit", "pdb", "code", "runpy", "cProfile", "profile", "trace", "asyncio", "IPython"}


def propose(words: list[Word]) -> list[str]:
    """The leading words to save, or none."""
    starts = wrappers.starts(words)
    if (
        not starts
        or wrappers.is_wrapper(words[starts[-1]])
        or any(wrappers.program(words[i]) in _NEVER for i in starts)
    ):
        return []
    texts, at = [word.text for word in words], starts[-1]
    length = _length(wrappers.program(words[at]), texts[at + 1 :])
    if length is None or any(word.pattern for word in words[: at + 1 + length]):
        return []
    return texts[: at + 1 + length]


def _length(name: str, arguments: list[str]) -> int | None:
    """How many arguments belong in the rule."""
    first, second = [*arguments, "-", "-"][:2]
    if " " in name:  # a whole command line, for `env -S`
        return None
    if name in wrappers.SHELLS or re.fullmatch(_INTERPRETER, name):
        if (
            first == "-m"
            and name.startswith("py")
            and second not in _MODULES_THAT_RUN_CODE
            and not second.startswith("-")
        ):
            length = _length(second, arguments[2:])
            return None if length is None else 2 + length
        if arguments in (["--version"], ["-V"]):
            return 1
        return None if first.startswith(("-", "+", "/dev/")) or not re.search(r"[./]\w+$", first) else 1
    if name == "git":
        own, command, _ = programs.git_command(arguments)
        return len(own) + len(command.split()) if command and command not in _NEVER_SUBCOMMANDS else None
    if name in _CHECKERS or programs.is_reader(name, arguments):
        return 0
    if name not in _NEED_A_SUBCOMMAND or arguments == ["--version"]:
        return len(arguments) if first.startswith("-") else 1
    length = 2 if name in _ALL_GROUPS or (first in _GROUPS and name != "cargo") else 1
    refused = _NEVER_SUBCOMMANDS | ({"run"} if name in ("docker", "podman", "kubectl") else set())
    return None if any(word.startswith("-") or word in refused for word in [first, second][:length]) else length
