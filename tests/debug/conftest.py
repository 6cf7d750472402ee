import socket
import uuid
from contextlib import closing

import pytest

from tests.debug import otlp
from tests.debug.fake_agent import FakeAgent
from tests.debug.otlp import PROTOBUF
from tests.debug.session import serving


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


@pytest.fixture(scope="module")
async def server(tmp_path_factory):
    async with serving(tmp_path_factory.mktemp("home"), otlp={"autoSaveSql": True}) as session:
        yield session


@pytest.fixture
def app(server):
    """A session on a new service, which can also send as that service."""
    name = f"app-{uuid.uuid4().hex[:8]}"
    session = server.on(name)
    session.name = name
    session.send_logs = lambda *records, media_type=PROTOBUF, resource=None: otlp.send(
        server.port, otlp.logs(name, records, resource), media_type
    )
    session.send_spans = lambda *records, media_type=PROTOBUF, service=name: otlp.send(
        server.port, otlp.spans(service, records), media_type
    )
    return session
