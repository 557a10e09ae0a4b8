"""`flux models`: what the catalog holds, and refreshing it."""

import click

from flux.cli.output import show, show_json
from flux.errors import FluxError
from flux.messages import Json
from flux.providers import auth, catalog
from flux.providers.model import Model
from flux.styled import Span, table
from flux.text import count, tokens


@click.command()
@click.argument("words", nargs=-1, metavar="[FILTER]... | refresh")
@click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
def models(words: tuple[str, ...], as_json: bool) -> None:
    """List models with their windows and prices, or refresh the list from models.dev."""
    if words == ("refresh",):
        from flux.providers.refresh import refresh

        taken = refresh()
        return show_json({"models": taken}) if as_json else show([f"Refreshed {count(taken, 'model')}."])
    wanted = " ".join(words).lower().split()
    found = [
        m for m in catalog.list_models() if all(word in f"{m.name} {m.listing.name or ''}".lower() for word in wanted)
    ]
    ready = {provider: auth.is_ready(provider) for provider in {model.provider for model in found}}
    if as_json:
        return show_json([_facts(model, ready[model.provider]) for model in found])
    if not found:
        raise FluxError(f"No listed model matches {' '.join(words)}. An unlisted one works too, as PROVIDER/ID.")
    header = [Span(title, "bold") for title in ("model", "window", "output", "in", "cached", "out", "")]
    rows = [_row(model, ready[model.provider]) for model in found]
    note = Span("Prices are in dollars for a million tokens.", "dim")
    return show([*table([header, *rows], right=range(1, 6)), note])


def _row(model: Model, ready: bool) -> list[str | Span]:
    price = model.price(0)
    prices = [f"{rate:.4g}" for rate in (price.input, price.cache_read, price.output)] if price else ["unknown"] * 3
    notes = [
        f"{higher.input:g} in, {higher.output:g} out past {tokens(size)}"
        for size in _thresholds(model)
        if (higher := model.price(size + 1))
    ]
    notes += ["plan"] * model.on_plan + ["no credential"] * (not ready)
    name = Span(model.name, "accent" if ready else "")
    return [name, tokens(model.window), tokens(model.output), *prices, Span("; ".join(notes), "dim")]


def _thresholds(model: Model) -> list[int]:
    return model.listing.cost.thresholds if model.listing.cost else []


def _facts(model: Model, ready: bool) -> Json:
    return {
        "name": model.name,
        "provider": model.provider.name,
        "id": model.id,
        "api": model.api,
        "window": model.window,
        "output": model.output,
        "images": model.images,
        "thinking_levels": model.thinking_levels,
        "price": model.price(0),
        "tiers": [{"above": size, "price": model.price(size + 1)} for size in _thresholds(model)],
        "usable": ready,
    }
