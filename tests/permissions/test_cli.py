"""The gate as a model meets it, through the real command."""

import pytest

from tests.support.cli import breaks, call, results
from tests.support.server import Reply


def commands(*texts):
    return Reply(calls=[("bash", {"command": text}) for text in texts])


def ran(provider):
    assert breaks(provider) == 0
    return [not result.startswith("Refused") for result in results(provider.requests[-1])]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("plan", "read"), ("ask", "read"), ("edit", "read write"), ("yolo", "read write git secret run")],
)
def test_what_each_mode_does_with_nobody_to_ask(flux, serve, mode, expected):
    (flux.project / "a").write_text("plain")
    (flux.project / ".env").write_text("TOKEN=hush")
    calls = {
        "read": ("read", {"path": "a"}),
        "write": ("write", {"path": "b", "content": "x"}),
        "git": ("write", {"path": ".git/hooks/pre-commit", "content": "x"}),
        "secret": ("read", {"path": ".env"}),
        "run": ("bash", {"command": "touch c"}),
    }
    provider = serve(Reply(calls=list(calls.values())))
    flux.run("-p", "go", "--mode", mode)
    assert [name for name, did in zip(calls, ran(provider), strict=True) if did] == expected.split()
    assert ("hush" in provider.requests[-1].text) == (flux.project / "c").exists() == (mode == "yolo")


def test_the_allow_list_covers_plain_commands_only(flux, serve):
    flux.write_home("config.toml", '[permissions]\nallow = ["echo", "cat", "git status"]\n')
    (flux.scratch / "private").write_text("hush")
    refused = ["echo a; touch x", "echo a > x", "echo $(touch x)", "echo a|cat|cat\ntouch x", "cat ../private"]
    provider = serve(commands("git status 2>&1 | cat && echo 'a; b'", *refused))
    flux.run("-p", "go")
    assert ran(provider) == [True] + [False] * len(refused)
    assert not (flux.project / "x").exists()


def test_the_deny_list_holds_in_yolo(flux, serve):
    flux.write_home("config.toml", '[permissions]\ndeny = ["touch"]\n')
    provider = serve(commands("echo x | xargs env /usr/bin/touch", "sh -c 'touch x'", "echo touch"))
    flux.run("-p", "go", "--mode", "yolo")
    assert ran(provider) == [False, False, True]
    assert "deny list" in results(provider.requests[-1])[0]


def test_a_skill_is_listed_read_and_called_but_opens_no_other_file(flux, serve):
    flux.write_home("skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Use when: shipping\n---\nThe steps.\n")
    (flux.scratch / "other").mkdir()
    (flux.scratch / "other/SKILL.md").write_text("---\ndescription: hush\n---\nhush")
    (flux.project / ".agents/skills").mkdir(parents=True)
    (flux.project / ".agents/skills/linked").symlink_to(flux.scratch / "other")
    provider = serve(
        call("read", path=str(flux.home / "skills/deploy/SKILL.md")),
        call("read", path=".agents/skills/linked/SKILL.md"),
    )
    done = flux.run(stdin="go\n/deploy now\n")
    first, last = provider.requests[0], provider.requests[-1]
    assert "Use when: shipping" in first.text and "The steps." not in first.text
    assert (ran(provider), last.text.count("The steps."), "hush" in last.text) == ([True, False], 2, False)
    assert "Skipped the skill linked" in done.stdout + done.stderr
