import socket
from contextlib import closing

import pytest

from tests.debug.fake_agent import FakeAgent


@pytest.fixture(scope="module")
def agent_server():
    with closing(FakeAgent()) as agent:
        yield agent


@pytest.fixture
def agent(agent_server):
    agent_server.restart()
    return agent_server


@pytest.fixture(scope="module")
def stopped_agent_url():
    """A port that refuses connections, held so that no other test's server can take it."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"
