"""Baselines for `test_view.py`: orjson and plain Python, written for speed.

Both know only the six styles of the sample shop, and neither masks nor fits a budget. `same_text`
gives the core's text, byte for byte, on the benchmark's input. `bare_rows` does less: it does not
escape, quote, join traces, fold repeats or look for shared fields.
"""

import re
from collections import Counter
from datetime import UTC, datetime
from operator import itemgetter

import orjson

ANSI = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
SPRING = re.compile(r"\S+ +([A-Z]+) \d+ --- \[[^\]]*\] (\S+) +: (.*)", re.DOTALL)
PYTHON = re.compile(r"\d{4}-\d\d-\d\d [\d:,]+ ([A-Z]+) (\S+) (.*)", re.DOTALL)
ACCESS = re.compile(r'(\S+) - \S+ \[[^\]]*\] "([^"]*) HTTP/1.1" (\d{3}) (\S+) "[^"]*" "([^"]*)"')
PAIR = re.compile(r'([\w.]+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))')
PYTHON_TRACE_LINE = re.compile(r"Traceback \(|  |[\w.]+Error: ")
NEEDS_QUOTES = re.compile(r'[\s"]')
PINO_LEVELS = {10: "TRACE", 20: "DEBUG", 30: "INFO", 40: "WARN", 50: "ERROR", 60: "FATAL"}
BOILERPLATE = {"@timestamp", "time", "ts", "pid", "thread", "ecs.version", "process.thread.name"}


def parse(body):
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


def read(line):
    """The level, logger, message, stack and other fields of a line."""
    if "\x1b" in line:
        line = ANSI.sub("", line)
    if line.startswith("{"):
        fields = flatten(orjson.loads(line), "", {})
        fields.pop("service.name", None)
    elif match := SPRING.match(line) or PYTHON.match(line):
        message, _, stack = match[3].partition("\n")
        header = {"time": 0, "pid": 0, "thread": 0} if match.re is SPRING else {"time": 0}
        return match[1], match[2], message, stack, header
    elif match := ACCESS.match(line):
        client, request, status, size, agent = match.groups()
        fields = {"time": 0, "client": client, "bytes": size, "agent": agent}
        return "ERROR" if status >= "500" else "INFO", "", f"{request} {status}", "", fields
    elif PAIR.match(line):
        fields = {name: quoted or bare for name, quoted, bare in PAIR.findall(line)}
    else:
        return "-", "", line, "", {}
    level = fields.pop("log.level", None) or fields.pop("level", "-")
    message = fields.pop("message", None) or fields.pop("msg", line)
    level = PINO_LEVELS.get(level) or level.upper()
    return level, fields.pop("log.logger", ""), message, fields.pop("error.stack_trace", ""), fields


def fold(stack):
    lines, allowed, dropped = [], 5, 0
    for line in stack.split("\n"):
        text = line.strip()
        if text.startswith("at "):
            allowed -= 1
            if allowed < 0:
                dropped += 1
                continue
        elif not text or text.startswith("..."):
            continue
        elif line.startswith("    "):
            lines[-1] += f"  {text}"
            continue
        else:
            allowed = 1 if text.startswith(("Caused by:", "Suppressed:")) else 5
        if dropped:
            lines.append(f"… {dropped} frame{'s' * (dropped > 1)}")
            dropped = 0
        lines.append(text[:400])
    if dropped:
        lines.append(f"… {dropped} frame{'s' * (dropped > 1)}")
    return "\n    " + "\n    ".join(lines)


def selector(labels):
    return "{" + ", ".join(f'{name}="{value}"' for name, value in sorted(labels)) + "}"


def legend(entries):
    """The lines that list the streams, and the service and name of each."""
    streams = sorted({labels for _, labels, _, _ in entries})
    shared = set.intersection(*map(set, streams))
    services = [dict(labels)["app"] for labels in streams]
    lines, names, seen = [f"all lines: {selector(shared)}"], {}, Counter()
    for labels, service in zip(streams, services, strict=True):
        seen[service] += 1
        name = f"{service}#{seen[service]}" if services.count(service) > 1 else service
        names[labels] = service, name
        if own := set(labels) - shared:
            lines.append(f"stream {name}: {selector(own)}")
    return lines, names


def bare_rows(entries):
    lines, names = legend(entries)
    stacks = {}
    for ts, labels, line, metadata in entries:
        level, _, message, stack, fields = read(line)
        trace = metadata["structuredMetadata"].get("trace_id") if metadata else None
        trace = trace or fields.pop("trace.id", None)
        clock = datetime.fromtimestamp(ts // 1000 / 1e6, UTC).time().isoformat("milliseconds")
        row = f"{clock} {level:5} {names[labels][1]}  {message[:400]}"
        row += "".join([f" {k}={v}" for k, v in fields.items() if k not in BOILERPLATE])
        if trace:
            row += f" [trace={trace}]"
        if stack in stacks:
            row += f" [same as stack {stacks[stack]}]"
        elif stack:
            stacks[stack] = len(stacks) + 1
            row += f" [stack {len(stacks)}]{fold(stack)}"
        lines.append(row)
    return "\n".join(lines)


def visible(text):
    return text if text.isprintable() else text.encode("unicode_escape").decode()


def read_rows(entries, left_out):
    """Each row as its time, its content, and the later entries of its trace."""
    rows, latest = [], {}
    for ts, labels, line, metadata in entries:
        level, logger, message, stack, fields = read(line)
        if level == "-" and labels in latest and PYTHON_TRACE_LINE.match(line):
            latest[labels].append(line)
            continue
        trace = metadata["structuredMetadata"].get("trace_id") if metadata else None
        trace = trace or fields.pop("trace.id", None)
        pairs = []
        for name, value in fields.items():
            if name in BOILERPLATE:
                left_out[name] = None
            elif type(value) is str and NEEDS_QUOTES.search(value):
                pairs.append(f" {name}={orjson.dumps(value[:200]).decode()}")
            else:
                pairs.append(f" {name}={value}")
        if logger and level in {"WARN", "ERROR", "FATAL"}:
            pairs.append(f" logger={logger}")
        elif logger:
            left_out["logger"] = None
        latest[labels] = later = []
        rows.append((ts, (labels, level, message, pairs, trace, stack), later))
    return rows


def same_text(entries):
    lines, names = legend(entries)
    left_out, rows, shared, stack_rows = {}, [], {}, Counter()
    for ts, content, later in read_rows(entries, left_out):
        if rows and rows[-1][1] == content and rows[-1][2] == later:
            rows[-1][0].append(ts)
            continue
        labels, _, _, pairs, _, stack = content
        if stack := stack or "\n".join(later):
            stack_rows[stack] += 1
        rows.append(([ts], content, later, stack))
        service = names[labels][0]
        if common := shared.setdefault(service, pairs):
            shared[service] = [pair for pair in common if pair in pairs]
    lines += [f"every {name} line:{''.join(pairs)}" for name, pairs in shared.items() if pairs]
    lines.append(f"fields left out (see raw): {', '.join(left_out)}")

    numbers, day = {}, None
    for times, (labels, level, message, pairs, trace, _), later, stack in rows:
        moment = datetime.fromtimestamp(times[0] // 1000 / 1e6, UTC)
        if moment.day != day:
            day = moment.day
            lines.append(f"--- {moment.date()} ---")
        service, name = names[labels]
        text = message[:400]
        if pairs:
            common = shared[service]
            text += "".join([pair for pair in pairs if pair not in common])
        if trace:
            text += f" [trace={trace}]"
        row = f"{moment.time().isoformat('milliseconds')} {level:5} {name}  {visible(text)}"
        if later:
            row += f" [+{len(later)} line{'s' * (len(later) > 1)}]"
        if len(times) > 1:
            last = datetime.fromtimestamp(times[-1] // 1000 / 1e6, UTC).time()
            row += f" [\u00d7{len(times)}, last {last.isoformat('milliseconds')}]"
        if stack in numbers:
            row += f" [same as stack {numbers[stack]}]"
        elif stack and stack_rows[stack] > 1:
            numbers[stack] = len(numbers) + 1
            row += f" [stack {len(numbers)}]{fold(stack)}"
        elif stack:
            row += fold(stack)
        lines.append(row)
    return "\n".join(lines) + "\n"
