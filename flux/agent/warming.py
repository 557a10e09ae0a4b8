"""Renewing the provider's prompt cache during a pause, when that is cheaper than losing it."""

import threading
import time

from flux.agent import ledger
from flux.agent.agent import Agent
from flux.context import cache
from flux.errors import FluxError
from flux.messages import Request
from flux.providers.model import Model

_DUE = 0.9  # of the cache's lifetime
_IDLE_SECONDS = 30 * 60
_CHANCE_OF_RETURN = 0.15


def keep_warm(agent: Agent, model: Model, request: Request, idle: bool) -> None:
    """Refresh `request` in the background until `agent.warming` is closed. `idle`: the turn is over."""
    setting, last = agent.settings.agent.cache_warming, cache.last_use(agent.state.timeline)
    wanted = setting == "idle" and agent.front.attended if idle else setting != "off"
    if not wanted or agent.payer or not model.can_warm(agent.thinking) or last is None or not last.price:
        return
    cached = last.usage.prompt - last.usage.input
    miss, refresh = cache.miss_cost(model, last.price, cached), cached * last.price.cache_read / 1e6
    if (_CHANCE_OF_RETURN if idle else 1) * miss - refresh < cache.WORTH_SAVING:
        return
    stop = threading.Event()
    until = time.time() + _IDLE_SECONDS if idle else float("inf")
    arguments = (agent, model, request, last.sent, miss, refresh, until, stop)
    agent.warming.callback(stop.set)
    threading.Thread(target=_refresh, args=arguments, daemon=True).start()


def _refresh(
    agent: Agent,
    model: Model,
    request: Request,
    sent: float,
    miss: float,
    refresh: float,
    until: float,
    stop: threading.Event,
) -> None:
    from flux.providers import client

    spent = 0.0
    while spent + refresh <= miss:
        # Short waits against the wall clock, since a timer stands still while a laptop sleeps.
        while (remaining := sent + _DUE * model.cache_ttl - time.time()) > 0:
            if stop.wait(min(remaining, 5)):
                return
        with agent.refreshing:
            sent, thinking = time.time(), agent.thinking
            alive = agent.model_name == model.name and cache.is_warm(agent.state.timeline, model, thinking)
            affordable = agent.max_cost is None or ledger.spent(agent) + refresh <= agent.max_cost
            if stop.is_set() or sent > until or not alive or not affordable:
                return
            try:
                reply = client.warm(model, request, thinking=thinking, cache_key=agent.state.header.lineage)
            except FluxError:
                return  # the next real request will report whatever is wrong
            spent += max(refresh, ledger.record(agent, model, reply, "cache warming", sent, 0).cost or 0)
