"""What all sessions have spent, in the history and in the trash."""

from typing import Literal

from flux.sessions import listing, store, trash
from flux.sessions.listing import Spent

Grouping = Literal["day", "project", "model"]


def totals(by: Grouping) -> dict[str, Spent]:
    """By local day, project id or model. A log that was copied to a second place counts once, in its longer copy."""
    found = sorted([*store.survey(under=trash.folder()), *store.survey()], key=lambda file: file.size)
    found = list({file.id: file for file in found}.values())
    groups: dict[str, list[Spent]] = {}
    for file, spending in zip(found, listing.spending(found), strict=True):
        for spent in spending:
            groups.setdefault(file.project if by == "project" else getattr(spent, by), []).append(spent)
    return {key: combined(group) for key, group in groups.items()}


def combined(group: list[Spent]) -> Spent:
    """The sum, which has no day or model of its own."""
    return Spent(
        day="",
        model="",
        requests=sum(spent.requests for spent in group),
        unpriced=sum(spent.unpriced for spent in group),
        cost=sum(spent.cost for spent in group),
        on_plan=sum(spent.on_plan for spent in group),
        tokens=tuple(map(sum, zip(*(spent.tokens for spent in group), strict=True))),
    )
