"""The session in one line, for the toolbar and the spinner."""

import time
from contextlib import suppress

from flux.agent import models
from flux.agent.agent import Agent
from flux.context import cache
from flux.errors import FluxError
from flux.sessions.entries import Spend
from flux.sessions.state import total_usage
from flux.text import dollars, tokens


def meters(agent: Agent) -> list[str]:
    """The context used, then the cost and the tokens so far."""
    used, window, spends = agent.used(), models.window(agent), agent.state.spends
    found = [f"context {tokens(used)}/{tokens(window)} ({used / window:.0%})"]
    if spends:
        usage, cost = total_usage(spends), cost_of(spends)
        cost = f"{cost} on plan" if spends[-1].on_plan else cost.replace("unknown", "cost unknown")
        found += [cost, f"↑{tokens(usage.prompt)} ↓{tokens(usage.output)}"]
    return found


def cost_of(spends: list[Spend]) -> str:
    known = sum(spend.cost or 0 for spend in spends)
    if all(spend.cost is not None for spend in spends):
        return dollars(known)
    return f"{dollars(known)} + unknown" if known else "unknown"


def cold_warning(agent: Agent) -> str:
    """What the next send will cost extra, if the cache is cold and that is worth knowing."""
    timeline = agent.state.timeline
    if not cache.last_use(timeline):
        return ""
    with suppress(FluxError):
        model = models.known(agent)
        cause = cache.why_cold(timeline, model, agent.thinking, time.time()) if model.cache_ttl else ""
        if cause and not model.on_plan and (price := model.price(used := agent.used())):
            extra = cache.miss_cost(model, price, used)
            if extra > cache.WORTH_SAVING:
                return f"The cache is cold after {cause}: the next send costs about {dollars(extra)} extra."
    return ""
