"""Making room in the context: pruning, and compacting unasked or on request."""

from flux.agent import briefing, models
from flux.agent.agent import Agent
from flux.agent.ledger import BudgetReached
from flux.context import facts, measure, planning
from flux.context.system import prompt_text
from flux.context.view import View
from flux.errors import FluxError
from flux.events import Notice
from flux.providers.model import Model
from flux.sessions.entries import Compaction, Prune
from flux.text import count, ends, tokens
from flux.tokens import rough

_WORTH_COMPACTING = 0.05  # of the usable window


def make_room(agent: Agent, model: Model) -> None:
    """Runs before every request."""
    settings, timeline = agent.settings.compaction, agent.state.timeline
    room, used = planning.room(model, settings), agent.used()
    if not settings.auto or used < room.prune_at:
        return
    view = agent.view()
    scale = measure.talk_scale(timeline, view, used)
    if settings.prune and (results := planning.plan_prune(view, room, used, scale)):
        agent.session.append(Prune(results))
        _after_break(agent, model, f"Pruned {count(len(results), 'old tool result')}", used)
    elif used >= room.compact_at:
        # Leave room to work in, or the next step would compact again.
        keep = min(room.keep, max(0, room.compact_at - measure.prompt_size(view) * measure.scale(timeline)) / 3)
        cut = planning.plan_cut(view, keep / scale, room.usable / scale)
        worth_it = saving(agent, model, view, cut, scale) >= _WORTH_COMPACTING * room.usable
        if worth_it and not planning.too_soon(timeline, view, room, used):
            compact(agent, model, cut, forgiving=True)
        elif not agent.crowded:
            agent.crowded = True
            warning = f"The context is nearly full, and compacting would free little of it. {holdings(view)}"
            agent.front.emit(Notice(warning, "warning"))


def compact_now(agent: Agent, focus: str) -> bool:
    """Returns False if there is nothing to summarise. If the summary fails, nothing changes."""
    room = planning.room(models.known(agent), agent.settings.compaction)
    keep = room.keep / measure.scale(agent.state.timeline)
    if cut := planning.plan_cut(agent.view(), keep, keep):
        model = models.ready(agent)
        briefing.brief(agent, model)  # so that a forgotten memory is not sent again
        compact(agent, model, cut, forgiving=False, focus=focus)
    return bool(cut)


def saving(agent: Agent, model: Model, view: View, cut: int, scale: float) -> float:
    """Tokens that a compaction at `cut` would free, if its narrative is as long as the last one."""
    if not cut:
        return 0
    timeline = agent.state.timeline
    narrative, old = (view.compaction.narrative, rough(view.compaction.summary)) if view.compaction else ("", 0)
    older = sum(measure.entry_size(entry, view) for entry in view.talk if entry.n < cut)
    new = rough(facts.summary(timeline, cut, narrative, model.window))
    return older * scale + (old - new) * measure.scale(timeline)


def compact(agent: Agent, model: Model, cut: int, forgiving: bool, focus: str = "", use_cache: bool = True) -> None:
    """Summarise what comes before entry `cut`. If `forgiving`, a failed summary leaves the facts alone to stand."""
    from flux.agent import summarising

    view, before = agent.view(), agent.used()
    narrative = view.compaction.narrative if view.compaction else ""
    instruction = prompt_text("summary").format(words=summarising.words_for(model))
    instruction += f"\n\nFocus on: {focus}" if focus else ""
    older = [entry for entry in view.talk if entry.n < cut]
    try:
        narrative = summarising.summarise(agent, model, instruction, older, narrative, use_cache)
    except BudgetReached:
        raise
    except FluxError as error:
        if not forgiving:
            raise FluxError(f"{error} Nothing was changed; try /compact again.") from None
        kept = "Compacting without a new summary: your messages, the files and the commands are kept."
        agent.front.emit(Notice(f"{error} {kept}", "warning"))
    window = models.window(agent)  # the summary's own request may have taught a smaller one
    narrative = ends(narrative, window // 2)
    agent.tracker.settle()  # so that the summary has the files that commands have changed
    agent.session.append(Compaction(facts.summary(agent.state.timeline, cut, narrative, window), cut, narrative))
    _after_break(agent, model, "Compacted the conversation", before)


def holdings(view: View) -> str:
    """What fills the window, and what the user can do about it."""
    from flux.context.breakdown import breakdown

    rows = [row for row in breakdown(view) if row.tokens][:3]
    named = [f"{r.name} {tokens(r.tokens)}" + "".join(f" ({name})" for name, _ in r.largest[:1]) for r in rows]
    return f"It holds: {'; '.join(named)}. Send less, shorten what is named, or choose a larger model with /model."


def _after_break(agent: Agent, model: Model, what: str, before: int) -> None:
    briefing.brief(agent, model)
    agent.front.emit(Notice(f"{what} — {tokens(before)} → {tokens(agent.used())} of context."))
