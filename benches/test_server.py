"""The running server: what a call adds to Loki's own time, and what 10,000 calls leave behind."""

import random
import re
import statistics
import time
from functools import partial

import anyio
import httpx
import psutil
import pytest
from anyio.from_thread import start_blocking_portal

from logsluice._logs.time import HOUR, MINUTE
from tests.stand import Faults, Stand
from tests.support.process import call_text
from tests.support.shop_logs import START_NS, records

QUERY = '{namespace="shop"}'

pytestmark = pytest.mark.timeout(3600)


def median_ms(work, rounds=200):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(rounds)) * 1000


def test_a_page_of_1000_lines(benchmark, product):
    call = {"connection": "s", "query": QUERY, "limit": 1000}
    call |= {"start": str(START_NS), "end": str(START_NS + HOUR)}
    with Stand(records(20_000, 1), cache_bytes=2**28) as stand, start_blocking_portal() as portal:
        limits = {"maxResponseBytes": 2**20}
        product.configure({"connections": {"s": {"url": stand.url, "limits": limits}}})
        with portal.wrap_async_context_manager(product.serve()) as client:
            query = partial(portal.call, partial(call_text, client, "queryLogs", **call))
            assert "newest 1000 lines" in benchmark(query)
            stand.requests.clear()
            query()
            requests = list(stand.requests)
            whole = median_ms(query)
        with httpx.Client(base_url=stand.url, trust_env=False) as http:
            loki = median_ms(
                lambda: [
                    http.get(each.path, params=each.params, headers=dict(each.headers)).content
                    for each in requests
                ]
            )
    print(
        f"\nqueryLogs of 1,000 lines over stdio: {whole:.1f} ms; its {len(requests)} requests "
        f"alone: {loki:.1f} ms; added: {whole - loki:.1f} ms ({whole / loki:.1f} times)"
    )


def mixed_call(draw):
    start = START_NS + draw.randrange(55) * MINUTE + draw.choice([0, 1, 12_345])
    scope = {
        "connection": "s",
        "start": str(start),
        "end": str(start + draw.randint(1, 5) * MINUTE),
    }
    logs = scope | {"query": draw.choice([QUERY, QUERY + ' |= "ERROR"', '{app="web"} | json'])}
    return draw.choice(
        [
            ("listConnections", {}),
            ("discoverLogs", scope | {"label": "app"}),
            ("discoverLogs", scope | {"match": QUERY, "fields": True}),
            ("countLogs", logs | {"groupBy": "app"}),
            ("queryLogs", logs | {"limit": draw.randint(1, 200)}),
            ("queryLogs", logs | {"query": "{broken"}),
            ("summarizeLogs", logs),
            ("getLogContext", {"connection": "s", "selector": QUERY, "time": str(start)}),
            ("queryMetrics", scope | {"query": f"sum by (app) (rate({QUERY}[1m]))"}),
            ("exportLogs", logs | {"format": draw.choice(["raw", "jsonl", "parquet"])}),
        ]
    )


async def test_ten_thousand_calls(product):
    """32 at a time, one in twenty cancelled, against a stand that fails and cuts replies."""
    draw, outcomes = random.Random(1), {}
    faults = Faults.real("3.4.6", fail_every=41, cut_every=53)

    async def caller(client, count):
        for _ in range(count):
            with anyio.move_on_after(0.02 if draw.random() < 0.05 else None) as patience:
                result = await client.call_tool(*mixed_call(draw))
                found = re.match(r"Error (\w+)", result.content[0].text)
            outcome = "cancelled" if patience.cancelled_caught else found[1] if found else "ok"
            outcomes[outcome] = outcomes.get(outcome, 0) + 1

    with Stand(records(6000, 1), faults=faults) as stand:
        connection = {"url": stand.url, "limits": {"maxConcurrentRequests": 16}}
        product.configure({"connections": {"s": connection}})
        async with product.serve() as client:
            (server,) = [p for p in psutil.Process().children() if "serve" in p.cmdline()]
            readings = []
            for _ in range(10):
                async with anyio.create_task_group() as callers:
                    for number in range(32):
                        callers.start_soon(caller, client, 31 + (number < 8))
                stand.requests.clear()
                await anyio.sleep(1)
                readings.append((round(server.memory_info().rss / 1e6), server.num_fds()))
    print(f"\n{outcomes}\nMB and open files after each 1,000 calls: {readings}")
    assert "INTERNAL_ERROR" not in outcomes
    assert "Traceback" not in product.stderr_path.read_text()
    assert readings[-1][0] < readings[2][0] * 1.15
    assert readings[-1][1] <= readings[0][1] + 16
