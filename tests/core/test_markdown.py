import random

import pytest

from flux.styled import width
from flux.text import printable
from flux.ui.markdown import MarkdownStream

REPLY = '''# Title

Use `List<T>` in __init__.py, and <b>keep</b> this. 漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字 wraps.
[ref]: kept too

1. One
   ```sh
   echo "nested"
   ```
2. Two
   - inner

````python
text = """
```
"""
````

| a | b |
|---|---|
| 1 | 2 |
'''


def rendered(pieces, colour=True):
    stream, lines = MarkdownStream(colour), []
    for piece in pieces:
        lines += stream.feed(piece, 40)
        assert all(width(printable(line)) <= 40 for line in stream.preview(40))
    return lines + stream.finish(40)


def test_nothing_is_swallowed_and_everything_fits():
    lines = [printable(line) for line in rendered([REPLY])]
    for expected in ("List<T>", "__init__.py", "<b>keep</b>", "[ref]: kept", "1. One", '   echo "nested"', "2. Two"):
        assert any(expected in line for line in lines), expected
    assert lines[lines.index("````python") :][:5] == ["````python", 'text = """', "```", '"""', "````"]
    assert max(map(width, lines)) <= 40
    assert lines == rendered([REPLY], colour=False)


@pytest.mark.parametrize(
    "text",
    [
        "w*h*2, and 3*4*5 = 60", "Delete *.pyc and build/*.o", r"C:\me\.config\_x or \d+\.\d+", "arr[0](x)",
        r"\d+\*\w+\*", "2**3**4 in src/**/a/**", "    # a comment",
        "See ![logo](docs/logo.png)", "| a |\n|---|\n| `int | None` |",
        "\n".join(" " * 2 * n + f"- n{n}" for n in range(12)),
    ],
)  # fmt: skip
def test_code_in_prose_is_shown_as_it_was_written(text):
    assert rendered([text]) == text.split("\n")


def test_emphasis_wide_cells_and_a_fence_in_a_list():
    path = "src/components/settings/AccountSettingsPanel.tsx:142"
    lines = rendered(
        [f"- ```sh\n  ls\n  ```\n\n**Bold**/**.b**., *it*, 这是**重要**的\n\n| a |\n|---|\n| {path} |"], colour=False
    )
    assert "Bold/.b., it, 这是重要的" in lines and path in "".join(map(str.strip, lines))


def test_a_string_keeps_its_colour_across_lines():
    assert "\x1b[32m```\x1b[0m" in rendered(REPLY.splitlines(keepends=True))


@pytest.mark.parametrize("seed", range(10))
def test_how_the_text_is_split_changes_nothing(seed):
    cuts = sorted(random.Random(seed).sample(range(len(REPLY)), 40))
    assert rendered(REPLY[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)) == rendered([REPLY])
