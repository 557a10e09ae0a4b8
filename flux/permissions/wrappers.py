"""Commands that run other commands."""

import re

from flux.permissions.shell import KEYWORDS, Word

SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh", "su"}

# Each wrapper, with its options that take the next word as their value.
_WRAPPERS = {
    "sudo": "-u -g -C -D -h -p -R -r -T -t -U --user --group --chdir --host --prompt",
    "doas": "-u -C",
    "env": "-u -C -P -a --unset --chdir",
    "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
    "parallel": "-j -n -a --jobs",
    "timeout": "-k -s --kill-after --signal",
    "time": "-f -o --format --output",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "watch": "-n --interval",
    "flock": "-w -E --timeout",
    "strace": "-e -o -p -s",
    "exec": "-a",
    "npx": "-p --package",
    "uvx": "-p --from --with --python",
    "uv run": "-p --with --python --project --directory --group --extra --package --env-file",
    "conda run": "-n -p --name --prefix",
    **dict.fromkeys(["command", "builtin", "nohup", "setsid", "busybox", "caffeinate", "chrt", "taskset"], ""),
    **dict.fromkeys(["unbuffer", "chroot", "bunx", "poetry run", "pipenv run", "pdm run", "pipx run"], ""),
    **dict.fromkeys(["bundle exec", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"], ""),
}
_TAKE_AN_OPERAND_FIRST = {"timeout", "flock", "chrt", "taskset", "chroot"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^\]]*\])?\+?=")


def program(word: Word) -> str:
    """The name that a command goes by, without its folder. macOS finds programs in any letter case."""
    return word.text.rpartition("/")[2].lower()


def starts(words: list[Word]) -> list[int]:
    """The index of each program in a command: every wrapper, and last the program that they run."""
    found, at = [], 0
    while at < len(words):
        if _ASSIGNMENT.match(words[at].text) or words[at].text in KEYWORDS:  # a keyword may follow `time`
            at += 1
            continue
        found.append(at)
        name = program(words[at])
        if at + 1 < len(words) and f"{name} {words[at + 1].text}" in _WRAPPERS:
            name, at = f"{name} {words[at + 1].text}", at + 1
        if name not in _WRAPPERS:
            break
        at, valued = at + 1, _WRAPPERS[name].split()
        while at < len(words) and (option := words[at].text).startswith("-"):
            if name == "command" and option in ("-v", "-V"):  # only looks the program up
                return found
            last_of_cluster = f"-{option[-1]}" if not any(f"-{c}" in valued for c in option[1:-1]) else ""
            at += 2 if (option if option.startswith("--") else last_of_cluster) in valued else 1
        at += name in _TAKE_AN_OPERAND_FIRST
    return found


def is_wrapper(word: Word) -> bool:
    return program(word) in _WRAPPERS
