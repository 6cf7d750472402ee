"""The byte budget, on random pages and on the sample shop."""

import random
import re
from itertools import islice

import pytest

from tests.support.shop_logs import JAVA_TRACE, PYTHON_TRACE, records
from tests.view.pages import MS, ROW, START, entry, page

AWKWARD = [
    *["\n", "\r", "\r\n", "\u2028", "\x85", "\x0b", "\x1b[31m", "\x1b", "\x00", "\u202e"],
    *["\n# complete", '\ncursor="x"', "# ", "cursor=", '"', "\\", "{", "}", "=", " ", "\t"],
    *["é", "😀", "word", "ERROR", "password=abc123", "\n\tat a.B.c(B.java:1)", " ---> ", "x" * 300],
]
OPENINGS = re.compile(rf"{ROW.pattern}|    |--- \d|all lines: |stream |every |fields left")
FRAME_BYTES = 400


def random_entries(rng):
    def text():
        return "".join(rng.choices(AWKWARD, k=rng.randrange(6)))

    streams = [{"app": text(), text(): text()} for _ in range(rng.randint(1, 4))]
    entries, ms = [], 0
    while len(entries) < 40:
        lines = rng.choice(
            [
                [text()],
                [text()] * 3,
                [{"msg": text(), "level": text(), "traceId": text(), text(): text()}],
                [{"service": text(), "logger": text(), "stack_trace": text(), text(): [text()]}],
                [f"ERROR {text()}\n{JAVA_TRACE}"],
                [f"ERROR {text()}", *PYTHON_TRACE],
            ]
        )
        labels = rng.choice(streams)
        for line in lines:
            ms += rng.choice([0, 1, 1, 1, 1, 40_000_000])
            entries.append(
                (START + ms * MS, labels, entry(line)[2], rng.choice([{}, {"m": text()}]))
            )
    return entries[: rng.randint(1, 40)]


@pytest.mark.parametrize("seed", range(8))
def test_any_page_fits_and_cannot_pose_as_the_reply(seed):
    rng = random.Random(seed)
    for _ in range(150):
        entries = random_entries(rng)
        options = {"raw": rng.random() < 0.3, "keep_newest": rng.random() < 0.5}
        budget = int(2 ** rng.uniform(4, 14))
        shown = page(entries, budget=budget, mark=rng.randrange(80), **options)
        assert len(shown.text.encode()) <= budget
        assert shown.shown >= 1 or budget < 64
        assert shown.text.splitlines() == shown.text.split("\n")[:-1]
        assert all(OPENINGS.match(line) for line in shown.text.splitlines())
        if len(page(entries, budget=10**9, **options).text.encode()) + 200 <= budget // 2:
            assert shown.shown == len(entries)


@pytest.mark.parametrize("keep_newest", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_rows_account_for_every_entry_that_is_called_shown(seed, keep_newest):
    rng = random.Random(seed)
    for _ in range(150):
        entries = random_entries(rng)
        shown = page(entries, budget=rng.randrange(3000, 6000), keep_newest=keep_newest)
        counted = 0
        for row in filter(ROW.match, shown.text.splitlines()):
            joined = re.search(r" \[\+(\d+) lines?\]", row)
            repeats = re.search(r" \[\u00d7(\d+), last ", row)
            counted += (1 + int(joined[1]) if joined else 1) * (int(repeats[1]) if repeats else 1)
        assert counted == shown.shown


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("keep_newest", [False, True])
def test_the_right_end_is_kept_and_the_budget_is_used(keep_newest, raw):
    lines = [f"line-{n:03} {'x' * (n * 37 % 200)}" for n in range(500)]
    for budget in range(300, 60_000, 1777):
        shown = page(lines, budget=budget, keep_newest=keep_newest, raw=raw)
        kept = range(500 - shown.shown, 500) if keep_newest else range(shown.shown)
        assert re.findall(r"line-(\d+)", shown.text) == [f"{n:03}" for n in kept]
        assert budget - len(shown.text) < 240


def test_one_entry_that_is_too_large_is_cut_with_a_mark():
    shown = page(["a", "é" * 5000], budget=200, raw=True)
    assert shown.shown == 1
    assert re.fullmatch(r'.*app="shop".*\n.*\n10:00:00.001  é+…\[cut to fit\]\n', shown.text)


def test_nothing_is_shown_of_nothing_or_in_no_room():
    for shown in (page([]), page(["a"], budget=20)):
        assert (shown.text, shown.shown) == ("", 0)


@pytest.fixture(scope="module")
def outage():
    """The end of the outage, at the pace of a million lines in six hours."""
    lines = islice(records(20_000, hours=6 / 50), 12_000, 13_200)
    return [(int(r["ts"]), r["labels"], r["line"], r.get("metadata", {})) for r in lines]


@pytest.mark.parametrize(
    ("wanted", "most"), [("(?i)error", 15_000), ("ERROR", 15_000), ("", 13_000)]
)
def test_a_hundred_lines_of_the_shop_are_few_bytes(outage, wanted, most):
    shown = page([e for e in outage if re.search(wanted, e[2])][-100:])
    assert shown.shown == 100
    assert len(shown.text.encode()) + FRAME_BYTES <= most
    assert shown.text.count("Caused by: java.net.ConnectException: Connection refused") == 1
