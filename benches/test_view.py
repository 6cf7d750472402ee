"""Parsing a reply, compact formatting and frame collapsing, beside orjson and plain Python."""

import time
from collections import defaultdict
from itertools import islice

import orjson
import pytest

from benches import view_baseline as python
from logsluice._config.formats import load_formats
from logsluice._core import Masker, parse_streams, render_page
from tests.support.shop_logs import JAVA_TRACE, START_NS, records

FORMATS = load_formats(None, ["app"])
NO_BUDGET = 2**40


def reply(entries):
    streams = defaultdict(list)
    for entry in entries:
        extra = [{"structuredMetadata": entry["metadata"]}] if "metadata" in entry else []
        streams[tuple(entry["labels"].items())].append([entry["ts"], entry["line"], *extra])
    result = [{"stream": dict(labels), "values": values} for labels, values in streams.items()]
    return orjson.dumps({"status": "success", "data": {"resultType": "streams", "result": result}})


def parse(body):
    return parse_streams(body)[0]


def compact(batch, masker=None, budget=NO_BUDGET):
    options = {"formats": FORMATS, "timezone": "UTC", "raw": False, "keep_newest": True}
    return render_page(batch, masker=masker, budget=budget, **options).text


def compare(benchmark, title, ours, **baselines):
    """Prints the least CPU time of each. They take turns, so a busy machine slows all alike."""
    result = benchmark(ours)
    least = defaultdict(lambda: float("inf"))
    for _ in range(30):
        for work in [ours, *baselines.values()] * 2:
            start = time.thread_time()
            work()
            least[work] = min(least[work], (time.thread_time() - start) * 1000)
    print(f"\n{title}: {least[ours]:.2f} ms", end="")
    for name, work in baselines.items():
        print(f"; {least[work] / least[ours]:.1f} times {name} ({least[work]:.2f} ms)", end="")
    return result


@pytest.fixture(scope="module", params=["calm", "outage"])
def page(request):
    """A reply of 1,000 lines. The outage of 20,000 lines begins at the 12,000th."""
    first = {"calm": 0, "outage": 12_000}[request.param]
    return request.param, reply(islice(records(20_000, hours=1), first, first + 1000))


def test_parse(benchmark, page):
    name, body = page
    batch = compare(
        benchmark, f"parse, {name}", lambda: parse(body), orjson=lambda: python.parse(body)
    )
    assert [e[2] for e in batch.entries()] == [e[2] for e in python.parse(body)]


def compare_formatting(benchmark, title, body):
    batch, entries = parse(body), python.parse(body)
    text = compare(
        benchmark,
        title,
        lambda: compact(batch),
        same_text=lambda: python.same_text(entries),
        bare_rows=lambda: python.bare_rows(entries),
    )
    assert text.splitlines() == python.same_text(entries).splitlines()


def test_compact_formatting(benchmark, page):
    compare_formatting(benchmark, f"format, {page[0]}", page[1])


def test_frame_collapsing(benchmark):
    """No two traces are equal, so each has to be folded."""
    head = "2026-12-01T10:00:00.000Z ERROR 1 --- [main] c.e.Shop : Failed\n"
    lines = [head + JAVA_TRACE.replace(":181", f":{n}") for n in range(1000)]
    body = reply(
        {"ts": str(START_NS + n), "labels": {"app": "api"}, "line": line}
        for n, line in enumerate(lines)
    )
    compare_formatting(benchmark, "frame collapsing", body)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("", {}),
        (", only ours masked and fitted to a budget", {"masker": Masker(), "budget": 65_000}),
    ],
    ids=["same work", "as served"],
)
def test_parse_and_compact_formatting(benchmark, page, case, options):
    name, body = page
    text = compare(
        benchmark,
        f"parse and format, {name}{case}",
        lambda: compact(parse(body), **options),
        same_text=lambda: python.same_text(python.parse(body)),
        bare_rows=lambda: python.bare_rows(python.parse(body)),
    )
    assert "Reserved order" in text
