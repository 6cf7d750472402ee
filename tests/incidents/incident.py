"""One seeded incident: its log entries, its windows and the truth about it."""

import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from operator import itemgetter

import orjson

from tests.incidents import background
from tests.incidents.faults import KINDS, draw_fault, expose, is_visible
from tests.incidents.system import System, build_system
from tests.incidents.traffic import Log, Request, Simulation, draw_requests, lines_per_request

SCENARIOS = [*KINDS, "two-at-once", "three-at-once", "calm"]
# A seed's scenario, unless one is asked for. A quarter are calm.
ROTATION = [*SCENARIOS, "two-at-once", "calm", "errors-combination", "calm", "calm", "calm"]
# A fault that touches fewer lines than this is drawn again: nobody could be sure of it.
ENOUGH = 20
# Traffic runs on past a window's ends, which therefore cut some requests in two.
MARGIN = 20
FIRST_DAY = int(datetime(2026, 3, 1, tzinfo=UTC).timestamp())


@dataclass(frozen=True)
class Cause:
    """Times are epoch seconds. `until` is None if it lasts to the window's end."""

    name: str
    kinds: tuple[str, ...]
    service: str
    since: float
    until: float | None
    who: dict[str, str]
    share: float
    affected: int
    herald: background.Herald | None


@dataclass
class Incident:
    seed: int
    scenario: str
    system: System
    start: int
    end: int
    compare_to: int | None
    causes: list[Cause]
    requests: list[Request]
    # (nanoseconds, service, pod, line), oldest first.
    entries: list[tuple]

    @property
    def query(self):
        return f'{{namespace="{self.system.namespace}"}}'

    def records(self):
        """The entries as a jsonl export holds them."""
        system, streams = self.system, {}
        for ns, service, pod, line in self.entries:
            if pod not in streams:
                streams[pod] = {"namespace": system.namespace, system.service_label: service.name}
                streams[pod]["node"] = pod.node
                if service is not system.kernel:
                    streams[pod]["pod"] = pod.name
            yield {"ts": str(ns), "labels": streams[pod], "line": line}

    def write_export(self, path):
        path.write_bytes(b"\n".join(map(orjson.dumps, self.records())) + b"\n")
        return path

    def write_plain(self, folder):
        """Writes one file for each pod, as its program would."""
        files = defaultdict(list)
        for _, _, pod, line in self.entries:
            files[pod.name].append(line)
        folder.mkdir(exist_ok=True)
        for name, lines in files.items():
            (folder / f"{name}.log").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return folder


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def generate(seed, scenario=None):
    scenario = scenario or ROTATION[seed % len(ROTATION)]
    for attempt in count():
        rng = random.Random(f"{seed} {scenario} {attempt}")
        if incident := _attempt(rng, seed, scenario):
            return incident
    raise AssertionError("unreachable")


def _attempt(rng, seed, scenario):
    several = {"calm": 0, "two-at-once": 2, "three-at-once": 3}
    names = rng.sample(list(KINDS), several[scenario]) if scenario in several else [scenario]
    system = build_system(rng, needs_ids=any(KINDS[name].needs_ids for name in names))
    # From here on, times are seconds from the window's start.
    length = 60 * rng.choice([15, 30, 30, 60, 120])
    baseline = rng.choice([None, None, None, -length, -length, -86_400, length + 600])
    lines = int(5000 * (8 if baseline is None else 3.5) ** rng.random())
    spans = [(-MARGIN, length + MARGIN)]
    if baseline is not None:
        spans.append((baseline - MARGIN, -MARGIN if baseline == -length else baseline + length))
    requests = []
    for span, volume in zip(spans, [1, rng.uniform(0.7, 1.3)], strict=False):
        number = int(lines * volume / lines_per_request(system))
        requests += draw_requests(rng, system, *span, number)
    requests.sort(key=lambda request: request.time)

    log = Log(FIRST_DAY + 60 * rng.randrange(200 * 24 * 60))
    heartbeats = background.draw_heartbeats(rng, system, length)
    faults = _draw_faults(rng, names, system, heartbeats, requests, length, baseline)
    if faults is None:
        return None
    heralds = [_announce(rng, system, log, fault) for fault in faults]
    _change_bystanders(rng, system, log, faults, length)
    simulation = Simulation(rng, system, faults, log)
    for request in requests:
        simulation.serve(request)
    background.write_background(rng, system, log, spans, lines, heartbeats, faults)

    causes = [
        _cause(name, fault, herald, log.origin, length)
        for name, fault, herald in zip(names, faults, heralds, strict=True)
    ]
    # One fault can hide another, by failing its requests first.
    if any(cause.affected < ENOUGH for cause in causes):
        return None
    log.entries.sort(key=itemgetter(0))
    start, compare_to = log.origin, None if baseline is None else log.origin + baseline
    return Incident(
        seed, scenario, system, start, start + length, compare_to, causes, requests, log.entries
    )


def _draw_faults(rng, names, system, heartbeats, requests, length, baseline):
    faults = []
    for name in names:
        since, until = length * rng.uniform(0.25, 0.75), length + MARGIN
        if faults and rng.random() < 0.3:
            since = faults[0].since
        elif baseline is not None and rng.random() < 0.3:
            since = 0
        if since < length * 0.6 and rng.random() < 0.35:
            until = since + length * rng.uniform(0.12, 0.3)
        candidates = (draw_fault(rng, name, system, heartbeats, since, until) for _ in range(12))
        taken = [fault.service for fault in faults]
        fitting = (
            fault
            for fault in candidates
            if fault.service not in taken and is_visible(fault, requests, ENOUGH * 1.2)
        )
        if not (fault := next(fitting, None)):
            return None
        expose(name, fault)
        faults.append(fault)
    return faults


def _announce(rng, system, log, fault):
    if fault.since == 0 or rng.random() < 0.35:
        return None
    time = fault.since - rng.uniform(5, 60)
    if "pod" in fault.who:
        pods = (pod for replica in fault.service.replicas for pod in replica)
        node = next(pod.node for pod in pods if pod.name == fault.who["pod"])
        return background.upset_kernel(rng, system, log, node, time)
    if rng.random() < 0.5:
        return background.deploy(rng, system, log, fault.service, time)
    return background.change_setting(rng, log, fault.service, time)


def _change_bystanders(rng, system, log, faults, length):
    """Decoys: a deploy and a replaced pod that do no harm."""
    faulty = [fault.service for fault in faults]
    bystanders = [service for service in system.services if service not in faulty]
    if rng.random() < 0.6:
        time = rng.uniform(0, length)
        if faults and rng.random() < 0.5:
            time = faults[0].since - rng.uniform(5, 120)
        background.deploy(rng, system, log, rng.choice(bystanders), time)
    if rng.random() < 0.5:
        background.replace_pod(rng, system, log, rng.choice(bystanders), 0, rng.uniform(0, length))


def _cause(name, fault, herald, origin, length):
    return Cause(
        name,
        KINDS[name].findings,
        fault.service.name,
        origin + fault.since,
        origin + fault.until if fault.until < length else None,
        fault.who,
        fault.share,
        sum(0 <= time < length for time in fault.hits),
        herald and background.Herald(origin + herald.time, herald.service, herald.marker),
    )
