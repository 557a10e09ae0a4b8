import pytest

from flux.mcp.servers import Servers
from flux.project.identity import identify


@pytest.fixture
def connect(flux):
    """Start these servers, along with any approved ones of the project."""
    opened = []

    def start(**configured):
        opened.append(Servers(identify(flux.project), configured))
        opened[-1].start()
        return opened[-1]

    yield start
    for servers in opened:
        servers.close()
