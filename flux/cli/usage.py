"""`flux usage`."""

from pathlib import Path

import click
import msgspec

from flux import paths
from flux.cli.output import show, show_json
from flux.messages import Usage
from flux.project.identity import last_root
from flux.sessions.listing import Spent
from flux.sessions.spending import Grouping, combined, totals
from flux.styled import Line, Span, bar, table, width
from flux.text import count, dollars, tokens


@click.command()
@click.option(
    "--by",
    type=click.Choice(["day", "project", "model"], case_sensitive=False),
    default="day",
    help="What each row totals. The default is day.",
)
@click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
def usage(by: Grouping, as_json: bool) -> None:
    """Total what all sessions have spent."""
    rows = sorted(totals(by).items(), key=lambda row: row[0] if by == "day" else -row[1].cost)
    if by == "project":
        rows = [(str(last_root(key) or key), total) for key, total in rows]
    if as_json:
        show_json([_as_json(by, key, total) for key, total in rows])
    else:
        show(_lines(by, rows) if rows else ["Nothing has been spent yet."])


def _as_json(by: Grouping, key: str, total: Spent) -> dict[str, object]:
    return {
        by: key,
        "cost": None if total.unpriced == total.requests else round(total.cost, 8),
        "cost_on_plan": round(total.on_plan, 8),
        "requests": total.requests,
        "unpriced_requests": total.unpriced,
        "tokens": msgspec.structs.asdict(Usage(*total.tokens)),
    }


def _lines(by: Grouping, rows: list[tuple[str, Spent]]) -> list[Line]:
    whole = combined([total for _, total in rows])
    most = max(total.cost for _, total in rows) or 1
    names = [paths.display(Path(key)) if by == "project" else key for key, _ in rows]
    names = [name if len(name) <= 28 else f"…{name[-27:]}" for name in names]
    room = 36 - max(map(width, names))  # what is left of 80 columns
    cells: list[list[str | Span]] = [
        [Span(name, "dim") for name in (by, "requests", "input", "cached", "output", "cost")]
    ]
    cells += [
        [name, *_figures(total), bar(max(0, total.cost) / most, room)]
        for name, (_, total) in zip(names, rows, strict=True)
    ]
    cells.append([Span(text, "bold") for text in ("total", *_figures(whole))])
    lines = table(cells, right=range(1, 6))
    if whole.unpriced:
        lines.append(Span(f"The costs leave out {count(whole.unpriced, 'request')} of unknown price.", "dim"))
    if whole.on_plan:
        lines.append(Span(f"{dollars(whole.on_plan)} of the total, at API prices, was covered by a plan.", "dim"))
    return lines


def _figures(total: Spent) -> list[str]:
    used = Usage(*total.tokens)
    cost = dollars(None) if total.unpriced == total.requests else dollars(total.cost) + "+" * bool(total.unpriced)
    return [
        f"{total.requests:,}",
        tokens(used.prompt),
        f"{used.cache_read / (used.prompt or 1):.0%}",
        tokens(used.output),
        cost,
    ]
