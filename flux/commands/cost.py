"""What the session has cost, and the review that adds to it."""

import time
import typing
from collections.abc import Iterator

from flux.agent import review
from flux.commands.app import App
from flux.commands.registry import command
from flux.commands.status import cost_of
from flux.events import ReplyEnded, TextDelta
from flux.sessions.entries import Purpose, Spend, User
from flux.sessions.state import total_usage
from flux.styled import Line, Span, table
from flux.text import count, dollars

_MISSES = 50


@command("/cost", "Show this session's cost, tokens and cache misses")
def cost(app: App, _: str) -> Iterator[Line]:
    agent = app.agent
    spends, inherited = agent.state.spends, agent.state.inherited
    planned = [spend for spend in spends if spend.on_plan]
    yield ["Cost: ", Span(cost_of(spends), "bold"), f" for {count(len(spends), 'request')}"]
    if planned:
        yield f"Your plan covered {cost_of(planned)} of that, reckoned at API prices."
    if allowance := next((spend.allowance for spend in reversed(planned) if spend.allowance), ""):
        yield f"Allowance: {allowance}"
    if inherited:
        yield f"Before this branch began, its parent had spent {cost_of(inherited)}."
    if agent.max_cost is not None:
        yield f"Budget: {dollars(agent.max_cost)}"
    if spends:
        yield from _tokens(spends)
    by_purpose = {purpose: [s for s in spends if s.purpose == purpose] for purpose in typing.get_args(Purpose)}
    rows = [[f"  {purpose}", cost_of(own), count(len(own), "request")] for purpose, own in by_purpose.items() if own]
    if len(rows) > 1:
        yield from ["Spent on:", *table(rows, right={1, 2})]
    yield from _misses([spend for spend in spends if spend.miss])
    if unpriced := sorted({spend.model for spend in spends if spend.cost is None}):
        yield Span(f"The price of {', '.join(unpriced)} is unknown. models.json can give it one.", "dim")
    if guessed := sum(spend.estimated for spend in spends):
        yield Span(f"The provider reported no usage for {count(guessed, 'request')}, so that part is estimated.", "dim")


def _tokens(spends: list[Spend]) -> Iterator[Line]:
    usage = total_usage(spends)
    buckets = {"input": usage.input, "cache read": usage.cache_read, "cache write": usage.cache_write}
    buckets |= {"cache write, 1 hour": usage.cache_write_1h} if usage.cache_write_1h else {}
    yield f"Tokens ({usage.cache_read / max(1, usage.prompt):.0%} of the input was read from the cache):"
    yield from table([[f"  {name}", f"{n:,}"] for name, n in (buckets | {"output": usage.output}).items()], right={1})


def _misses(missed: list[Spend]) -> Iterator[Line]:
    if missed:
        yield f"Cache misses{f' (the last {_MISSES} of {len(missed)})' if len(missed) > _MISSES else ''}:"
    rows = [
        [time.strftime("  %b %d %H:%M", time.localtime(spend.at)), spend.miss, dollars(spend.miss_cost)]
        for spend in missed[-_MISSES:]
    ]
    yield from table(rows, right={2})


@command("/review [focus]", "Have a reviewer read the uncommitted changes")
def run_review(app: App, focus: str) -> Iterator[Line]:
    findings = review.review(app.agent, focus)
    yield Span("Review", "bold")
    app.front.emit(TextDelta(findings))
    app.front.emit(ReplyEnded())
    if not review.is_clean(findings):
        lead = "A reviewer read the uncommitted changes. Check each finding: fix it if it is right, or say why not."
        app.send(User(f"{lead}\n\n{findings}", source="review"))
