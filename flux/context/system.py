"""The system prompt, and how a change to it reaches the model without needlessly losing the cache."""

import sys
import time
from pathlib import Path

from flux import paths
from flux.config import Mode
from flux.context.view import View
from flux.masking import mask
from flux.project import instructions
from flux.project.identity import Project
from flux.project.memory import Memories
from flux.project.skills import Skill
from flux.sessions.entries import Note, Prompt, Section
from flux.text import well_formed

_MODES: dict[Mode, str] = {
    "plan": "you may only read; investigate, then propose a plan",
    "ask": "edits and commands need the user's approval",
    "edit": "edits run at once, commands need the user's approval",
    "yolo": "tools run without approval",
}


def prompt_text(name: str) -> str:
    return (Path(__file__).parent.parent / "prompts" / f"{name}.md").read_text("utf-8").strip()


def sections(role: str, project: Project, cwd: Path, skills: list[Skill], warnings: list[str]) -> list[Section]:
    """The system prompt as it should be now. `role` names the file in prompts/ that leads it."""
    found = [Section("flux", "flux", f"{prompt_text(role)}\n\nWorking directory: {cwd} ({sys.platform})")]
    for path, text in instructions.load(project, cwd, warnings).items():
        name = paths.display(path, cwd)
        found.append(Section("instructions", name, f"Instructions from {name}:\n{text}"))
    for memory in Memories(project).load(warnings):
        found.append(Section("memories", memory.name, f"Memory {memory.name}: {memory.text}"))
    for skill in skills:
        text = f"Skill {skill.name} (read {skill.path} when it applies): {skill.description}"
        found.append(Section("skills", skill.name, text))
    # Spelled as the log will hold them, so that they compare equal to it.
    return [Section(s.kind, well_formed(s.name), mask(well_formed(s.text))) for s in found]


def update(view: View, wanted: Prompt, cheap: bool) -> Prompt | Note | None:
    """The entry that brings the model up to date: a new prompt if a break is `cheap` or must be, else news."""
    logged = view.prompt
    known = {(s.kind, s.name): s for s in logged.sections}
    known |= {(s.kind, s.name): s for entry in view.talk if isinstance(entry, Note) for s in entry.sections}
    now = {(s.kind, s.name): s for s in wanted.sections}
    gone = [Section(kind, name, "") for (kind, name), s in known.items() if (kind, name) not in now and s.text]
    must = any(s.kind == "memories" for s in gone) or any(tool not in logged.tools for tool in wanted.tools)
    if must or (cheap and (wanted.sections, wanted.tools) != (logged.sections, logged.tools)):
        return wanted
    news = [section for key, section in now.items() if known.get(key) != section] + gone
    if not news:
        return None
    items = (s.text or f"No longer applies: {s.name} ({s.kind})" for s in news)
    return Note("\n\n".join(["This updates your system prompt.", *items]), sections=news)


def status(view: View, mode: Mode) -> Note | None:
    """The date and the mode, if the model does not know them yet."""
    text = f"Today is {time.strftime('%Y-%m-%d')}. Mode: {mode} ({_MODES[mode]})."
    told = next((e.text for e in reversed(view.talk) if isinstance(e, Note) and e.topic == "status"), "")
    return None if told == text else Note(text, "status")
