"""Requests, and the lines that they leave on their way through a system with faults."""

import math
from dataclasses import dataclass, field
from itertools import accumulate

from tests.incidents.formats import SPELLERS, Event
from tests.incidents.system import Route, Service

STEADY_ERROR = ("Conflict", "row was changed by another transaction")


@dataclass(slots=True)
class Request:
    time: float
    route: Route
    traits: dict[str, str]
    id: str
    key: int
    # Picks the replica of each service.
    pick: int
    partitions: list[int]
    # Compared with a fault's share.
    luck: float


@dataclass(eq=False)
class Fault:
    """`effect` happens at `place`, a call or a service, to the requests that `who` describes."""

    effect: str
    service: Service
    place: object
    since: float
    until: float
    share: float = 1.0
    who: dict[str, str] = field(default_factory=dict)
    factor: float = 1.0
    error: tuple[str, str] | None = None
    # The times at which it changed a line or kept one from being written.
    hits: list[float] = field(default_factory=list)

    def selects(self, request):
        if request.luck >= self.share:
            return False
        return all(self._has(request, name, value) for name, value in self.who.items())

    def _has(self, request, name, value):
        if name == "pod":
            return self.service.pod(request.pick, request.time).name == value
        if name == "partition":
            return int(value) in request.partitions
        return request.traits[name] == value

    def strikes(self, time, request=None):
        struck = self.since <= time < self.until and (request is None or self.selects(request))
        if struck:
            self.hits.append(time)
        return struck


class Log:
    """Entries as (nanoseconds, service, pod, line). Times are seconds from `origin`."""

    def __init__(self, origin):
        self.origin, self.entries = origin, []

    def ns(self, time):
        return self.origin * 10**9 + int(time * 1e6) * 1000

    def write(self, service, pick, time, event):
        ns, pod = self.ns(time), service.pod(pick, time)
        if event.request_id and not service.id_name:
            event = event._replace(request_id=None)
        line = SPELLERS[service.format](service, ns, event)
        if service.splits_stacks and event.error:
            for at, part in enumerate(line.split("\n")):
                self.entries.append((ns + at, service, pod, part))
        else:
            self.entries.append((ns, service, pod, line))


def _arrivals(rng, start, end, count):
    """Times whose rate drifts, swings and comes in bursts."""
    slots = 240
    slope, swing = rng.choice([0, rng.uniform(-0.6, 0.6)]), rng.choice([0, 0.1, 0.3])
    period, phase = rng.uniform(8, 40), rng.uniform(0, 6)
    rates = [
        (1 + slope * (slot / slots - 0.5)) * (1 + swing * math.sin(slot / period + phase))
        for slot in range(slots)
    ]
    for _ in range(rng.choice([0, 0, 1, 2, 5])):
        first, height = rng.randrange(slots), rng.uniform(2, 5)
        for slot in range(first, min(slots, first + rng.randint(2, 8))):
            rates[slot] *= height
    width = (end - start) / slots
    chosen = rng.choices(range(slots), rates, k=count)
    return sorted(start + (slot + rng.random()) * width for slot in chosen)


def _request_id(rng, shape):
    digits = f"{rng.getrandbits(128):032x}"
    if shape == "uuid":
        return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"
    return {"hex32": digits, "hex16": digits[:16], "prefixed": f"req-{digits[:12]}"}[shape]


def lines_per_request(system):
    weights = sum(route.weight for route in system.routes)
    calls = sum(route.weight * len(route.root.calls()) for route in system.routes) / weights
    return 2.6 * calls + 6.5


def draw_requests(rng, system, start, end, count):
    times = _arrivals(rng, start, end, count)
    routes = rng.choices(system.routes, [route.weight for route in system.routes], k=count)
    columns = {
        name: rng.choices(list(values), cum_weights=list(accumulate(values.values())), k=count)
        for name, values in system.traits.items()
    }
    keys = rng.sample(range(100_000, 10_000_000), count)
    leader = next(iter(system.traits))
    cohorts = dict(zip(system.traits[leader], "ABCDE", strict=False))
    requests = []
    for at, time in enumerate(times):
        traits = {name: column[at] for name, column in columns.items()}
        # A decoy: it mostly goes with the first trait, and is never a cause.
        follows = rng.random() < 0.7
        traits["cohort"] = cohorts[traits[leader]] if follows else rng.choice("ABC")
        partitions = rng.sample(range(system.partitions), rng.randint(1, 2))
        identity = _request_id(rng, system.id_shape)
        pick, luck = rng.getrandbits(16), rng.random()
        requests.append(
            Request(time, routes[at], traits, identity, keys[at], pick, partitions, luck)
        )
    return requests


class Simulation:
    def __init__(self, rng, system, faults, log):
        self._rng, self._system, self._log = rng, system, log
        self._faults = {(fault.effect, fault.place): fault for fault in faults}
        self._offsets = [rng.randrange(10**4, 10**7) for _ in range(system.partitions)]
        self._rejection_rate = rng.choice([0, 0.01, 0.04])
        self._consumer_sees_ids = rng.random() < 0.5
        # Some traits may show only on a line of the first backend, not on the gateway's.
        self._inner_traits = rng.sample(list(system.traits), rng.choice([0, 1, 2]))

    def serve(self, request):
        rng, gateway, route = self._rng, self._system.gateway, request.route
        target = {"method": route.method, "path": route.path.format(request.key)}
        outer = {k: v for k, v in request.traits.items() if k not in self._inner_traits}
        outer["user"] = f"u{int(4000 * rng.random() ** 3) + 1000}"
        if gateway.format != "access":
            self._say(gateway, request, request.time, "INFO", "request started", target | outer)
            outer = {}
        time = request.time + 0.001
        if rng.random() < self._rejection_rate:
            status = rng.choice([401, 404, 429])
        else:
            inner = {name: request.traits[name] for name in self._inner_traits}
            time, succeeded = self._visit(route.root, request, time, inner)
            status = 200 if succeeded else 500
            if succeeded:
                self._publish(request, time)
        time += 0.001
        sent = int(rng.lognormvariate(7, 0.6)) if status == 200 else 157
        fields = target | {"status": status, "sent": sent} | outer
        level = {2: "INFO", 4: "WARN", 5: "ERROR"}[status // 100]
        self._say(gateway, request, time, level, "request completed", fields, time - request.time)

    def _say(self, service, request, time, level, message, fields, seconds=None, error=None):
        if service.logs_traits:
            fields = fields | request.traits
        event = Event(level, message, fields, request.id, seconds, error)
        self._log.write(service, request.pick, time, event)

    def _struck(self, effect, place, time, request):
        fault = self._faults.get((effect, place))
        return fault if fault and fault.strikes(time, request) else None

    def _work(self, call):
        seconds = call.seconds * self._rng.lognormvariate(0, call.spread)
        if self._rng.random() < 0.01:
            seconds *= min(200, 3 * self._rng.paretovariate(1.2))
        return seconds

    def _visit(self, hop, request, began, traits):
        """Returns when the call ended, and whether it succeeded."""
        rng, call, service = self._rng, hop.call, hop.call.service
        key = {self._system.key_name: request.key} if call.logs_key else {}
        self._say(service, request, began, "INFO", call.opening, key | traits)
        time = began + self._work(call)
        if self._struck("drop", call, began, request):
            return time, True
        if fault := self._struck("delay", call, began, request):
            usual = sum(inner.seconds for inner in hop.calls())
            time += usual * fault.factor * rng.lognormvariate(0, 0.3)
        fault = self._struck("fail", call, began, request)
        if fault or rng.random() < call.failure_rate:
            error = fault.error if fault else STEADY_ERROR
            verb = "update" if error is STEADY_ERROR else "process"
            message = f"could not {verb} {call.noun}"
            self._say(service, request, time, "ERROR", message, key, error=error)
            return time, False
        if call.middle:
            self._say(service, request, time, "INFO", call.middle, {})
        for child in hop.children:
            time, succeeded = self._visit(child, request, time + rng.uniform(0.0005, 0.003), {})
            time += rng.uniform(0.0005, 0.003)
            if not succeeded:
                message = f"call to {child.call.service.name} failed"
                self._say(service, request, time, "ERROR", message, key | {"code": 500})
                return time, False
        if call.size_name:
            fault = self._struck("inflate", call, began, request)
            size = call.size * rng.lognormvariate(0, call.spread) * (fault.factor if fault else 1)
            key = key | {call.size_name: math.ceil(size)}
        time += call.seconds * 0.1
        seconds = time - began if call.logs_duration else None
        self._say(service, request, time, "INFO", call.ending, key, seconds)
        return time, True

    def _publish(self, request, time):
        rng, system, consumer = self._rng, self._system, self._system.consumer
        fault = self._faults.get(("stall", consumer))
        for partition in request.partitions:
            self._offsets[partition] += 1
            message = {"message_id": f"m-{rng.getrandbits(40):010x}"}
            producer = request.route.root.call.service
            fields = {"topic": system.topic, system.key_name: request.key} | message
            self._say(producer, request, time, "INFO", "event published", fields)
            taken = time + rng.lognormvariate(-2.5, 0.7)
            stalled = fault and fault.who.get("partition") in (None, str(partition))
            if stalled and fault.strikes(taken):
                continue
            where = {"partition": partition, "offset": self._offsets[partition]}
            identity = request.id if self._consumer_sees_ids else None
            seconds = rng.lognormvariate(-4, 0.5)
            write = self._log.write
            write(
                consumer, partition, taken, Event("INFO", "event taken", where | message, identity)
            )
            done = Event("INFO", "event handled", message, identity, seconds)
            write(consumer, partition, taken + seconds, done)
