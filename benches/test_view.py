"""Parsing a reply, compact formatting and frame collapsing, beside orjson and plain Python.

The baseline is what a careful Python program would do for the sample shop: compiled patterns for
its six styles, one pass, and each distinct trace folded once. It does less than the core: it
neither masks, escapes, folds repeats nor fits a budget.
"""

import re
import time
from collections import defaultdict
from datetime import UTC, datetime
from itertools import islice
from operator import itemgetter

import orjson
import pytest

from logsluice._config.formats import load_formats
from logsluice._core import Masker, parse_streams, render_page
from tests.support.shop_logs import JAVA_TRACE, START_NS, records

FORMATS = load_formats(None, ["app"])
NO_BUDGET = 2**40

ANSI = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
SPRING = re.compile(r"\S+ +([A-Z]+) \d+ --- \[[^\]]*\] (\S+) +: (.*)", re.DOTALL)
PYTHON = re.compile(r"\d{4}-\d\d-\d\d [\d:,]+ ([A-Z]+) (\S+) (.*)", re.DOTALL)
ACCESS = re.compile(r'(\S+) - \S+ \[[^\]]*\] "([^"]*)" (\d{3}) (\S+) "[^"]*" "([^"]*)"')
PAIR = re.compile(r'([\w.]+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))')
PINO_LEVELS = {10: "TRACE", 20: "DEBUG", 30: "INFO", 40: "WARN", 50: "ERROR", 60: "FATAL"}
BOILERPLATE = {"@timestamp", "time", "ts", "pid", "ecs.version", "process.thread.name"}
BOILERPLATE |= {"service.name", "log.logger"}


def python_parse(body):
    entries = []
    for stream in orjson.loads(body)["data"]["result"]:
        labels = tuple(stream["stream"].items())
        for ts, line, *extra in stream["values"]:
            entries.append((int(ts), labels, line, extra[0] if extra else None))
    entries.sort(key=itemgetter(0))
    return entries


def flatten(members, prefix, fields):
    for name, value in members.items():
        if type(value) is dict:
            flatten(value, f"{prefix}{name}.", fields)
        else:
            fields[prefix + name] = value
    return fields


def python_read(line):
    """The level, message, stack and other fields of a line."""
    if line.startswith("{"):
        fields = flatten(orjson.loads(line), "", {})
    elif match := SPRING.match(line) or PYTHON.match(line):
        message, _, stack = match[3].partition("\n")
        return match[1], message, stack, {}
    elif match := ACCESS.match(line):
        client, request, status, size, agent = match.groups()
        fields = {"client": client, "bytes": size, "agent": agent}
        return "ERROR" if status >= "500" else "INFO", f"{request} {status}", "", fields
    elif PAIR.match(line):
        fields = {name: quoted or bare for name, quoted, bare in PAIR.findall(line)}
    else:
        return "-", line, "", {}
    level = fields.pop("log.level", None) or fields.pop("level", "-")
    message = fields.pop("message", None) or fields.pop("msg", line)
    level = PINO_LEVELS.get(level) or level.upper()
    return level, message, fields.pop("error.stack_trace", ""), fields


def python_fold(stack):
    lines, allowed, dropped = [], 5, 0
    for line in stack.split("\n"):
        line = line.strip()
        if line.startswith("at "):
            allowed -= 1
            if allowed < 0:
                dropped += 1
                continue
        elif not line or line.startswith("..."):
            continue
        else:
            allowed = 1 if line.startswith(("Caused by:", "Suppressed:")) else 5
        if dropped:
            lines.append(f"… {dropped} frames")
            dropped = 0
        lines.append(line[:400])
    if dropped:
        lines.append(f"… {dropped} frames")
    return "\n    " + "\n    ".join(lines)


def python_format(entries):
    streams = {labels for _, labels, _, _ in entries}
    shared = set.intersection(*map(set, streams))
    names = {labels: f"{dict(labels)['app']}#{n}" for n, labels in enumerate(sorted(streams))}
    rows = [f"all lines: {dict(shared)}"]
    rows += [f"stream {name}: {dict(set(labels) - shared)}" for labels, name in names.items()]
    stacks = {}
    for ts, labels, line, metadata in entries:
        level, message, stack, fields = python_read(ANSI.sub("", line) if "\x1b" in line else line)
        trace = metadata["structuredMetadata"].get("trace_id") if metadata else None
        trace = trace or fields.pop("trace.id", None)
        clock = datetime.fromtimestamp(ts // 1000 / 1e6, UTC).time().isoformat("milliseconds")
        row = f"{clock} {level:5} {names[labels]}  {message[:400]}"
        if fields:
            row += "".join([f" {k}={v}" for k, v in fields.items() if k not in BOILERPLATE])
        if trace:
            row += f" [trace={trace}]"
        if stack in stacks:
            row += f" [same as stack {stacks[stack]}]"
        elif stack:
            stacks[stack] = len(stacks) + 1
            row += f" [stack {len(stacks)}]{python_fold(stack)}"
        rows.append(row)
    return "\n".join(rows)


def reply(entries):
    streams = defaultdict(list)
    for entry in entries:
        extra = [{"structuredMetadata": entry["metadata"]}] if "metadata" in entry else []
        streams[tuple(entry["labels"].items())].append([entry["ts"], entry["line"], *extra])
    result = [{"stream": dict(labels), "values": values} for labels, values in streams.items()]
    return orjson.dumps({"status": "success", "data": {"resultType": "streams", "result": result}})


def core_parse(body):
    return parse_streams(body)[0]


def core_format(batch, masker=None, budget=NO_BUDGET):
    options = {"formats": FORMATS, "timezone": "UTC", "raw": False, "keep_newest": True}
    return render_page(batch, masker=masker, budget=budget, **options).text


def compare(benchmark, name, ours, theirs):
    """Takes turns, so that a busy machine slows both alike."""
    result = benchmark(ours)
    best = {ours: float("inf"), theirs: float("inf")}
    for _ in range(30):
        for work in (ours, ours, theirs, theirs):
            start = time.perf_counter()
            work()
            best[work] = min(best[work], time.perf_counter() - start)
    print(
        f"\n{name}: logsluice {best[ours] * 1000:.2f} ms, Python {best[theirs] * 1000:.2f} ms;"
        f" {best[theirs] / best[ours]:.1f} times as fast"
    )
    return result


@pytest.fixture(scope="module", params=["calm", "outage"])
def page(request):
    """A reply of 1,000 lines. The outage of 20,000 lines begins at the 12,000th."""
    first = {"calm": 0, "outage": 12_000}[request.param]
    return request.param, reply(islice(records(20_000, hours=1), first, first + 1000))


def test_parse(benchmark, page):
    name, body = page
    batch = compare(
        benchmark, f"parse, {name}", lambda: core_parse(body), lambda: python_parse(body)
    )
    assert len(batch) == len(python_parse(body)) == 1000


def test_compact_formatting(benchmark, page):
    name, body = page
    batch, entries = core_parse(body), python_parse(body)
    text = compare(
        benchmark, f"format, {name}", lambda: core_format(batch), lambda: python_format(entries)
    )
    assert text.count("[trace=") == python_format(entries).count("[trace=")


@pytest.mark.parametrize(
    ("case", "options"),
    [("", {}), (", masked and fitted to a budget", {"masker": Masker(), "budget": 65_000})],
    ids=["same work", "as served"],
)
def test_parse_and_compact_formatting(benchmark, page, case, options):
    name, body = page
    text = compare(
        benchmark,
        f"parse and format, {name}{case}",
        lambda: core_format(core_parse(body), **options),
        lambda: python_format(python_parse(body)),
    )
    assert "Reserved order" in text


def test_frame_collapsing(benchmark):
    """No two traces are equal, so each has to be folded."""
    lines = (f"Failed\n{JAVA_TRACE}".replace(":181", f":{n}") for n in range(1000))
    head = "2026-12-01T10:00:00.000Z ERROR 1 --- [main] c.e.Shop : "
    body = reply(
        {"ts": str(START_NS + n), "labels": {"app": "api"}, "line": head + line}
        for n, line in enumerate(lines)
    )
    batch, entries = core_parse(body), python_parse(body)
    text = compare(
        benchmark, "frame collapsing", lambda: core_format(batch), lambda: python_format(entries)
    )
    assert text.count("… 27 frames") == python_format(entries).count("… 27 frames") == 1000
