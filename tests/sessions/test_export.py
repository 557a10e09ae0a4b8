import random

import pytest
from markdown_it import MarkdownIt

from flux.events import Answer
from flux.messages import Call
from flux.sessions.entries import Assistant, Compaction, Result, Rewind, User
from flux.sessions.export import export, markdown
from flux.sessions.redaction import redact
from flux.sessions.state import State
from tests.sessions.logs import listed, reply, write_log

BODY = "a1B2c3D4" * 5


def exported(flux, *entries):
    return markdown(State.load(write_log(flux.project, *entries)))


def test_the_export_reads_as_the_conversation(flux):
    calls = Assistant([Call("", "bash", '{"command": "cat <a>"}'), Call("", "read", '{"path": "b"')], "m")
    results = Result("", "first\x1b[31m"), Result("", "second", is_error=True)
    text = exported(flux, User("Why?"), calls, *results, Compaction("gist", 5), reply("So."), User("undone"), Rewind(7))
    order = ["# Why?", "## User", "## Assistant", "bash: cat &lt;a&gt;", "first\n", "(failed)", "second", "gist", "So."]
    assert sorted(order, key=text.index) == order
    assert text.count("<details>") == text.count("</details>") == 3
    assert "undone" not in text


def test_no_message_can_swallow_the_next(flux):
    generator = random.Random(5)
    pieces = ["```", "````", "```python", "~~~", "  ```", "text", "", "<!--", "<script>", "</details>", "`` x ``"]
    for _ in range(100):
        said, output = ("\n".join(generator.choices(pieces, k=6)) for _ in range(2))
        text = exported(flux, User("go"), reply(said, command="ls"), Result("c1", f"[\n{output}\n]"), User("end"))
        tokens = MarkdownIt().parse(text)
        assert [token.content for token in tokens if token.type == "fence"][-1] == f"[\n{output}\n]\n", said
        assert [token.content for token in tokens if token.type == "inline"][-2:] == ["User", "end"]


@pytest.mark.parametrize(
    "secret",
    [
        *(prefix + BODY for prefix in ("sk-ant-api03-", "sk-proj-", "ghp_", "github_pat_", "xoxb-", "AIza", "hf_")),
        "AKIA" + BODY[:16].upper(),
        f"eyJ{BODY}.eyJ{BODY}.{BODY}",
        f"Authorization: Bearer {BODY}",
        f"AWS_SECRET_ACCESS_KEY={BODY}",
        f'{{"password": "{BODY}"}}',
        f"postgres://admin:{BODY}@localhost/db",
        f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_things_shaped_like_keys_are_masked_everywhere(flux, secret):
    long = f"{'word ' * 12}{secret} and on"
    text = exported(flux, User(long), reply(secret, command=long, env=[f"x\n{secret}"]), Result("c1", secret))
    assert BODY[:6].lower() not in text.lower()


def test_masking_takes_linear_time():
    assert redact("token=1" * 100_000 + "(") == "token=[masked]("


def test_ordinary_code_is_not_masked():
    code = (
        f"task-runner-for-the-nightly-build token = sha256_of_everything(x) max_tokens=100 {'ab12' * 10} http://h:80/@"
    )
    assert redact(code) == code


def test_an_export_never_overwrites_silently(flux):
    path = write_log(flux.project, User("Fix ../the 解析器!"), reply("an-unusual-credential"))
    (flux.project / "notes").mkdir()
    (mine := flux.project / "mine.md").write_text("mine")
    written = [listed(flux, "export", path.stem, *where)[0]["path"] for where in ([], [], ["notes"], ["new/a.md"])]
    names = ["fix-the-解析器.md", "fix-the-解析器-2.md", "notes/fix-the-解析器.md", "new/a.md"]
    assert written == [str(flux.project / name) for name in names]
    assert "exists" in flux.run("sessions", "export", path.stem, "mine.md", stdin="y\n", code=1).stderr
    assert "Cannot write" in flux.run("sessions", "export", path.stem, "mine.md/a.md", code=1).stderr
    assert mine.read_text() == "mine"
    export(State.load(path), str(mine), flux.project, lambda question: Answer("yes"))
    assert mine.read_text() == flux.run("sessions", "export", path.stem, "-").stdout
    own_key = {"ANTHROPIC_API_KEY": "an-unusual-credential"}
    assert "unusual" not in flux.run("sessions", "export", path.stem, "-", env=own_key).stdout
