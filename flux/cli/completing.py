"""Shell completion of model names."""

import click

from flux.errors import FluxError
from flux.providers import catalog


def complete_model(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    """Models that can be used now, or else any that is listed."""
    try:
        lists = ([model.name for model in catalog.list_models(usable)] for usable in (True, False))
        return next(filter(None, ([n for n in names if n.startswith(incomplete)] for names in lists)), [])
    except FluxError:
        return []
