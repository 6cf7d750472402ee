"""What Gauge adds to a call, beside the same call made directly, and how it scales.

The target is mcp-server-time, which .ci/install-mcp-servers installs.
"""

import time
from collections import Counter
from contextlib import closing
from functools import partial
from statistics import median, quantiles
from subprocess import DEVNULL, PIPE, Popen

import pytest

from logsluice._gauge.store.database import Store
from tests.gauge.driving import Wire, started_by, store_trace
from tests.gauge.servers import from_pypi

PIPES = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL}
TOOL, ARGUMENTS = "get_current_time", {"timezone": "Asia/Tokyo"}


@pytest.fixture
def gauge(product):
    with product.start("serve", "gauge", **PIPES) as process:
        yield Wire(process)


@pytest.fixture
def direct_call():
    with Popen(from_pypi("time"), **PIPES) as process:
        yield partial(Wire(process).call, TOOL, **ARGUMENTS)


def milliseconds(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def added_ms(name, relayed_call, direct_call):
    """The two take turns, so that a busy moment slows both."""
    pairs = [(milliseconds(relayed_call), milliseconds(direct_call)) for _ in range(2000)]
    ours, theirs = zip(*pairs, strict=True)
    added = median(ours) - median(theirs)
    print(
        f"\n{name}: {median(ours):.2f} ms, direct {median(theirs):.2f} ms (medians); adds"
        f" {added:.2f} ms, {median(ours) / median(theirs):.2f} times the direct call;"
        f" p95 {quantiles(ours, n=20)[-1]:.2f} ms, direct {quantiles(theirs, n=20)[-1]:.2f} ms"
    )
    return added


def relay(gauge):
    session = gauge.call("gauge_connect", **started_by(from_pypi("time")))["session_id"]
    given = {"session_id": session, "tool_name": TOOL, "arguments": ARGUMENTS}
    return session, partial(gauge.call, "gauge_proxy_call", **given)


def test_proxy_call(benchmark, gauge, direct_call):
    _, relayed_call = relay(gauge)
    benchmark(relayed_call)
    assert added_ms("gauge_proxy_call", relayed_call, direct_call) <= 3


def test_proxy(benchmark, product, direct_call):
    with product.start("gauge", "proxy", "--", *from_pypi("time"), **PIPES) as process:
        wire = Wire(process)
        wire.request("tools/list")
        relayed_call = partial(wire.call, TOOL, **ARGUMENTS)
        benchmark(relayed_call)
        assert added_ms("gauge proxy", relayed_call, direct_call) <= 1


def test_report_on_100_000_calls(benchmark, product, gauge):
    with closing(Store(product.home / ".mcp-gauge/gauge.db")) as store:
        ids = [store_trace(store, "A B C! C D " * 2000, text="x" * 200) for _ in range(10)]
    report = partial(gauge.call, "gauge_report", trace_ids=ids)
    first = milliseconds(report)
    assert sum(summary["total_calls"] for summary in benchmark(report)["sessions"]) == 100_000
    print(f"\nthe first gauge_report on 100,000 calls: {first:.0f} ms")
    assert first < 1000


def test_identical_runs_compare_as_unchanged(gauge):
    def run():
        session, relayed_call = relay(gauge)
        for _ in range(5):
            relayed_call()
        gauge.call("gauge_disconnect", session_id=session, task_success=True)
        return session

    baseline, *runs = (run() for _ in range(11))
    compare = partial(gauge.call, "gauge_compare", baseline_trace_id=baseline)
    verdicts = Counter(compare(current_trace_id=run)["overall_verdict"] for run in runs)
    print(f"\nten comparisons of identical runs: {dict(verdicts)}")
    assert verdicts == {"unchanged": 10}
