import os
from contextlib import ExitStack

import pytest

from flux.providers import local
from tests.support.cli import script
from tests.support.server import Provider


@pytest.fixture
def server():
    """Start a strict server that gives these replies."""
    with ExitStack() as stack:
        yield lambda *replies, **options: stack.enter_context(Provider(script(*replies), **options))
    os.environ.pop("DUMMY_KEY", None)
    local._kinds.clear()  # a later server may get the same port
