"""The menu for someone who has no model yet."""

from flux.events import Ask, Emit


def set_up(ask: Ask, emit: Emit) -> str | None:
    return None
