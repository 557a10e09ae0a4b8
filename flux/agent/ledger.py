"""Logging what each request cost, and holding the session to its budget."""

from msgspec.structs import replace

from flux.agent.agent import Agent
from flux.context import cache, measure
from flux.errors import FluxError
from flux.events import confirm
from flux.messages import Call, Reply, Usage
from flux.providers.model import Model
from flux.sessions.entries import Purpose, Spend
from flux.text import dollars
from flux.tokens import rough


class BudgetReached(FluxError):
    pass


def record(agent: Agent, model: Model, reply: Reply, purpose: Purpose, sent: float, size: int) -> Spend:
    """`size` is the rough size of the prompt. Figures that never came, as after Ctrl-C, are estimated."""
    usage = reply.usage or _guessed_prompt(agent, model, purpose, size)
    if reply.stop is None or reply.usage is None:
        written = sum(rough(part.arguments if isinstance(part, Call) else part.text) for part in reply.parts)
        usage = replace(usage, output=max(usage.output, written))
    price = model.price(usage.prompt)
    cost = reply.billed if reply.billed is not None else price.of(usage) if price else None
    spend = Spend(
        purpose, model.name, usage, price, cost, sent, size, estimated=reply.usage is None,
        on_plan=model.on_plan, allowance=reply.allowance, thinking=agent.thinking,
    )  # fmt: skip
    if agent.payer:
        agent.payer.session.append(replace(spend, purpose=agent.purpose))
    elif purpose == "agent":
        cache.note_miss(spend, agent.state.timeline, model)
    agent.session.append(spend)
    return spend


def _guessed_prompt(agent: Agent, model: Model, purpose: Purpose, size: int) -> Usage:
    timeline = agent.state.timeline
    tokens, last = round(size * measure.scale(timeline)), cache.last_use(timeline)
    warm = last and purpose == "agent" and model.cache_ttl and cache.is_warm(timeline, model, agent.thinking)
    read = min(tokens, last.usage.prompt) if last and warm else 0
    fresh = "cache_write_1h" if model.long_cache else "cache_write" if model.marks_cache else "input"
    return Usage(cache_read=read, **{fresh: tokens - read})


def spent(agent: Agent) -> float:
    """Dollars that count against the budget: a fork's include its parent's, and a plan's are not money."""
    payer = agent.payer or agent
    spends = (*payer.state.inherited, *payer.state.spends)
    return payer.spent_in_forks + sum(spend.cost or 0 for spend in spends if not spend.on_plan)


def check_budget(agent: Agent, model: Model) -> None:
    payer = agent.payer or agent
    if payer.max_cost is None:
        return
    if model.price(0) is None:
        agent.front.warn_once(
            f"{model.name} has no known price, so the budget cannot count it. Give one in models.json."
        )
    total = spent(agent)
    if total < payer.max_cost:
        return
    reached = f"This session has cost {dollars(total)}, and its budget is {dollars(payer.max_cost)}."
    raised = round(total + max(payer.max_cost / 2, 0.1), 2)
    if not confirm(agent.front.ask, f"Go on, up to {dollars(raised)}?\n{reached}"):
        resume = f"To go on: flux --resume {payer.session.id} --max-cost {raised:.2f}"
        raise BudgetReached(f"{reached} {'Your next message asks again.' if agent.front.attended else resume}")
    payer.max_cost = raised
