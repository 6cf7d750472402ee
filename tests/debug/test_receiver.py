"""Who may send, how much, and what happens when the port is taken."""

import asyncio
import gzip
import http.client
import json
import random
import socket
import time
from contextlib import closing

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from logsluice._config.debug import DebugToolsSettings, OtlpSettings
from logsluice._debug.history.layout import HistoryFolders
from logsluice._debug.otlp.records import Export
from logsluice._debug.otlp.service import Sender
from logsluice._debug.otlp.services import IDLE_SECONDS, MAX_SERVICES, Services
from logsluice._debug.target import Selection
from logsluice._debug.targets import open_targets
from tests.debug import otlp
from tests.debug.otlp import JSON, PROTOBUF, log, span
from tests.debug.session import column, free_port, items, notices, serving

LIMIT = 16 * 1024 * 1024
TOKEN = {"Authorization": "Bearer open-sesame-7"}
GZIP = TOKEN | {"Content-Encoding": "gzip"}
INTRUDER = otlp.encode(otlp.logs("intruder", [log("no")]), JSON)


@pytest.fixture(scope="module")
async def debug(tmp_path_factory):
    async with serving(tmp_path_factory.mktemp("home"), otlp={"token": "open-sesame-7"}) as session:
        yield session


def intruder_with(**fields):
    return json.dumps(otlp.logs("intruder", [log("fine"), log("bad") | fields])).encode()


REFUSALS = {
    "no token": (INTRUDER, JSON, {}, 401),
    "wrong token": (INTRUDER, JSON, {"Authorization": "Bearer é"}, 401),
    "browser": (INTRUDER, JSON, TOKEN | {"Origin": "http://localhost:3000"}, 403),
    "form post": (INTRUDER, "text/plain", TOKEN, 415),
    "other compression": (INTRUDER, JSON, TOKEN | {"Content-Encoding": "br"}, 415),
    "not gzip": (INTRUDER, JSON, GZIP, 400),
    "half a gzip": (gzip.compress(INTRUDER)[:-12], JSON, GZIP, 400),
    "too large unzipped": (gzip.compress(INTRUDER + b" " * LIMIT), JSON, GZIP, 413),
    "not protobuf": (INTRUDER, PROTOBUF, TOKEN, 400),
    "deep nesting": (b"[" * 100_000, JSON, TOKEN, 400),
    "snake case": (INTRUDER.replace(b"resourceLogs", b"resource_logs"), JSON, TOKEN, 400),
    "base64 id": (intruder_with(traceId="W47/95gDgQPSabYzgT/GDA=="), JSON, TOKEN, 400),
    "negative time": (intruder_with(timeUnixNano="-1"), JSON, TOKEN, 400),
    "too many records": (b"\n\x00" * 200_001, PROTOBUF, TOKEN, 400),
}


@pytest.mark.parametrize("case", REFUSALS)
async def test_a_refused_request_is_explained_counted_and_stores_nothing(debug, case):
    body, media_type, headers, expected = REFUSALS[case]
    status, reply = otlp.post(debug.port, "/v1/logs", body, media_type, headers)
    assert status == expected
    is_binary = media_type == PROTOBUF
    message = Status.FromString(reply).message if is_binary else json.loads(reply)["message"]
    listing = await debug.listing()
    assert message and notices(listing)["REQUESTS_REFUSED"]["message"].endswith(message)
    assert "intruder" not in json.dumps(listing)
    assert "sesame" not in json.dumps(listing) + debug.product.stderr_path.read_text()


async def test_a_large_body_is_refused_whether_declared_or_chunked(debug):
    headers = TOKEN | {"Content-Type": JSON}
    with closing(http.client.HTTPConnection("127.0.0.1", debug.port)) as connection:
        connection.request("POST", "/v1/logs", None, headers | {"Content-Length": LIMIT + 1})
        assert connection.getresponse().status == 413
    with closing(http.client.HTTPConnection("127.0.0.1", debug.port)) as connection:
        connection.request("POST", "/v1/logs", iter([b" " * LIMIT, b"{}"]), headers)
        assert connection.getresponse().status == 413


async def test_metrics_are_declined_without_counting_as_a_loss(debug):
    before = notices(await debug.listing()).get("REQUESTS_REFUSED")
    assert otlp.post(debug.port, "/v1/metrics", b"{}", JSON, TOKEN)[0] == 404
    assert notices(await debug.listing()).get("REQUESTS_REFUSED") == before


async def test_an_exporter_that_speaks_grpc_is_noticed(debug):
    with socket.create_connection(("127.0.0.1", debug.port)) as exporter:
        exporter.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0")
        exporter.recv(1)
    assert "=http/protobuf" in notices(await debug.listing())["REQUESTS_REFUSED"]["message"]


async def test_a_refusal_is_shown_only_where_it_explains_something(debug):
    otlp.send(debug.port, otlp.logs("healthy", [log("fine")]), headers=TOKEN)
    assert otlp.post(debug.port, "/v1/logs", INTRUDER)[0] == 401
    assert not notices(await debug.on("healthy").logs())
    assert set(notices(await debug.on("healthy").sql())) == {"NOTHING_RECEIVED", "REQUESTS_REFUSED"}
    assert "bearer token" in (await debug.on("intruder").error("read_requests"))["hint"]


async def test_a_refusal_on_the_connection_of_a_service_is_a_gap_in_its_records(debug):
    headers = TOKEN | {"Content-Type": JSON}
    bodies = {200: otlp.encode(otlp.logs("lossy", [log("first")]), JSON), 400: b"{"}
    with closing(http.client.HTTPConnection("127.0.0.1", debug.port)) as connection:
        for status, body in bodies.items():
            connection.request("POST", "/v1/logs", body, headers)
            with connection.getresponse() as response:
                assert (response.status, bool(response.read())) == (status, True)
    assert notices(await debug.on("lossy").logs())["REQUESTS_REFUSED"]["count"] == 1
    assert not notices(await debug.on("lossy").logs(since=(int(time.time()) + 60) * 1000))


async def test_an_old_refusal_leaves_the_list(monkeypatch):
    port = free_port()
    settings = DebugToolsSettings(otlp=OtlpSettings(listen=f"127.0.0.1:{port}"))
    async with open_targets(settings) as targets:
        await asyncio.to_thread(otlp.send, port, otlp.logs("healthy", [log("fine")]))
        await asyncio.to_thread(otlp.post, port, "/v1/logs", b"{")
        assert [each.code for each in (await targets.connections()).notices] == ["REQUESTS_REFUSED"]
        later = time.time_ns() + 121 * 10**9
        monkeypatch.setattr(time, "time_ns", lambda: later)
        assert not (await targets.connections()).notices
        silence = await targets.run("healthy", lambda service: service.sql(Selection(1)))
        assert [each.code for each in silence.notices] == ["NOTHING_RECEIVED"]


def damaged(node, chance):
    if chance.random() < 0.02:
        return chance.choice([None, 0, -1, 1e308, 10**30, True, "", "x", "\ud83d", [], [[]], {}])
    if isinstance(node, dict):
        return {key: damaged(member, chance) for key, member in node.items()}
    return [damaged(item, chance) for item in node] if isinstance(node, list) else node


async def test_damaged_documents_are_refused_or_can_be_read_back(debug):
    chance = random.Random(6)
    record = log({"a": [1, 2.5]}, attributes={"k": "v"}, traceId=otlp.TRACE_A, severityText="x")
    trace = otlp.Trace()
    spans = [
        trace.request(
            1, 0, 0, 9, "/a", 500, flags=256, **otlp.thrown("E", "m", "at a.b(C.java:1)")
        ),
        trace.sql(2, 1, 1, 4, "select 1", scope="orm", status={"code": 2, "message": "m"}),
        trace.sql(3, 2, 2, 3, "select 1", scope="driver"),
    ]
    documents = {
        "/v1/logs": otlp.logs("fuzz", [record]),
        "/v1/traces": otlp.spans("fuzz", spans),
    }
    statuses = {
        otlp.post(debug.port, path, json.dumps(damaged(document, chance)).encode(), JSON, TOKEN)[0]
        for _ in range(200)
        for path, document in documents.items()
    }
    assert statuses == {200, 400}
    for name in await debug.connections():
        await debug.on(name).logs(limit=200)
        await debug.on(name).sql(limit=200)
        await debug.on(name).aggregate()
    assert "GET /a" in items(await debug.requests(limit=200), "route")
    assert (await debug.requests(invocationId=trace.id))["data"]["timeline"]


async def test_services_beyond_the_limit_are_refused_in_the_open(tmp_path):
    async with serving(tmp_path, otlp={"bufferRecords": 2}) as debug:
        for number in range(MAX_SERVICES):
            assert otlp.send(debug.port, otlp.logs(f"s{number}", [log("a")])) == b""
        reply = otlp.send(debug.port, otlp.spans("late", [span("select 1")] * 3))
        assert ExportTraceServiceResponse.FromString(reply).partial_success.rejected_spans == 3
        reply = otlp.send(debug.port, otlp.logs("late", [log("a")]), JSON)
        assert json.loads(reply)["partialSuccess"]["rejectedLogRecords"] == "1"
        otlp.send(debug.port, otlp.logs("s0", [log("b"), log("c")]))
        assert column(await debug.on("s0").logs(), "message") == ["b", "c"]
        listing = await debug.listing()
    assert (listing["count"], notices(listing)["RECORDS_REFUSED"]["count"]) == (MAX_SERVICES, 4)


async def test_an_idle_service_gives_way_to_a_new_one(tmp_path):
    services = Services(OtlpSettings(), HistoryFolders(tmp_path, tmp_path))
    sender = Sender("127.0.0.1", 1, 2)
    exports = [Export({"service.name": f"s{n}"}) for n in range(MAX_SERVICES)]
    await services.add("logs", exports, sender)
    services.by_id(taken=())["s7"].last_seen -= IDLE_SECONDS + 1
    await services.add("logs", [Export({"service.name": "new"})], sender)
    assert {"s7", "new"} & set(services.by_id(taken=())) == {"new"}
    assert [notice.code for notice in services.losses.notices()] == ["SERVICES_EVICTED"]


async def test_a_port_in_use_leaves_agents_working_and_is_taken_once_free(agent, tmp_path):
    agent.log("from the agent")
    with socket.create_server(("127.0.0.1", 0)) as occupant:
        receiver = {"listen": f"127.0.0.1:{occupant.getsockname()[1]}"}
        async with serving(tmp_path, agents={"shop": {"url": agent.url}}, otlp=receiver) as debug:
            assert "is in use" in notices(await debug.listing())["RECEIVER_OFF"]["message"]
            assert "is in use" in (await debug.on("app").error("get_last_sql_statements"))["hint"]
            assert column(await debug.logs(), "message") == ["from the agent"]
            occupant.close()
            assert not notices(await debug.listing())
            otlp.send(debug.port, otlp.logs("shop", [log("from OTLP")]))
            assert list(await debug.connections()) == ["shop", "shop@otlp"]


async def test_a_history_folder_that_cannot_be_written_loses_only_the_files(tmp_path):
    (tmp_path / ".debugTools").write_text("a file in the folder's place")
    async with serving(tmp_path, otlp={"autoSaveSql": True}) as debug:
        otlp.send(debug.port, otlp.spans("app", [span("select 1")]))
        reply = await debug.sql()
    assert column(reply, "sql") == ["select 1;"]
    assert notices(reply)["HISTORY_NOT_SAVED"]["count"] == 1
