"""OTLP over gRPC, from grpcio's own client."""

import socket
import sys

import grpc
import psutil
import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse

from logsluice._config.debug import DebugToolsSettings, OtlpSettings
from logsluice._debug.doctor import check_targets
from logsluice._debug.targets import open_targets
from tests.debug import otlp
from tests.debug.otlp import PROTOBUF, log, span
from tests.debug.session import column, eventually, free_port, notices, server_process, serving

COLLECTOR = "/opentelemetry.proto.collector"
LOGS, TRACES = f"{COLLECTOR}.logs.v1.LogsService", f"{COLLECTOR}.trace.v1.TraceService"
TOKEN = [("authorization", "Bearer open-sesame-7")]
STRANGER = otlp.encode(otlp.logs("stranger", [log("no")]), PROTOBUF)
LARGE = otlp.encode(otlp.logs("stranger", [log("x" * 16 * 2**20)]), PROTOBUF)
Code = grpc.StatusCode


@pytest.fixture(scope="module")
async def debug(tmp_path_factory):
    receiver = {"grpc": f"127.0.0.1:{free_port()}", "token": "open-sesame-7"}
    async with serving(tmp_path_factory.mktemp("home"), otlp=receiver) as session:
        session.grpc = receiver["grpc"]
        yield session


def export(address, service, body, metadata=TOKEN, **options):
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.unary_unary(f"{service}/Export")
        return call(body, timeout=60, metadata=metadata, wait_for_ready=True, **options)


def receiver_settings(grpc_port):
    ports = {"listen": f"127.0.0.1:{free_port()}", "grpc": f"127.0.0.1:{grpc_port}"}
    return DebugToolsSettings(otlp=OtlpSettings(**ports))


async def test_logs_and_spans_arrive_also_zipped_and_above_the_default_size(debug):
    body = otlp.encode(otlp.logs("shop", [log("x" * 5 * 2**20), log("hello")]), PROTOBUF)
    assert ExportLogsServiceResponse.FromString(export(debug.grpc, LOGS, body)).ByteSize() == 0
    body = otlp.encode(otlp.spans("shop", [span("select 1")]), PROTOBUF)
    export(debug.grpc, TRACES, body, compression=grpc.Compression.Gzip)
    export(debug.grpc, TRACES, b"")
    assert column(await debug.logs(limit=1), "message") == ["hello"]
    assert column(await debug.sql(), "sql") == ["select 1;"]
    assert (await debug.connections())["shop"]["source"] == "LOCAL"


REFUSALS = {
    "no token": (STRANGER, {"metadata": []}, Code.UNAUTHENTICATED, "bearer token"),
    "browser": (
        STRANGER,
        {"metadata": [*TOKEN, ("origin", "x")]},
        Code.PERMISSION_DENIED,
        "browser",
    ),
    "not protobuf": (b"{}", {}, Code.INVALID_ARGUMENT, "not OTLP"),
    "too large": (LARGE, {}, Code.RESOURCE_EXHAUSTED, "16 MiB"),
    "too many records": (b"\n\x00" * 200_001, {}, Code.INVALID_ARGUMENT, "200000"),
    "too large unzipped": (
        LARGE,
        {"compression": grpc.Compression.Gzip},
        Code.RESOURCE_EXHAUSTED,
        "16 MiB",
    ),
}


@pytest.mark.parametrize("case", REFUSALS)
async def test_a_refused_call_is_explained_counted_and_stores_nothing(debug, case):
    body, options, code, words = REFUSALS[case]

    async def refusals():
        return notices(await debug.listing()).get("REQUESTS_REFUSED", {"count": 0})

    before = (await refusals())["count"]
    with pytest.raises(grpc.RpcError) as refusal:
        export(debug.grpc, LOGS, body, **options)
    assert refusal.value.code() == code
    # The library answers a message that is too large before the receiver hears of it.
    assert words in (await eventually(refusals, lambda now: now["count"] > before, 20))["message"]
    assert "stranger" not in await debug.connections()


async def test_it_listens_only_where_configured(debug, tmp_path):
    def addresses(home):
        sockets = server_process(home).net_connections()
        listening = (each.laddr for each in sockets if each.status == psutil.CONN_LISTEN)
        return {f"{ip.removeprefix('::ffff:')}:{port}" for ip, port in listening}

    assert addresses(debug.product.home) == {debug.grpc, f"127.0.0.1:{debug.port}"}
    async with serving(tmp_path, otlp={}) as plain:
        assert "otlp.grpc" in notices(await plain.listing())["NO_CONNECTION"]["message"]
        assert addresses(tmp_path) == {f"127.0.0.1:{plain.port}"}


async def test_a_second_logsluice_does_not_share_the_port(debug):
    settings = receiver_settings(debug.grpc.rpartition(":")[2])
    async with open_targets(settings) as second:
        off = (await second.connections()).notices[0]
    assert (off.code, "debugTools.otlp.grpc" in off.message) == ("RECEIVER_OFF", True)
    _, (name, is_healthy, found) = await check_targets(settings)
    assert (name, is_healthy, "A running logsluice" in found) == ("otlp grpc", True, True)


async def test_a_port_in_use_is_reported_and_taken_once_free():
    with socket.create_server(("127.0.0.1", 0)) as occupant:
        settings = receiver_settings(occupant.getsockname()[1])
        assert [check[1] for check in await check_targets(settings)] == [True, False]
        async with open_targets(settings) as targets:
            occupant.close()
            [notice] = (await targets.connections()).notices
    assert f"over gRPC to port {settings.otlp.grpc_address[1]}" in notice.message


async def test_without_the_library_http_still_works_and_the_fix_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    monkeypatch.delitem(sys.modules, "logsluice._debug.otlp.grpc_endpoint", raising=False)
    settings = receiver_settings(free_port())
    assert "grpc extra" in (await check_targets(settings))[1][2]
    async with open_targets(settings) as targets:
        off, how = (await targets.connections()).notices
    assert "grpc extra" in off.message
    assert "over HTTP to port" in how.message
