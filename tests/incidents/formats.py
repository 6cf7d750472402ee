"""How each kind of program spells an event."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import orjson

PINO_LEVELS = {"DEBUG": 20, "INFO": 30, "WARN": 40, "ERROR": 50}
JVM_FORMATS = ("spring", "logback", "ecs")


class Event(NamedTuple):
    level: str
    message: str
    fields: dict
    request_id: str | None = None
    seconds: float | None = None
    # The name and the text of an exception.
    error: tuple[str, str] | None = None


@lru_cache(maxsize=256)
def _second(epoch, pattern):
    return datetime.fromtimestamp(epoch, UTC).strftime(pattern)


def _clock(ns, between="T", point="."):
    second = _second(ns // 10**9, f"%Y-%m-%d{between}%H:%M:%S")
    return f"{second}{point}{ns // 10**6 % 1000:03}"


def _pairs(fields):
    return "".join([f" {name}={value}" for name, value in fields.items()])


def _stack(service, error):
    name, text = error
    package = f"com.example.{service.name}"
    if service.format in JVM_FORMATS:
        return (
            f"{package}.{name}Exception: {text}\n"
            f"\tat {package}.{name}Guard.check({name}Guard.java:{40 + len(text)})\n"
            f"\tat {package}.Handler.handle(Handler.java:112)\n"
            "\tat org.apache.catalina.valves.ValveBase.invoke(ValveBase.java:167)\n"
            "\tat java.base/java.lang.Thread.run(Thread.java:1583)"
        )
    return (
        "Traceback (most recent call last):\n"
        f'  File "/app/{service.name}/views.py", line 88, in handle\n'
        "    result = backend.run(request)\n"
        f'  File "/app/{service.name}/backend.py", line {40 + len(text)}, in run\n'
        f"    raise {name}Error(reason)\n"
        f"{service.name}.errors.{name}Error: {text}"
    )


def _json(service, event, record):
    record.update(event.fields)
    if event.seconds is not None:
        if service.duration_style == 0:
            record["elapsed"] = round(event.seconds, 4)
        else:
            name = "duration_ms" if service.duration_style == 1 else "responseTime"
            record[name] = round(event.seconds * 1000)
    if event.request_id:
        record[service.id_name] = event.request_id
    return orjson.dumps(record).decode()


def _slog(service, ns, event):
    record = {"time": _clock(ns) + "Z", "level": event.level, "msg": event.message}
    if event.error:
        record["error"] = event.error[1]
    return _json(service, event, record)


def _pino(service, ns, event):
    record = {"level": PINO_LEVELS[event.level], "time": ns // 10**6, "pid": 1}
    record["msg"] = event.message
    if event.error:
        record["err"] = {"type": event.error[0] + "Error", "message": event.error[1]}
    return _json(service, event, record)


def _ecs(service, ns, event):
    record = {"@timestamp": _clock(ns) + "Z", "log.level": event.level, "message": event.message}
    record["process.thread.name"] = f"http-nio-8080-exec-{ns // 1000 % 10 + 1}"
    record["ecs.version"] = "8.11"
    if event.error:
        record["error"] = {"message": event.error[1], "stack_trace": _stack(service, event.error)}
    return _json(service, event, record)


def _logfmt(service, ns, event):
    line = f'ts={_clock(ns)}Z level={event.level.lower()} msg="{event.message}"'
    line += _pairs(event.fields)
    if (seconds := event.seconds) is not None:
        # Go changes the unit with the size.
        line += f" duration={seconds:.3f}s" if seconds >= 1 else f" duration={seconds * 1e3:.2f}ms"
    if event.error:
        line += f' err="{event.error[1]}"'
    return f"{line} {service.id_name}={event.request_id}" if event.request_id else line


def _prose(service, event, suffix=""):
    text = event.message[0].upper() + event.message[1:]
    if event.seconds is not None:
        spelling = (" in {1:.0f} ms", " (took {0:.3f}s)", " after {1:.0f}ms")
        text += spelling[service.duration_style].format(event.seconds, event.seconds * 1000)
    text += _pairs(event.fields) + suffix
    return f"{text}\n{_stack(service, event.error)}" if event.error else text


def _spring(service, ns, event):
    # Micrometer's correlation block gives the id no name.
    span = f"[{event.request_id}] " if event.request_id else ""
    thread = f"[nio-8080-exec-{ns // 1000 % 9 + 1}]"
    logger = f"c.e.{service.name}.Handler"
    head = f"{_clock(ns)}Z {event.level:>5} 1 --- {thread} {span}{logger:<40}"
    return f"{head} : {_prose(service, event)}"


def _logback(service, ns, event):
    context = f" [{service.id_name}={event.request_id}]" if event.request_id else ""
    head = f"{_clock(ns, ' ')} [worker-{ns // 1000 % 8}] {event.level:<5}"
    return f"{head} com.example.{service.name}.Handler -{context} {_prose(service, event)}"


def _python(service, ns, event):
    level = "WARNING" if event.level == "WARN" else event.level
    suffix = f" {service.id_name}={event.request_id}" if event.request_id else ""
    head = f"{_clock(ns, ' ', ',')} - {service.name}.views - {level}"
    return f"{head} - {_prose(service, event, suffix)}"


def _access(service, ns, event):
    if "status" not in event.fields:
        level = {"INFO": "notice", "DEBUG": "info"}.get(event.level, event.level.lower())
        time = _second(ns // 10**9, "%Y/%m/%d %H:%M:%S")
        return f"{time} [{level}] 29#29: {event.message}{_pairs(event.fields)}"
    rest = dict(event.fields)
    request = f'"{rest.pop("method")} {rest.pop("path")} HTTP/1.1" {rest.pop("status")}'
    time = _second(ns // 10**9, "%d/%b/%Y:%H:%M:%S +0000")
    client = f"10.{ns // 1000 % 4}.{ns // 4000 % 250}.{ns // 10**6 % 250}"
    if event.request_id:
        rest[service.id_name] = event.request_id
    head = f'{client} - - [{time}] {request} {rest.pop("sent")} "-" "okhttp/4.12.0"'
    return f"{head} rt={event.seconds:.3f}{_pairs(rest)}"


def _syslog(_service, ns, event):
    uptime = ns // 1000 % 10**12 / 1e6
    return f"{_clock(ns)}Z kernel: [{uptime:.6f}] {event.message}"


SPELLERS = {
    "slog": _slog,
    "pino": _pino,
    "ecs": _ecs,
    "logfmt": _logfmt,
    "spring": _spring,
    "logback": _logback,
    "python": _python,
    "access": _access,
    "syslog": _syslog,
}
