"""The pattern counter on input that no server would need to be asked for."""

import json
import random

import pytest

from logsluice._core import Batch, EngineCall, Formats, Masker, PatternCounter, Store
from tests.support import shop_logs

END = 10**12


def counter_of(*batches):
    counter = PatternCounter(Formats(["app"]), Masker(), 0, END)
    for batch in batches:
        counter.add(batch, False)
    return counter


def test_endless_kinds_of_line_fill_a_bounded_table_and_are_all_accounted_for():
    rng = random.Random(1)
    words = ["".join(rng.choices("ghijklmnopqrstuvwxyz", k=7)) for _ in range(20_000)]
    lines = ["ERROR the one failure"]
    for n in range(30_000):
        lines += ["INFO " + " ".join(rng.choices(words, k=5)), f"INFO tick {n}"]
    entries = [(n, {"app": "a", "pod": str(n)}, line, {}) for n, line in enumerate(lines)]
    counter = counter_of(Batch(entries))
    counts = {pattern.message: pattern.current.count for pattern in counter.patterns()}
    events, errors = counter.ungrouped()
    assert len(counts) <= 10_000
    assert sum(counts.values()) + events == len(lines)
    assert (counts["ERROR the one failure"], counts["INFO tick 0"], errors) == (1, 30_000, 0)


def counts_of(lines):
    entries = [(n, {"app": "a"}, line, {}) for n, line in enumerate(lines)]
    return sorted(pattern.current.count for pattern in counter_of(Batch(entries)).patterns())


def test_a_field_that_says_what_happened_divides_a_pattern_and_a_name_does_not():
    def line(n):
        result = "declined" if n < 3 else "approved"
        fields = {"action": "charge", "result": result, "user": "xyz"[n % 3], "order": n}
        return json.dumps({"level": "info", "msg": "card checked", **fields})

    assert counts_of(map(line, range(20))) == [3, 17]


@pytest.mark.parametrize(
    "line",
    [
        '{"level":"info","msg":"done","res":{"statusCode":%s}}',
        '{"level":"info","msg":"done","path":"/a","code":%s}',
        '{"request":"GET /a HTTP/1.1","status":"%s"}',
        "level=info msg=done status=%s",
        'INFO:     192.0.2.1:5120 - "GET /a HTTP/1.1" %s',
        '2026-12-01 10:00:00 [INFO] 192.0.2.1:5120 "GET /a 1.1" %s 12',
        "2026-12-01 10:00:00 INFO upstream call ended, status: %s",
        'I1201 10:00:00.000000 1 httplog.go:132] "HTTP" verb="GET" URI="/a" resp=%s',
    ],
)
def test_a_5xx_never_shares_a_pattern_with_a_2xx(line):
    assert counts_of(line % status for status in [200, 200, 503]) == [1, 2]


def test_where_batches_end_changes_nothing():
    records = list(shop_logs.records(2000, hours=1))
    batch = Batch([(int(r["ts"]), r["labels"], r["line"], {}) for r in records])

    def patterns(size):
        parts = (batch.part(at, at + size) for at in range(0, len(batch), size))
        return {(p.message, p.root_cause, p.current.count) for p in counter_of(*parts).patterns()}

    assert patterns(1) == patterns(7) == patterns(2000)


def test_a_filter_never_loses_a_line_of_its_pattern():
    rng = random.Random(2)
    bits = ["disk", "ERROR", "Größe", "`", '"', "\\", "a/b.c", "17", "x=", "\x1b[1m", "\ufffd", "#"]
    bits += ["password=", "{", '"msg":', "}", "\u2028", "queue", "12:30:01", " ", " ", " ", " "]
    lines = ["x" + "".join(rng.choices(bits, k=rng.randrange(12))) for _ in range(600)]
    batch = Batch([(n * 2 * 10**9, {"app": "a"}, line, {}) for n, line in enumerate(lines)])
    store, counter = Store(), counter_of(batch)
    store.add(batch)
    for pattern in counter.patterns():
        stages, _ = counter.line_filter(pattern.index)
        (counts,) = store.engine().count(
            EngineCall(), f'{{app="a"}} {stages}', (0, 2 * END), [], None
        )
        assert stages.isprintable()
        assert sum(counts.values()) >= pattern.current.count, stages


def python_group(frames):
    return [
        "ERROR failed",
        "  + Exception Group Traceback (most recent call last):",
        *['  |   File "/app/main.py", line 1, in serve'] * frames,
        "  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)",
        "  +-+---------------- 1 ----------------",
        "    | Traceback (most recent call last):",
        '    |   File "/app/db.py", line 2, in load',
        "    | KeyError: 'id'",
        "    +------------------------------------",
    ]


FAILURES = {
    "a Python group": (python_group(1), "KeyError: 'id'", "ExceptionGroup", "db.py"),
    "a long Python group": (python_group(300), "KeyError: 'id'", "ExceptionGroup", ".py"),
    "recursion": (
        [
            "Traceback (most recent call last):",
            '  File "/app/a.py", line 1, in f',
            "  [Previous line repeated 996 more times]",
            "RecursionError: too deep",
        ],
        "RecursionError: too deep",
        "RecursionError",
        "a.py",
    ),
    "a second panic": (
        ["panic: nil [recovered]", "\tpanic: again", "main.f()", "\t/app/m.go:4 +0x31"],
        "panic: nil [recovered]",
        "panic",
        "main.f",
    ),
    "a panic that was logged": (
        ["http: panic serving: nil", "goroutine 7 [running]:", "main.f()", "\t/app/m.go:4 +0x31"],
        "http: panic serving: nil",
        "",
        "main.f",
    ),
    "a Node error with properties": (
        ["load Error: gone", "    at f (/app/m.js:1:1) {", "  errno: -2,", "  [cause]: [Error]"],
        "load Error: gone",
        "",
        "m.js",
    ),
}


@pytest.mark.parametrize("separator", ["\n", "\0"], ids=["one entry", "many entries"])
@pytest.mark.parametrize(("lines", "cause", "outer", "frame"), FAILURES.values(), ids=FAILURES)
def test_what_a_trace_says(lines, cause, outer, frame, separator):
    entries = enumerate(separator.join(lines).split("\0"))
    (pattern,) = counter_of(Batch([(n, {"app": "a"}, line, {}) for n, line in entries])).patterns()
    assert (pattern.root_cause, pattern.exception) == (cause, outer)
    assert frame in pattern.top_frame
