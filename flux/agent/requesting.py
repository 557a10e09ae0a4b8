"""Sending a request until it is answered: the budget, retries, and the ledger."""

import time

from flux.agent import ledger
from flux.agent.agent import Agent
from flux.errors import ProviderError
from flux.events import Notice, TextDelta, ThinkingDelta, Waiting
from flux.messages import Reply, Request
from flux.providers.model import Model
from flux.sessions.entries import Purpose

_BACKOFF = (0.5, 1, 2, 4, 8, 16)  # seconds before each retry
_LONGEST_WAIT = 300


class Listener:
    """Follows a reply through its attempts. This one shows nothing."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.reply = Reply()

    def restart(self) -> None:
        self.reply = Reply()

    def hear(self, delta: TextDelta | ThinkingDelta) -> None:
        pass


def ask_model(agent: Agent, model: Model, request: Request, purpose: Purpose, size: int, listener: Listener) -> Reply:
    """`size` is the request's rough size. Each attempt that the provider may bill is logged."""
    emit, waits = agent.front.emit, iter(enumerate(_BACKOFF, 1))
    while True:
        ledger.check_budget(agent, model)
        emit(Waiting(listener.label))
        listener.restart()
        try:
            return _attempt(agent, model, request, purpose, size, listener)
        except ProviderError as error:
            attempt, backoff = next(waits, (0, 0))
            if not (error.retryable and attempt):
                raise
            wait = backoff if error.retry_after is None else error.retry_after
            if wait > _LONGEST_WAIT:
                raise ProviderError(f"{error} It asks to wait {wait / 60:.0f} minutes. Send again then.") from None
            emit(Notice(f"{error} Retrying in {wait:.3g} s ({attempt} of {len(_BACKOFF)}).", "warning"))
            emit(Waiting("Waiting to retry"))
            time.sleep(wait)


def _attempt(agent: Agent, model: Model, request: Request, purpose: Purpose, size: int, listener: Listener) -> Reply:
    from flux.providers import client

    reply, sent, refused = listener.reply, time.time(), False
    try:
        agent.sending = purpose == "agent"
        client.send(
            model, request, reply, thinking=agent.thinking, cache_key=agent.state.header.lineage, on_delta=listener.hear
        )
    except Exception:
        refused = not reply.accepted
        raise
    finally:
        if not refused:
            ledger.record(agent, model, reply, purpose, sent, size)
        agent.sending = False
    return reply
