"""A session as a Markdown document that can be shared."""

import html
import itertools
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from flux import files, masking, paths
from flux.errors import FluxError
from flux.events import Ask, confirm
from flux.messages import Call, Text
from flux.sessions.entries import Assistant, Compaction, Result, User
from flux.sessions.redaction import redact
from flux.sessions.state import State, total_cost
from flux.text import count, dollars, one_line, printable

_HEADINGS = {"typed": "User", "shell": "Shell", "review": "Review", "merge": "Merged from a branch"}


def markdown(state: State) -> str:
    """The conversation as it stands: compacted parts in full, and nothing that was rewound."""
    return "\n\n".join(filter(None, _blocks(state))) + "\n"


def export(state: State, path: str | None, cwd: Path, ask: Ask) -> Path:
    """Write to `path`, or to a new file named after the session if that is a folder or None."""
    data = markdown(state).encode()
    target = cwd / os.path.expanduser(path or "")
    try:
        if path and path.endswith("/"):
            target.mkdir(parents=True, exist_ok=True)
        if target.is_dir():
            stem = re.sub(r"\W+", "-", _title(state).lower())[:50].strip("-") or state.header.id
            names = (target / f"{stem}{f'-{n}' if n > 1 else ''}.md" for n in itertools.count(1))
            return next(name for name in names if _create(name, data))
        target.parent.mkdir(parents=True, exist_ok=True)
        if not _create(target, data):
            shown = paths.display(target, cwd)
            if not (target.is_file() and confirm(ask, f"{shown} exists. Overwrite it?")):
                raise FluxError(f"{shown} exists and was left as it is. Name another file.")
            files.replace(target, data)
    except OSError as error:
        raise FluxError(f"Cannot write {paths.display(target, cwd)}: {error.strerror}. Name another file.") from None
    return target


def _create(path: Path, data: bytes) -> bool:
    try:
        with open(path, "xb") as file:
            file.write(data)
    except FileExistsError:
        return False
    return True


def _blocks(state: State) -> Iterator[str]:
    header = state.header
    yield f"# {html.escape(_title(state), quote=False)}"
    facts = [f"Session `{header.id}`", count(len(state.turns), "turn"), f"cost {dollars(total_cost(state.spends))}"]
    if 0 < header.at < 1e11:
        facts.insert(1, time.strftime("%Y-%m-%d %H:%M", time.localtime(header.at)))
    yield " · ".join(facts)
    answers = _answers(state)
    speaker = ""
    for entry in state.timeline:
        if isinstance(entry, User):
            speaker = "user"
            yield f"## {_HEADINGS[entry.source]}"
            yield _fenced(entry.text) if entry.source == "shell" else _prose(entry.text)
            for part in entry.attachments:
                yield _folded("Attachment", _fenced(part.text)) if isinstance(part, Text) else "*(image)*"
        elif isinstance(entry, Assistant):
            if speaker != "assistant":
                speaker = "assistant"
                yield "## Assistant"
            for piece in entry.parts:
                if isinstance(piece, Text):
                    yield _prose(piece.text)
                elif isinstance(piece, Call):
                    yield _call(piece, answers.get(id(piece)))
            if entry.stop != "end":
                yield f"*(stopped: {entry.stop})*"
        elif isinstance(entry, Compaction):
            yield _folded("The conversation was compacted here", _fenced(entry.summary))


def _answers(state: State) -> dict[int, Result]:
    """Each call's result, by the identity of the call: some models repeat an id, or leave it empty."""
    answers: dict[int, Result] = {}
    waiting: dict[str, list[Call]] = {}
    for entry in state.timeline:
        if isinstance(entry, Assistant):
            waiting = {}
            for part in entry.parts:
                if isinstance(part, Call):
                    waiting.setdefault(part.id, []).append(part)
        elif isinstance(entry, Result) and waiting.get(entry.call_id):
            answers[id(waiting[entry.call_id].pop(0))] = entry
    return answers


def _call(call: Call, result: Result | None) -> str:
    try:
        arguments = msgspec.json.decode(call.arguments, type=dict[str, object])
        values = {k: v if isinstance(v, str) else msgspec.json.encode(v).decode() for k, v in arguments.items()}
    except (ValueError, RecursionError):
        values = {"arguments": call.arguments}
    brief = one_line(_clean(next(iter(values.values()), "")))
    shown = "\n".join(f"{name}:\n{value}" if "\n" in value else f"{name}: {value}" for name, value in values.items())
    label = f"{one_line(_clean(call.name))}: {brief}".removesuffix(": ") + (
        " (failed)" if result and result.is_error else ""
    )
    images = ["*(image)*"] * len(result.images) if result else []
    return _folded(label, _fenced(shown), _fenced(result.text) if result else "*(no result)*", *images)


def _title(state: State) -> str:
    """The title, masked before it is shortened: half a key no longer looks like one."""
    masked = State(state.header)
    masked.name = _clean(state.name)
    masked.entries = [User(_clean(e.text[:2000]), source=e.source) for e in state.entries if isinstance(e, User)]
    return masked.title


def _folded(label: str, *blocks: str) -> str:
    return "\n\n".join([f"<details>\n<summary>{html.escape(label, quote=False)}</summary>", *blocks, "</details>"])


def _fenced(text: str) -> str:
    text = _clean(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{text}\n{fence}"


def _prose(text: str) -> str:
    """Markdown as it was written, except that no open fence or HTML block can swallow what follows."""
    lines, fence, indent = [], "", ""
    for line in _clean(text).strip("\n").split("\n"):
        if fence:
            closing = line.strip()
            if closing.startswith(fence) and not closing.strip(fence[0]) and not line.startswith(indent + "    "):
                fence = ""
        elif opening := re.match(r"( {0,3}(?:[-*+] +|\d+[.)] +)?)(`{3,}+(?!.*`)|~{3,})", line):
            indent, fence = " " * len(opening[1]), opening[2]
        else:
            line = re.sub(r"^( {0,3})<(?=[!?/]|[A-Za-z][\w-]*+(?![:@]))", r"\1\\<", line)
        lines.append(line)
    return "\n".join([*lines, indent + fence] if fence else lines)


def _clean(text: str) -> str:
    return redact(masking.mask(printable(text)))
