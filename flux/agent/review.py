"""A second opinion on the uncommitted changes, from a fresh context that can only read."""

import re
from contextlib import ExitStack

from msgspec.structs import replace

from flux.agent import briefing, models, warming
from flux.agent.agent import Agent, Frontend
from flux.agent.turn import converse
from flux.errors import FluxError
from flux.events import Event, ReplyEnded, TextDelta
from flux.project import git
from flux.sessions import store
from flux.sessions.entries import User
from flux.sessions.session import Session
from flux.text import ends


def review(agent: Agent, focus: str) -> str:
    """What the reviewer says."""
    if agent.project.git_dir is None:
        raise FluxError("/review reads uncommitted changes, and this folder is not in a git repository.")
    diff = git.uncommitted(agent.project.tree)
    if not diff.strip():
        raise FluxError("There are no uncommitted changes to review.")

    def emit(event: Event) -> None:
        if not isinstance(event, (TextDelta, ReplyEnded)):
            agent.front.emit(event)

    session = Session.new(agent.project.id, replace(agent.state.header, id=store.new_id(), parent="", ancestors=[]))
    session.scratch = True
    reviewer = replace(
        agent, session=session, cwd=agent.project.tree, mode="plan", purpose="review", payer=agent, warming=ExitStack(),
        measured=(0, 0),
        front=Frontend(emit, agent.front.ask, agent.front.attended, agent.front.warned),
        model_name=agent.settings.reviewer.model or agent.model_name,
    )  # fmt: skip
    model = models.ready(reviewer)
    briefing.brief(reviewer, model)
    files = "\n".join(re.findall(r"(?m)^diff --git .*", diff))
    shown = ends(
        diff, min(model.window, 300_000), f"; read those files yourself. All the files:\n{ends(files, 8000)}\n"
    )
    session.append(User(f"<changes>\n{shown}\n</changes>\n\nReview these changes.{focus and f' Focus on: {focus}'}"))
    agent.session.started = True  # what the review costs is saved, even if nothing else is said
    warming.keep_warm(agent, idle=False)  # the findings will be the agent's next turn
    try:
        findings = converse(reviewer, model).strip()
    finally:
        warming.keep_warm(agent, idle=True)
    if not findings:
        raise FluxError("The reviewer sent an empty reply. Try /review again.")
    return findings


def is_clean(findings: str) -> bool:
    """In doubt it is not: a needless turn costs less than a finding that is never acted on."""
    if re.search(r"(?im)^\s*([-*•]|\d+[.)]) |\w:\d|\b(but|however|except|otherwise|apart|other than)\b", findings):
        return False
    *before, last = sentences = re.split(r"(?<=[.!])\s+|\n+", findings)
    verdict = (
        r"(?i)\bno (findings|issues|problems)\b|\bnothing to fix|\blgtm\b|\b(looks?|is|are) (good|correct|fine)\W*$"
    )
    return bool(before and last.strip("*_. ").lower() == "no findings") or all(re.search(verdict, s) for s in sentences)
