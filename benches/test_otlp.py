"""The OTLP receiver of a real `logsluice serve debug`, flooded while a client calls its tools.

The peer is protobuf's own conversion between messages and plain data, which is where a simple
receiver in Python would start. It only decodes: it serves no HTTP, and keeps and answers nothing.
"""

import asyncio
import random
import time
from dataclasses import dataclass, field
from statistics import median

import pytest
from google.protobuf.json_format import MessageToDict, Parse
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.debug import otlp
from tests.debug.session import items, notices, server_process, serving

BATCH = 512  # What OpenTelemetry's exporters send at most, by default.
DISTINCT_BATCHES = 8
BATCHES = 500
WARM_UP_BATCHES = 100
REQUESTS = 3200
MIB = 1024 * 1024


def log_record(chance):
    order = chance.randrange(10**7)
    attributes = {"thread.name": f"http-{order % 16}", "thread.id": order % 16, "order.id": order}
    message = f"Order {order} was paid by customer {chance.randrange(10**5)} after 2 attempts"
    trace_id = chance.randbytes(16).hex()
    return otlp.log(message, attributes=attributes, severityText="INFO", traceId=trace_id)


def database_span(chance):
    attributes = {
        "db.system.name": "postgresql",
        "db.query.text": "select i.id, i.sku, i.price from items i join orders o on o.id = "
        f"i.order_id where o.id = {chance.randrange(10**7)} and o.state = 'OPEN'",
        "db.query.summary": "select items orders",
        "db.namespace": "shop",
        "server.address": "db",
        "server.port": 5432,
        "thread.name": "http-1",
    }
    return otlp.span("", attributes=attributes, traceId=chance.randbytes(16).hex())


SIGNALS = {
    "logs": (otlp.logs, log_record, ExportLogsServiceRequest, "read_target_application_logs"),
    "traces": (otlp.spans, database_span, ExportTraceServiceRequest, "get_last_sql_statements"),
}


@dataclass
class Flood:
    seconds: float = 0
    cpu_seconds: float = 0
    resident_bytes: list[int] = field(default_factory=list)
    call_seconds: list[float] = field(default_factory=list)


async def flood(home, signal, bodies, media_type, saves_history):
    measured, tool = Flood(), SIGNALS[signal][-1]
    async with serving(home, otlp={"autoSaveSql": saves_history}) as debug:
        server = server_process(home)

        def send(batches):
            for number in range(batches):
                body = bodies[number % len(bodies)]
                assert otlp.post(debug.port, f"/v1/{signal}", body, media_type)[0] == 200
                measured.resident_bytes.append(server.memory_info().rss)

        await asyncio.to_thread(send, 1)
        started, cpu_before = time.perf_counter(), sum(server.cpu_times()[:2])
        sending = asyncio.create_task(asyncio.to_thread(send, BATCHES))
        while not sending.done():
            asked = time.perf_counter()
            assert (await debug.call(tool))["data"]
            measured.call_seconds.append(time.perf_counter() - asked)
            await asyncio.wait([sending], timeout=0.2)
        await sending
        measured.seconds = time.perf_counter() - started
        measured.cpu_seconds = sum(server.cpu_times()[:2]) - cpu_before
        evicted = notices(await debug.call(tool))["RECORDS_EVICTED"]["count"]
    assert evicted + 500 == (BATCHES + 1) * BATCH, "every record is accounted for"
    return measured


def peer_rate(request, bodies, media_type):
    started = time.process_time()
    for body in bodies:
        if media_type == otlp.JSON:
            Parse(body, request())
        else:
            MessageToDict(request.FromString(body))
    return len(bodies) * BATCH / (time.process_time() - started)


@pytest.mark.parametrize("media_type", [otlp.PROTOBUF, otlp.JSON], ids=["protobuf", "json"])
@pytest.mark.parametrize(
    ("signal", "saves_history"),
    [("logs", False), ("traces", False), ("traces", True)],
    ids=["logs", "sql", "sql-saved"],
)
def test_receiver(benchmark, tmp_path, signal, saves_history, media_type):
    document, record, request, _ = SIGNALS[signal]
    chance = random.Random(6)
    bodies = [
        otlp.encode(document("shop", [record(chance) for _ in range(BATCH)]), media_type)
        for _ in range(DISTINCT_BATCHES)
    ]
    measured = benchmark.pedantic(
        lambda: asyncio.run(flood(tmp_path, signal, bodies, media_type, saves_history))
    )
    rate, cpu_rate = BATCHES * BATCH / measured.seconds, BATCHES * BATCH / measured.cpu_seconds
    warm = max(measured.resident_bytes[:WARM_UP_BATCHES]) / MIB
    peak = max(measured.resident_bytes) / MIB
    calls = measured.call_seconds
    print(
        f"\n{rate:,.0f} records a second, {cpu_rate:,.0f} per CPU second:"
        f" {cpu_rate / peer_rate(request, bodies, media_type):.1f} times protobuf's json_format;"
        f" memory {warm:.0f} MiB when warm, {peak:.0f} MiB at most;"
        f" {len(calls)} tool calls, median {median(calls) * 1000:.0f} ms,"
        f" longest {max(calls) * 1000:.0f} ms"
    )
    assert rate >= 20_000
    assert peak - warm < 16


def web_request(number):
    """16 spans: an N+1 query, of which an ORM and its driver each report every statement."""
    trace, at = otlp.Trace(), 10 * number
    spans = [trace.request(1, 0, at, at + 25, "/orders"), trace.span(2, 1, at + 22, at + 24)]
    for n in range(7):
        start, text = at + 3 * n, "select id, sku from items where order_id = ?"
        spans.append(trace.sql(10 + n, 1, start + 1, start + 2, text, scope="driver"))
        spans.append(trace.sql(30 + n, 1, start, start + 3, text, scope="orm"))
    return spans


async def read_after_flood(home, bodies):
    measured = Flood()
    async with serving(home, otlp={}) as debug:
        server = server_process(home)
        cpu_before = sum(server.cpu_times()[:2])
        for body in bodies:
            assert otlp.post(debug.port, "/v1/traces", body, otlp.PROTOBUF)[0] == 200
            measured.resident_bytes.append(server.memory_info().rss)
        measured.cpu_seconds = sum(server.cpu_times()[:2]) - cpu_before
        for _ in range(5):
            asked = time.perf_counter()
            reply = await debug.requests(sortBy="SQL_COUNT")
            measured.call_seconds.append(time.perf_counter() - asked)
    assert set(items(reply, "sqlCount")) == {7}, "each execution counts once"
    return measured, reply["data"]["total"]


def test_requests(benchmark, tmp_path):
    spans = [span for number in range(REQUESTS) for span in web_request(number)]
    bodies = [
        otlp.encode(otlp.spans("shop", spans[start : start + BATCH]), otlp.PROTOBUF)
        for start in range(0, len(spans), BATCH)
    ]
    measured, held = benchmark.pedantic(lambda: asyncio.run(read_after_flood(tmp_path, bodies)))
    cpu_rate = len(spans) / measured.cpu_seconds
    peer = peer_rate(ExportTraceServiceRequest, bodies[:DISTINCT_BATCHES], otlp.PROTOBUF)
    warm, peak = (max(measured.resident_bytes[:end]) / MIB for end in (len(bodies) // 2, None))
    print(
        f"\n{cpu_rate:,.0f} spans per CPU second: {cpu_rate / peer:.1f} times protobuf's"
        f" json_format; memory {warm:.0f} MiB when warm, {peak:.0f} MiB at most;"
        f" read_requests over {held:,} requests takes {median(measured.call_seconds) * 1000:.0f} ms"
    )
    assert peak - warm < 16
