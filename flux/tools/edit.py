"""The `edit` tool."""

import re
from collections import defaultdict, deque

from msgspec import Struct

from flux.errors import ToolError
from flux.masking import MASK
from flux.tools.changing import plan_change
from flux.tools.tool import Plan, Workspace, tool


class Arguments(Struct):
    path: str
    old_string: str
    new_string: str
    replace_all: bool = False


@tool
def edit(arguments: Arguments, workspace: Workspace) -> Plan:
    """Replace old_string in a file with new_string. It must match exactly, indentation included, and only once
    unless replace_all is set."""
    return plan_change(workspace.resolve(arguments.path), workspace, lambda text: _edited(text, arguments))


def _edited(text: str | None, arguments: Arguments) -> str:
    old, new = (string.replace("\r\n", "\n") for string in (arguments.old_string, arguments.new_string))
    if text is None:
        raise ToolError(f"{arguments.path} does not exist. Use write to create it.")
    if not old:
        raise ToolError("old_string is empty. Give the text to replace, or use write to replace the whole file.")
    if old == new:
        raise ToolError("old_string and new_string are the same, so nothing would change.")
    line_end = r"(?:\r\n|(?<!\r)\n)" if "\r\n" in text else "\n"
    pattern = re.compile(line_end.join(map(re.escape, old.split("\n"))))
    first = pattern.search(text)
    if not first:
        raise ToolError(f"old_string was not found in {arguments.path}. {_hint(text, old)}")
    if not arguments.replace_all and pattern.search(text, first.start() + 1):
        starts = [match.start() for match in re.finditer(f"(?={pattern.pattern})", text)]
        lines = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:10])
        raise ToolError(
            f"old_string matches {len(starts)} places in {arguments.path}, at lines {lines}. "
            "Add surrounding lines to make it unique, or set replace_all."
        )
    return pattern.sub(lambda match: _with_own_ends(new, match), text)


def _with_own_ends(new: str, match: re.Match[str]) -> str:
    """A line that is kept keeps its line end. A new line takes that of the line that it replaces or follows."""
    if "\n" not in new:
        return new
    text, replaced = match.string, re.findall(r"([^\n]*?)(\r?\n)", match[0][: match[0].rfind("\n") + 1])
    nearest = position if (position := text.find("\n", match.start())) >= 0 else text.rfind("\n")
    end = "\r\n" if nearest > 0 and text[nearest - 1] == "\r" else "\n"
    own: dict[str, deque[str]] = defaultdict(deque)
    for line, its_end in replaced:
        own[line].append(its_end)
    *lines, last = new.split("\n")
    for index, line in enumerate(lines):
        end = own[line].popleft() if own[line] else replaced[index][1] if index < len(replaced) else end
        lines[index] += end
    return "".join(lines) + last


def _hint(text: str, old: str) -> str:
    import difflib

    if MASK in old or "\ufffd" in old:
        return "It holds a masked key or a byte that is not UTF-8. Choose a span without it."
    lines = text.replace("\r\n", "\n").split("\n")
    squeezed = ["".join(line.split())[:200] for line in lines]
    wanted = ["".join(line.split())[:200] for line in old.strip("\n").split("\n")]
    anchor = max(wanted, key=len)
    nearest = [anchor] if anchor in squeezed else difflib.get_close_matches(anchor, squeezed[:20_000], 1)
    if not anchor or not nearest:
        return "Nothing like it is there. Read the file again."
    starts = (max(0, i - wanted.index(anchor)) for i, line in enumerate(squeezed) if line == nearest[0])
    start = max(starts, key=lambda i: sum(map(str.__eq__, wanted, squeezed[i : i + len(wanted)])))
    same = squeezed[start : start + len(wanted)] == wanted
    excerpt = "\n".join(line[:500] for line in lines[start : start + min(len(wanted), 40)])
    return f"{'Only whitespace differs' if same else 'The closest text is'} at line {start + 1}:\n{excerpt}"
