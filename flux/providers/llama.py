"""A llama-server that flux starts and stops itself."""

from collections.abc import Iterator
from contextlib import contextmanager

from flux.events import Ask, Emit


def model_name(spec: str) -> str:
    return f"llama/{spec}"


@contextmanager
def serve(name: str, ask: Ask, emit: Emit) -> Iterator[None]:
    yield
