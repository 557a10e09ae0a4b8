import os
from contextlib import ExitStack

import pytest

from tests.support.cli import Flux, script
from tests.support.server import Provider
from tests.support.terminal import Terminal


@pytest.fixture(autouse=True)
def clean_environment(tmp_path, monkeypatch):
    """Tests that import flux directly see the same scratch home as those that run it, and none of the user's keys."""
    for name in set(os.environ) - {"PATH", "TMPDIR", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def flux(tmp_path):
    return Flux(tmp_path.resolve())


@pytest.fixture
def serve(flux):
    """Start a strict server that gives these replies, and point flux at it. `model` replaces the script."""
    with ExitStack() as stack:

        def start(*replies, model=None, api="anthropic", catalog=None, **options):
            provider = stack.enter_context(Provider(model or script(*replies), **options))
            flux.connect(provider, api, **(catalog or {}))
            return provider

        yield start


@pytest.fixture
def terminal(flux):
    with ExitStack() as stack:

        def start(*args, **options):
            opened = Terminal(flux, *args, **options)
            stack.callback(opened.close)
            return opened

        yield start
