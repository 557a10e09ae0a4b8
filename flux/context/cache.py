"""What the log tells of the provider's prompt cache: whether it is warm, and what losing it costs."""

import time

from flux.context.view import BREAKS
from flux.messages import Price
from flux.providers.model import Model
from flux.sessions.entries import Break, Compaction, Entry, Prompt, Prune, Spend

WORTH_SAVING = 0.05  # dollars; less than this is not worth a refresh, a warning or a stale system prompt
_USUAL_LIFETIME = 300.0
_USUAL_LOSS = 3e-6  # dollars a token, assumed where there is no price: a local model pays for a miss in time
_SMALLEST_MISS = 128  # tokens; providers round what they cache

_CAUSES = {Compaction: "a compaction", Prune: "a prune", Prompt: "a changed prompt"}


def last_use(timeline: list[Entry]) -> Spend | None:
    """The latest request that sent this conversation."""
    spends = (entry for entry in reversed(timeline) if isinstance(entry, Spend))
    return next((spend for spend in spends if spend.purpose in ("agent", "cache warming")), None)


def why_cold(timeline: list[Entry], model: Model, thinking: str, now: float) -> str:
    """What has lost the cache since the conversation was last sent, or nothing if it should be warm."""
    last = last_use(timeline)
    if last is None:
        return "a new conversation"
    if last.model != model.name:
        return "a new model"
    if now - last.sent >= (model.cache_ttl or _USUAL_LIFETIME):
        return "a pause"
    for entry in timeline:
        if entry.n > last.n and isinstance(entry, BREAKS):
            return entry.reason if isinstance(entry, Break) else _CAUSES[type(entry)]
    return "a new thinking level" if last.thinking != thinking else ""


def is_warm(timeline: list[Entry], model: Model, thinking: str) -> bool:
    return not why_cold(timeline, model, thinking, time.time())


def miss_cost(model: Model, price: Price, tokens: int) -> float:
    """What it costs to send `tokens` afresh, over reading them from the cache."""
    afresh = price.cache_write_1h if model.long_cache else max(price.cache_write, price.input)
    return tokens * (afresh - price.cache_read) / 1e6


def break_is_cheap(timeline: list[Entry], model: Model, thinking: str) -> bool:
    last = last_use(timeline)
    if last is None or not is_warm(timeline, model, thinking):
        return True
    tokens = last.usage.prompt
    price = model.price(tokens)
    return (miss_cost(model, price, tokens) if price and price.input else tokens * _USUAL_LOSS) < WORTH_SAVING


def note_miss(spend: Spend, timeline: list[Entry], model: Model) -> None:
    """If the request found less in the cache than the one before had put there, record why and at what cost."""
    last = last_use(timeline)
    if last is None or spend.estimated or last.estimated:
        return
    caches = any(e.usage.prompt > e.usage.input for e in (*timeline, spend) if isinstance(e, Spend))
    cached = last.usage.prompt - last.usage.input if model.marks_cache else last.usage.prompt
    missed = min(cached, spend.usage.prompt) - spend.usage.cache_read
    cause = why_cold(timeline, model, spend.thinking, spend.sent)
    # With no known cause, a small shortfall is only the provider's minimum size or its rounding.
    if caches and missed >= (_SMALLEST_MISS if cause else max(4096, last.usage.prompt // 10)):
        spend.miss = cause or "dropped by the provider"
        spend.miss_cost = miss_cost(model, spend.price, missed) if spend.price else None
