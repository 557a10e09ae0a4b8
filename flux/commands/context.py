"""Seeing what fills the context, and compacting it."""

from collections.abc import Iterator

from flux import tokens
from flux.agent import briefing, compacting, models
from flux.commands.app import App
from flux.commands.registry import command, words
from flux.context import measure
from flux.context.breakdown import breakdown
from flux.context.view import view
from flux.errors import FluxError
from flux.sessions.entries import Break
from flux.styled import Line, Span, bar, clip, table
from flux.text import count
from flux.text import tokens as short

_NOTABLE = 0.02  # of what is used; a smaller item is not named


@command("/context", "Show what fills the context window")
def context(app: App, _: str) -> Iterator[Line]:
    agent = app.agent
    timeline, now, window = agent.state.timeline, agent.view(), models.window(agent)
    report = measure.last_report(timeline)
    if report and report.n > now.last_break and report.model == agent.model_name:
        rows, note = breakdown(view([entry for entry in timeline if entry.n < report.n]), report.usage.prompt), ""
    else:
        if not now.prompt.sections:
            briefing.connect_mcp(agent)
            now.prompt = briefing.wanted_prompt(agent)
        rows, note = breakdown(now, agent.used() if report else None), ", an estimate until the next request"
    total = sum(row.tokens for row in rows)
    yield [
        Span(agent.model_name or "No model", "bold"),
        f"  {total:,} of {window:,} tokens ({total / window:.1%}){note}",
    ]
    sizes = [*((row.name, row.tokens) for row in rows), ("free", max(0, window - total))]
    lines = table([[f"  {name}", f"{n:,}", f"{n / window:.1%}", bar(n / window)] for name, n in sizes], right={1, 2})
    for row, line in zip(rows, lines, strict=False):
        yield line
        for name, size in row.largest:
            if size >= _NOTABLE * total or (size and row.name not in ("conversation", "tool schemas")):
                yield clip(Span(f"    {short(size):>5}  {name}", "dim"), app.columns())
    yield lines[-1]
    if not note and (since := agent.used() - total) > _NOTABLE * total:
        yield Span(f"About {short(since)} tokens more have been added since the last request.", "dim")


@command("/compact [focus|undo]", "Summarise the older part of the conversation now", words("undo"))
def compact(app: App, focus: str) -> Iterator[Line]:
    agent = app.agent
    if focus.lower() != "undo":
        if not compacting.compact_now(agent, focus):
            yield "There is nothing to summarise: the conversation fits in the recent part that is kept."
        return
    last, before = agent.view().compaction, agent.used()
    if last is None:
        raise FluxError("There is no compaction to undo.")
    agent.session.append(Break("an undone compaction", undoes=last.n))
    yield f"Undid the compaction — {short(before)} → {short(agent.used())} of context."


@command("/mcp", "Show the MCP servers, their state and token cost")
def mcp(app: App, _: str) -> Iterator[Line]:
    briefing.connect_mcp(app.agent)
    found = app.agent.services.mcp.status()
    if not found:
        yield "No MCP servers. Add one under [mcp.NAME] in ~/.flux/config.toml, or in the project's .mcp.json."
    rows: list[list[str | Span]] = []
    for server in found:
        cost = sum(tokens.count_each([measure.tool_text(tool) for tool in server.tools])) if server.tools else 0
        sizes = [count(len(server.tools), "tool"), count(cost, "token")]
        rows.append([Span(server.name, "accent"), server.state, *sizes, Span(server.source, "dim")])
    for server, line in zip(found, table(rows, right={2, 3}), strict=True):
        yield line
        if server.detail:
            yield Span(f"  {server.detail}", "dim")
