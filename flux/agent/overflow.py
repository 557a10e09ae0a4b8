"""Recovering when the provider refuses a request as too long."""

from flux.agent import compacting, models
from flux.agent.agent import Agent
from flux.context import measure, planning
from flux.errors import ContextOverflow, FluxError
from flux.events import Notice
from flux.providers.model import Model
from flux.text import tokens

_PROGRESS = 0.05  # of the request


def recover(agent: Agent, model: Model, overflow: ContextOverflow, again: bool) -> Model:
    """Learn the real limit, and compact. `again`: this request has been compacted for once already.

    Raises if what must be kept cannot fit, or if compacting once more would not make the request smaller.
    """
    view, timeline, refused = agent.view(), agent.state.timeline, overflow.size or agent.used()
    model = models.learn(agent, model, overflow, refused)
    too_long = f"The request was too long for the model's {tokens(model.window)} window."
    agent.front.emit(Notice(str(overflow) if model.drops_messages else too_long, "warning"))
    room, scale = planning.room(model, agent.settings.compaction), measure.talk_scale(timeline, view, refused)
    keep = min(room.keep / scale, (measure.size(view) - measure.prompt_size(view)) / 3)
    cut = planning.plan_cut(view, keep, room.usable / scale)
    kept = measure.prompt_size(view) + sum(measure.entry_size(entry, view) for entry in view.talk if entry.n >= cut)
    stuck = again and compacting.saving(agent, model, view, cut, 1) < _PROGRESS * measure.size(view)
    if not cut or kept > model.window or stuck:
        raise FluxError(f"The request does not fit, and compacting cannot shrink it. {compacting.holdings(view)}")
    compacting.compact(agent, model, cut, forgiving=True, use_cache=False)
    return model
