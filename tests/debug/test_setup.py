"""The tool list, the configuration and the checks of `doctor`."""

import re
import socket
from contextlib import closing

import pytest

from logsluice._config.debug import DebugToolsSettings
from logsluice._config.document import validate
from logsluice._debug.doctor import check_targets
from logsluice._debug.targets import open_targets
from logsluice._errors import LogsluiceError
from tests.debug.fake_agent import FakeAgent
from tests.debug.session import free_port, notices, serving

# Each argument's default, minimum and maximum, where it has any.
RUNTIME = {"agentInstanceId": (), "action": ("LIST",), "className": (), "classLoaderIdentity": ()}
RECENT = {"since": (0,), "keyword": (), "invocationId": ()}
TOOLS = {
    "read_target_application_logs": RECENT | {"limit": (100,), "level": ()},
    "get_last_sql_statements": RECENT | {"limit": (50,)},
    "manage_business_log_capture": {
        "action": ("STATUS",),
        "classLoaderIdentity": (),
        "framework": (),
    },
    "manage_sql_capture": {"action": ("GET_MODE",), "mode": ()},
    "aggregate_sql_statements": {
        "since": (0, 0),
        "limit": (20, 1, 100),
        "sortBy": ("TOTAL",),
        "historyId": (),
    },
    "read_requests": {
        "invocationId": (),
        "failedOnly": (False,),
        "minDurationMillis": (0, 0),
        "route": (),
        "since": (0, 0),
        "sortBy": ("TIME",),
        "offset": (0, 0, 2147483647),
        "limit": (1, 200),
    },
    "read_sql_history": {
        "historyId": (),
        "includeLegacy": (False,),
        "applicationName": (),
        "date": (),
        "offset": (0, 0, 2147483647),
        "limit": (50, 1, 200),
        "maxBytes": (16384, 1, 65536),
    },
    "manage_async_context": RUNTIME | {"contextId": ()},
    "manage_method_watch": {
        **RUNTIME,
        "watchId": (),
        "methodName": (),
        "descriptor": (),
        "maxCalls": (20, 1, 100),
        "durationMillis": (30000, 100, 300000),
        "afterCursor": (0, 0),
        "limit": (50, 1, 100),
    },
    "get_agent_capabilities": {},
    "find_class_loaders": {"className": (), "offset": (0, 0, 100000), "limit": (50, 1, 200)},
    "list_debug_tools_connections": {},
}


@pytest.fixture(scope="module")
async def unconfigured(tmp_path_factory):
    async with serving(tmp_path_factory.mktemp("home")) as session:
        yield session


def settings(**document):
    return validate(document, DebugToolsSettings, origin="test")


async def test_the_tools_have_the_arguments_of_debugtools(unconfigured):
    tools = (await unconfigured.client.list_tools()).tools
    assert {tool.name for tool in tools} == set(TOOLS)
    for tool in tools:
        common = {"projectPath": ()} | ({} if "list_" in tool.name else {"connectionId": ()})
        properties = tool.input_schema["properties"]
        assert TOOLS[tool.name] | common == {
            name: tuple(schema[key] for key in ("default", "minimum", "maximum") if key in schema)
            for name, schema in properties.items()
        }
        required = tool.input_schema.get("required", [])
        assert required == [name for name in properties if name == "agentInstanceId"]
        for name, schema in properties.items():
            assert schema["type"] in {"string", "integer", "boolean"}
            assert name in required or "Default: " in schema["description"]
        assert tool.annotations.read_only_hint != tool.name.startswith("manage_")


async def test_without_configuration_the_server_says_what_to_add(unconfigured):
    listing = await unconfigured.listing()
    assert (listing["count"], listing["connections"]) == (0, [])
    error = await unconfigured.error("read_target_application_logs")
    assert error["code"] == "NO_CONNECTION"
    assert error["hint"] == notices(listing)["NO_CONNECTION"]["message"]
    assert '"debugTools"' in error["hint"]
    reply = await unconfigured.history()
    assert set(reply) == {"success", "data", "requestId", "timestamp", "notices"}
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", reply["timestamp"])
    assert "NO_HISTORY" in notices(reply)


@pytest.mark.parametrize(
    ("listen", "address"),
    [("localhost:4318", ("127.0.0.1", 4318)), (" [::1]:9 ", ("::1", 9))],
)
def test_loopback_addresses(listen, address):
    assert settings(otlp={"listen": listen}).otlp.address == address


@pytest.mark.parametrize("listen", ["4318", ":4318", "http://127.0.0.1:4318", "127.0.0.1:0", "a:1"])
def test_an_address_of_the_wrong_form_shows_the_right_one(listen):
    with pytest.raises(LogsluiceError, match=r"such as 127\.0\.0\.1:4318"):
        settings(otlp={"listen": listen})


@pytest.mark.parametrize("key", ["listen", "grpc"])
def test_listening_beyond_loopback_needs_a_token(key):
    with pytest.raises(LogsluiceError, match="add a token"):
        settings(otlp={key: "0.0.0.0:4318"})
    assert "sesame" not in repr(settings(otlp={key: "0.0.0.0:4318", "token": "sesame"}))


def test_the_two_transports_cannot_share_a_port():
    with pytest.raises(LogsluiceError, match="different ports"):
        settings(otlp={"grpc": "localhost:4318"})


async def test_doctor_checks_each_agent(agent, stopped_agent_url, tmp_path):
    with closing(FakeAgent()) as older, closing(FakeAgent()) as oldest:
        older.restart("5.3.0")
        oldest.restart("5.0.1")
        urls = {"new": agent.url, "older": older.url, "oldest": oldest.url}
        urls["down"] = stopped_agent_url
        agents = {name: {"url": url} for name, url in urls.items()}
        checks = await check_targets(settings(agents=agents, sqlHistoryDir=str(tmp_path)))
    expected = [
        ("new", True, "only at JVM start"),
        ("older", True, "Upgrade to 5.3.1"),
        ("oldest", True, "read_sql_history"),
        ("down", False, "server=true"),
    ]
    for (name, is_healthy, found), (*wanted, words) in zip(checks, expected, strict=True):
        assert [name, is_healthy] == wanted
        assert words in found


async def test_doctor_tells_our_receiver_from_another_program(agent, tmp_path):
    port = free_port()
    (tmp_path / "file").touch()
    receiver = {"listen": f"127.0.0.1:{port}", "autoSaveSql": True}
    ours = settings(otlp=receiver, sqlHistoryDir=str(tmp_path / "file" / "sql"))
    free, history = await check_targets(ours)
    assert (free[1], history[1]) == (True, False)
    socket.create_server(("127.0.0.1", port)).close()
    async with open_targets(ours):
        assert (await check_targets(ours))[0][1:] == (
            True,
            f"A running logsluice receives on port {port}; a second cannot.",
        )
    [(_, is_healthy, found)] = await check_targets(
        settings(otlp={"listen": f"127.0.0.1:{agent.port}"})
    )
    assert not is_healthy
    assert "is in use" in found
