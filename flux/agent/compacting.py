"""Making room in the context: pruning, compacting, and recovering from a request that was too long."""

from flux.agent import briefing, models
from flux.agent.agent import Agent
from flux.agent.ledger import BudgetReached
from flux.context import facts, measure, planning
from flux.context.system import prompt_text
from flux.context.view import View
from flux.errors import ContextOverflow, FluxError
from flux.events import Notice
from flux.providers.model import Model
from flux.sessions.entries import Compaction, Limit, Prune
from flux.text import count, ends, tokens
from flux.tokens import rough

_WORTH_COMPACTING = 0.05  # of the usable window
_SMALLEST_WINDOW = 2048


def make_room(agent: Agent, model: Model) -> None:
    """Runs before every request."""
    settings = agent.settings.compaction
    room, used = planning.room(model, settings), agent.used()
    if not settings.auto or used < room.prune_at:
        return
    view, scale = agent.view(), measure.scale(agent.state.timeline)
    if settings.prune and (results := planning.plan_prune(view, room, used, scale)):
        agent.session.append(Prune(results))
        _after_break(agent, model, f"Pruned {count(len(results), 'old tool result')}", used)
    elif used >= room.compact_at:
        # Leave room to work in, or the next step would compact again.
        keep = min(room.keep / scale, max(0, room.compact_at / scale - measure.prompt_size(view)) / 3)
        cut = planning.plan_cut(view, keep, room.usable / scale)
        if _saving(agent, model, view, cut) * scale >= _WORTH_COMPACTING * room.usable:
            _compact(agent, model, cut, forgiving=True)


def compact_now(agent: Agent, focus: str) -> bool:
    """Returns False if there is nothing to summarise. If the summary fails, nothing changes."""
    room, view = planning.room(models.known(agent), agent.settings.compaction), agent.view()
    scale = measure.scale(agent.state.timeline)
    cut = planning.plan_cut(view, room.keep / scale, 2 * room.keep / scale)
    if cut:
        _compact(agent, models.ready(agent), cut, forgiving=False, focus=focus)
    return bool(cut)


def recover(agent: Agent, model: Model, overflow: ContextOverflow) -> Model:
    """Learn the real limit from a refusal, and compact. Raises if that would not make the request smaller."""
    view, refused = agent.view(), overflow.size or agent.used()
    # With no figure, or one that the prompt alone is within, all that is known is that this request was too much.
    named = overflow.limit if overflow.limit and (not overflow.size or overflow.limit < overflow.size) else None
    limit = named or max(_SMALLEST_WINDOW, min(model.window, refused * 9 // 10))
    if limit < model.window:
        agent.session.append(Limit(model.name, limit))
        model = models.ready(agent, model.name)
    too_long = f"The request was too long for the model's {tokens(model.window)} window."
    agent.front.emit(Notice(str(overflow) if model.drops_messages else too_long, "warning"))
    room, size = planning.room(model, agent.settings.compaction), measure.size(view)
    scale = max(refused, model.window) / size
    cut = planning.plan_cut(view, min(room.keep / scale, (size - measure.prompt_size(view)) / 3), room.usable / scale)
    if _saving(agent, model, view, cut) <= 0:
        raise FluxError(_too_full(view, model))
    _compact(agent, model, cut, forgiving=True, overflowed=True)
    if measure.size(agent.view()) >= size:
        raise FluxError(_too_full(agent.view(), model))
    return model


def _saving(agent: Agent, model: Model, view: View, cut: int) -> int:
    """Rough tokens that a compaction at `cut` would free, if its narrative is as long as the last one."""
    if not cut:
        return 0
    narrative, old = (view.compaction.narrative, rough(view.compaction.summary)) if view.compaction else ("", 0)
    older = sum(measure.entry_size(entry, view) for entry in view.talk if entry.n < cut)
    return old + older - rough(facts.summary(agent.state.timeline, cut, narrative, model.window))


def _compact(agent: Agent, model: Model, cut: int, forgiving: bool, focus: str = "", overflowed: bool = False) -> None:
    from flux.agent import summarising

    view, before = agent.view(), agent.used()
    narrative = view.compaction.narrative if view.compaction else ""
    instruction = prompt_text("summary").format(words=summarising.words_for(model))
    instruction += f"\n\nFocus on: {focus}" if focus else ""
    older = [entry for entry in view.talk if entry.n < cut]
    agent.warming.close()
    try:
        narrative = summarising.summarise(agent, model, instruction, older, narrative, use_cache=not overflowed)
    except BudgetReached:
        raise
    except FluxError as error:
        if not forgiving:
            raise FluxError(f"{error} Nothing was changed; try /compact again.") from None
        kept = "Compacting without a new summary: your messages, the files and the commands are kept."
        agent.front.emit(Notice(f"{error} {kept}", "warning"))
    narrative = ends(narrative, model.window // 2)
    agent.tracker.settle()  # so that the summary has the files that commands have changed
    agent.session.append(Compaction(facts.summary(agent.state.timeline, cut, narrative, model.window), cut, narrative))
    _after_break(agent, model, "Compacted the conversation", before)


def _after_break(agent: Agent, model: Model, what: str, before: int) -> None:
    briefing.brief(agent, model)
    agent.front.emit(Notice(f"{what} — {tokens(before)} → {tokens(agent.used())} of context."))


def _too_full(view: View, model: Model) -> str:
    from flux.context.breakdown import breakdown

    rows = [row for row in breakdown(view) if row.tokens][:3]
    named = [f"{r.name} {tokens(r.tokens)}" + "".join(f" ({name})" for name, _ in r.largest[:1]) for r in rows]
    return (
        f"The request does not fit the model's {tokens(model.window)} window, and compacting cannot shrink it. "
        f"It holds: {'; '.join(named)}. Send less, shorten what is named, or choose a larger model with /model."
    )
