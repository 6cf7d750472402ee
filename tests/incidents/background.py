"""What a healthy system logs besides its requests, and the rare lines that announce a change."""

from dataclasses import dataclass

from tests.incidents.formats import Event
from tests.incidents.system import Service, new_pod

HEARTBEATS = ["lease renewed", "outbox polled", "watermark advanced", "peer list refreshed"]
NAGS = [
    ("ERROR", "failed to export spans: collector unavailable"),
    ("ERROR", "TLS handshake error from scanner: EOF"),
    ("WARN", "deprecated header X-Api-Version is in use"),
    ("WARN", "cache entry too large, not stored"),
]
ODDITIES = [
    ("INFO", "certificate reloaded from disk"),
    ("INFO", "log file rotated"),
    ("INFO", "idle connections closed"),
    ("INFO", "admin console opened by operator"),
    ("INFO", "geo database is up to date"),
    ("WARN", "long garbage collection pause"),
    ("WARN", "clock drift corrected"),
    ("WARN", "retrying name lookup"),
    ("ERROR", "client closed the connection early"),
    ("ERROR", "malformed cookie ignored"),
]
KERNEL_CHATTER = [
    "cni0: port 7(veth3a1f) entered forwarding state",
    "perf: interrupt took too long, lowering kernel.perf_event_max_sample_rate",
    "audit: backlog limit raised",
]
KERNEL_TROUBLE = [
    ("nf_conntrack", "nf_conntrack: table full, dropping packet"),
    ("EXT4-fs", "EXT4-fs (nvme1n1): Remounting filesystem read-only"),
    ("NIC Link", "ixgbe eth0: NIC Link is Up 100 Mbps, Flow Control: None"),
]
SETTINGS = ["pool.max_size", "client.timeout_ms", "batch.limit", "cache.ttl_seconds"]


@dataclass(eq=False)
class Heartbeat:
    service: Service
    message: str
    period: float


@dataclass(frozen=True)
class Herald:
    """A rare line, and a piece of its text that no other line has."""

    time: float
    service: str
    marker: str


def draw_heartbeats(rng, system, length):
    return [
        Heartbeat(rng.choice(system.backends), message, length / rng.uniform(90, 240))
        for message in rng.sample(HEARTBEATS, 2)
    ]


def replace_pod(rng, system, log, service, replica, time):
    log.write(service, replica, time - 0.5, Event("INFO", "received SIGTERM, draining", {}))
    service.replicas[replica].append(new_pod(rng, service.name, system.nodes, time))
    service.replicas[replica].sort(key=lambda pod: pod.since)
    for step, message in enumerate(["starting up", "connected to database", "listening on :8080"]):
        log.write(service, replica, time + step * 0.01, Event("INFO", message, {}))


def deploy(rng, system, log, service, time):
    version = f"v{rng.randint(2, 9)}.{rng.randint(10, 99)}.{rng.randint(0, 9)}"
    fields = {"deployment": service.name, "image": f"{service.name}:{version}"}
    log.write(system.deployer, 0, time, Event("INFO", "rollout started", fields))
    for replica in range(len(service.replicas)):
        replace_pod(rng, system, log, service, replica, time + 1 + replica)
    return Herald(time, system.deployer.name, version)


def change_setting(rng, log, service, time):
    name = rng.choice(SETTINGS)
    fields = {"key": name, "old": rng.randint(50, 500), "new": rng.randint(1, 9)}
    log.write(service, 0, time, Event("INFO", "setting changed", fields))
    return Herald(time, service.name, name)


def upset_kernel(rng, system, log, node, time):
    marker, message = rng.choice(KERNEL_TROUBLE)
    log.write(system.kernel, system.nodes.index(node), time, Event("WARN", message, {}))
    return Herald(time, system.kernel.name, marker)


def write_background(rng, system, log, spans, lines, heartbeats, faults):
    """`lines` is about how many lines each of the `spans` holds in all."""
    stalled = [fault for fault in faults if fault.effect == "stall" and not fault.who]

    def say(service, time, level, message, fields, seconds=None):
        if not any(f.service is service and f.since <= time < f.until for f in stalled):
            log.write(service, rng.randrange(6), time, Event(level, message, fields, None, seconds))

    def moments(count):
        return [rng.uniform(*span) for span in spans for _ in range(count)]

    def ticks(period):
        phase = rng.uniform(0, period)
        for start, end in spans:
            first, last = int((start - phase) // period) + 1, int((end - phase) // period)
            yield from (phase + tick * period for tick in range(first, last + 1))

    mutes = {fault.place: fault for fault in faults if fault.effect == "mute"}
    for beat in heartbeats:
        for time in ticks(beat.period):
            if not (beat in mutes and mutes[beat].strikes(time)):
                # The epoch is a decoy: a number that grows, and whose old values stop.
                fields = {"epoch": 9000 + int(time // 600)}
                say(beat.service, time + rng.uniform(0, 0.05), "INFO", beat.message, fields)
    for level, message in rng.sample(NAGS, rng.randint(1, 3)):
        service = rng.choice(system.services)
        for time in moments(int(lines * rng.choice([0.001, 0.005, 0.04]))):
            say(service, time, level, message, {"attempt": rng.randint(1, 3)})
    for job in rng.sample(["compaction", "report", "cleanup"], rng.randint(0, 2)):
        service, size = rng.choice(system.backends), rng.randint(3, 30)
        for time in ticks(rng.choice([120, 300, 600, 900])):
            say(service, time, "INFO", f"{job} job started", {})
            for part in range(size):
                fields = {"chunk": part, "records": rng.randint(100, 5000)}
                say(service, time + 0.2 * (part + 1), "INFO", f"{job} chunk written", fields)
            seconds = 0.2 * size + rng.uniform(0.3, 2)
            say(service, time + seconds, "INFO", f"{job} job finished", {}, seconds)
    for time in moments(rng.randint(3, 14)):
        say(rng.choice(system.services), time, *rng.choice(ODDITIES), {})
    for time in moments(rng.randint(0, 4)):
        say(system.kernel, time, "INFO", rng.choice(KERNEL_CHATTER), {})
