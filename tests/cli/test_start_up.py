"""What each way of starting may import, since imports are nearly all of the time that it takes."""

import re

import pytest

PROFILE = {"PYTHONPROFILEIMPORTTIME": "1"}
HEAVY = {"prompt_toolkit", "requests", "rich", "markdown_it", "pygments", "tiktoken", "tree_sitter", "yaml", "sqlite3"}
HEAVY |= {"asyncio", "tomli_w", "tomllib"}


def heavy(profile):
    return HEAVY & set(re.findall(r"import time: .*\| +(\w+)", profile))


@pytest.mark.parametrize(
    ("args", "allowed"),
    [
        (["--version"], set()),
        (["-p", "hi"], {"requests"}),
        (["-c", "-p", "hi"], {"requests"}),
        (["sessions", "search", "zzz"], {"sqlite3"}),
        ([], set()),
    ],
)
def test_without_a_terminal(flux, serve, args, allowed):
    serve()
    flux.run("-p", "an earlier session")
    assert heavy(flux.run(*args, env=PROFILE).stderr) <= allowed


@pytest.mark.parametrize("args", [[], ["-c"]])
def test_before_the_first_prompt(flux, serve, terminal, args):
    serve()
    flux.run("-p", "an earlier session")
    opened = terminal(*args, env=PROFILE)
    opened.until(lambda: b"context " in opened.raw)
    profile = opened.raw.partition(b"context ")[0].decode()
    assert heavy(profile) == {"prompt_toolkit", "asyncio"} and ("click" in profile) == bool(args)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_shell_completion_offers_sessions_and_models(flux, serve, shell):
    serve()
    flux.run("-p", "hello")

    def complete(*words):
        position = words[-1] if shell == "fish" else str(len(words))
        env = {"_FLUX_COMPLETE": f"{shell}_complete", "COMP_WORDS": " ".join(["flux", *words]), "COMP_CWORD": position}
        return flux.run(env=env).stdout

    session = flux.logs()[0].stem
    assert session in complete("--resume", session[:1]) and session in complete("sessions", "show", session[:1])
    assert "anthropic/claude-opus-5-5" in complete("--model", "anth")
