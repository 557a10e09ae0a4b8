"""Renewing the provider's prompt cache during a pause, when that is cheaper than losing it."""

import threading
import time
from contextlib import suppress

from flux.agent import ledger, models
from flux.agent.agent import Agent
from flux.context import cache, measure
from flux.context.request import build_request
from flux.context.view import view
from flux.errors import FluxError
from flux.providers.model import Model
from flux.sessions.entries import Spend

_DUE = 0.9  # of the cache's lifetime
_IDLE_SECONDS = 30 * 60
_CHANCE_OF_RETURN = 0.15


def keep_warm(agent: Agent, idle: bool) -> None:
    """Refresh the last request in the background, until `agent.warming` is closed. `idle`: no turn is running."""
    agent.warming.close()
    setting, last = agent.settings.agent.cache_warming, measure.last_report(agent.state.timeline)
    if setting == "off" or (idle and setting != "idle") or agent.payer or not (last and last.price):
        return
    with suppress(FluxError):
        model, cached = models.known(agent), last.usage.prompt - last.usage.input
        miss, refresh = cache.miss_cost(model, last.price, cached), cached * last.price.cache_read / 1e6
        worth_it = (_CHANCE_OF_RETURN if idle else 1) * miss - refresh >= cache.WORTH_SAVING
        if worth_it and model.can_warm(agent.thinking):
            warmer = _Warmer(agent, model, last, miss, refresh, last.at + _IDLE_SECONDS if idle else float("inf"))
            agent.warming.callback(warmer.stop.set)
            threading.Thread(target=warmer.run, daemon=True).start()


class _Warmer:
    def __init__(self, agent: Agent, model: Model, last: Spend, miss: float, refresh: float, until: float) -> None:
        self.stop = threading.Event()
        self._agent, self._model, self._last = agent, model, last
        self._miss, self._refresh, self._until = miss, refresh, until

    def run(self) -> None:
        with suppress(FluxError):  # the next real request will report whatever is wrong
            while self._wait():
                with self._agent.refreshing:
                    if not self._pays():
                        return
                    self._send()

    def _wait(self) -> bool:
        """Until a refresh is due. The waits are short and by the wall clock, since timers stop as a laptop sleeps."""
        while use := cache.last_use(self._agent.state.timeline):
            remaining = use.sent + _DUE * self._model.cache_ttl - time.time()
            if remaining <= 0 and not self._agent.sending:
                return True
            if self.stop.wait(min(remaining, 5) if remaining > 0 else 0.05):
                break
        return False

    def _pays(self) -> bool:
        agent, timeline = self._agent, self._agent.state.timeline
        refreshes = [
            e for e in timeline if isinstance(e, Spend) and e.n > self._last.n and e.purpose == "cache warming"
        ]
        spent = sum(max(self._refresh, spend.cost or 0) for spend in refreshes)
        wanted = not self.stop.is_set() and time.time() < self._until and agent.model_name == self._model.name
        affordable = agent.max_cost is None or ledger.spent(agent) + self._refresh <= agent.max_cost
        alive = cache.is_warm(timeline, self._model, agent.thinking)
        return wanted and affordable and alive and spent + self._refresh <= self._miss

    def _send(self) -> None:
        from flux.providers import client

        agent, sent = self._agent, time.time()
        request = build_request(view([e for e in agent.state.timeline if e.n < self._last.n]), self._model)
        reply = client.warm(self._model, request, thinking=agent.thinking, cache_key=agent.state.header.lineage)
        ledger.record(agent, self._model, reply, "cache warming", sent, 0)
