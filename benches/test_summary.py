"""A million lines of the sample shop in one reply, from a stand and from a file."""

import json
import re
import time

import psutil
import pytest

from tests.investigate.world import SOURCES, rows_of, write_records
from tests.stand import StandProcess
from tests.support import shop_logs
from tests.support.process import Product, call_text

LINES = 1_000_000
SHOP = '{namespace="shop"}'
OUTAGE = {"start": "2026-12-01T13:36:00Z", "end": "2026-12-01T13:57:36Z"}
WHOLE = {"start": "2026-12-01T10:00:00Z", "end": "2026-12-01T16:00:00Z"}
EXACT_LIMIT_MS, SHORT_LIMITS_MS = 600_000, (8000, 4000, 2000, 1000, 500)

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module", params=SOURCES)
def settings(request, tmp_path_factory):
    if request.param == "files":
        path = tmp_path_factory.mktemp("logs") / "shop.jsonl"
        yield {"files": [str(write_records(path, shop_logs.records(LINES, hours=6)))]}
        path.unlink()
    else:
        version = request.param.removeprefix("loki-")
        with StandProcess(lines=LINES, version=version, real_faults=True) as stand:
            yield {"url": stand.url}


async def summarize(home, settings, limit_ms, **arguments):
    product = Product(home)
    limits = {"limits": {"maxExportDurationMs": limit_ms}}
    product.configure({"connections": {"shop": settings | limits}})
    others = set(psutil.Process().children())
    async with product.serve() as client:
        (server,) = set(psutil.Process().children()) - others
        started, cpu = time.monotonic(), sum(server.cpu_times()[:2])
        reply = await call_text(client, "summarizeLogs", connection="shop", query=SHOP, **arguments)
        figures = {
            "reply bytes": len(reply.encode()),
            "seconds": round(time.monotonic() - started, 1),
            "CPU seconds": round(sum(server.cpu_times()[:2]) - cpu, 1),
            "MB resident": server.memory_info().rss >> 20,
        }
    print(f"\n{reply.splitlines()[2]}\n{json.dumps(figures)}")
    return reply


def errors(reply):
    return {row.service: row.count for row in rows_of(reply) if row.level == "ERROR"}


async def test_the_outage_fits_5000_bytes(tmp_path, settings):
    reply = await summarize(tmp_path, settings, 25_000, compareTo="previous", **OUTAGE)
    assert errors(reply).keys() == shop_logs.SERVICES.keys()
    assert len(re.findall(r"^ERROR \S+ \S+ up", reply, re.MULTILINE)) == 6
    assert "root cause: java.net.ConnectException: Connection refused" in reply
    assert len(reply.encode()) <= 5000


async def test_a_short_time_limit_beside_reading_every_line(tmp_path, settings):
    exact = await summarize(tmp_path, settings, EXACT_LIMIT_MS, **WHOLE)
    assert f"# {LINES} lines, all read; 13 patterns" in exact
    for limit_ms in SHORT_LIMITS_MS:
        reply = await summarize(tmp_path, settings, limit_ms, **WHOLE)
        if "all read" not in reply:
            break
    assert "sampled" in reply or "incomplete" in reply
    hurried = {row.service: row.written_count for row in rows_of(reply) if row.level == "ERROR"}
    print(f"errors within {limit_ms} ms: {hurried}; true: {errors(exact)}")
    for name, count in errors(exact).items():
        if (written := hurried.get(name, ">=0")).startswith(">="):
            assert int(written[2:]) <= count
        elif not written.startswith("~"):
            assert int(written) == count


async def test_the_newest_100_lines_of_the_outage(product, settings):
    product.configure({"connections": {"shop": settings}})
    call = {"connection": "shop", "limit": 100, **OUTAGE}
    async with product.serve() as client:
        for pipeline, most in ((' |~ "(?i)error"', 15_000), ("", 13_000)):
            reply = await call_text(client, "queryLogs", query=SHOP + pipeline, **call)
            print(f"\n{SHOP + pipeline}: {len(reply.encode())} bytes")
            assert "newest 100 lines" in reply
            assert len(reply.encode()) <= most
