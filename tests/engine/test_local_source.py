"""The engine as a source: pages, counts and scans agree with a plain list of the entries."""

import random
from collections import Counter

import pytest

from logsluice._core import Batch, Store
from logsluice._logs.sources.demo import demo_engine
from logsluice._logs.sources.local import LocalSource
from logsluice._logs.time import HOUR, MINUTE, Window, now
from tests.engine.queries import entries
from tests.support.shop_logs import START_NS

ALL = '{app=~".+"}'
SHOP = '{namespace="shop"}'


def source_of(stored):
    store = Store()
    store.add(Batch(stored[::2]))
    store.add(Batch(stored[1::2]))
    return LocalSource(store.engine()), sorted(stored[::2] + stored[1::2], key=lambda e: e[0])


@pytest.fixture(scope="module")
def crowded():
    rng = random.Random(1)
    return source_of(
        [(rng.randrange(-20, 20), {"app": rng.choice("abc")}, f"n={n}", {}) for n in range(300)]
    )


@pytest.mark.parametrize("newest", [False, True])
@pytest.mark.parametrize("size", [1, 7, 64, 1000])
async def test_pages_of_any_size_give_each_entry_once(crowded, size, newest):
    source, stored = crowded
    expected = [entry for entry in stored if -10 <= entry[0] < 15]
    pages = [
        (await source.page(ALL, Window(-10, 15), limit=size, newest=newest, skip=skip)).entries()
        for skip in range(0, len(expected) + size, size)
    ]
    assert [entry for page in (pages[::-1] if newest else pages) for entry in page] == expected


@pytest.mark.parametrize("step", [1, 4, 100])
async def test_counts_cover_the_window_and_no_more(crowded, step):
    source, stored = crowded
    window = Window(-9, 14)
    assert await source.count(ALL, window, by=["app", "none"], step=step) == [
        Counter((labels["app"], "") for ts, labels, _, _ in stored if part.start <= ts < part.end)
        for part in window.buckets(step)
    ]


async def test_discovery_sees_only_the_window():
    source, _ = source_of([(1, {"app": "a"}, "", {}), (2, {"app": "b", "pod": "p"}, "", {})])
    assert await source.label_names(Window(1, 2)) == ["app"]
    assert await source.label_values("app", Window(1, 3)) == ["a", "b"]
    assert await source.series('{pod="p"}', Window(1, 3)) == [{"app": "b", "pod": "p"}]
    assert await source.extent() == Window(1, 3)


async def test_a_scan_comes_in_adjoining_slices_that_divide_no_timestamp():
    source, stored = source_of([(n // 7, {"app": "a"}, f"{n:<9999}", {}) for n in range(2500)])

    slices = [part async for part in source.scan(ALL, Window(0, 1000))]

    assert len(slices) > 2
    edges = [0, *(part.window.end for part in slices)]
    assert [part.window.start for part in slices] == edges[:-1]
    assert edges[-1] == 1000
    for part in slices:
        inside = [entry for entry in stored if part.window.start <= entry[0] < part.window.end]
        assert part.batch.entries() == inside


def sample_at(moment):
    store = Store()
    store.add_sample(moment)
    return store.engine()


async def busy_minutes(engine, moment):
    """Minutes of the last three hours in which a tenth of the gateway's requests fail."""
    window, query = Window(moment - 3 * HOUR, moment), '{app="gateway"} | pattern `<_>" <code> <_>`'
    counts = await LocalSource(engine).count(query, window, by=["code"], step=MINUTE)
    return [
        minute
        for minute, codes in zip(window.buckets(MINUTE), counts, strict=True)
        if codes.get(("502",), 0) > max(sum(codes.values()) / 10, 3)
    ]


@pytest.mark.parametrize("offset", [0, 1, 7 * MINUTE, 10 * MINUTE - 1, 14 * HOUR])
async def test_the_outage_of_the_sample_lies_inside_the_last_hour(offset):
    moment = START_NS + offset
    minutes = await busy_minutes(sample_at(moment), moment)
    assert len(minutes) == 10
    assert moment - HOUR < minutes[0].start == minutes[-1].end - 10 * MINUTE
    assert minutes[-1].end < moment


async def test_the_demo_has_a_recent_outage_with_its_cause_in_the_logs():
    moment, engine = now(), demo_engine()
    minutes = await busy_minutes(engine, moment)
    outage = minutes[0].start, minutes[-1].end
    assert moment - HOUR < outage[0] < outage[1] < moment
    causes = entries(engine, f'{SHOP} |~ "(?i)connection refused"', outage)
    assert {labels["app"] for _, labels, _, _ in causes} == {"api", "orders", "worker", "billing"}


def test_the_sample_keeps_its_lines_as_the_clock_moves_on():
    past = START_NS - 2 * HOUR, START_NS - HOUR
    earlier, later = (entries(sample_at(START_NS + n * MINUTE), SHOP, past) for n in (0, 25))
    assert len(earlier) > 10_000
    assert earlier == later
