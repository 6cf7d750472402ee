"""What a seed builds: services, their pods and formats, and the routes that requests take."""

from dataclasses import dataclass, field

BACKENDS = """accounts billing booking catalog checkout dispatch fraud geo identity inventory ledger
loyalty media orders payments pricing quota ranking routing search shipping tax wallet""".split()  # noqa: SIM905
GATEWAYS = ["edge", "gateway", "ingress", "frontend", "proxy"]
CONSUMERS = ["indexer", "mailer", "archiver", "notifier", "projector"]
NOUNS = """address allowance basket contract coupon credit invoice itinerary licence manifest offer
parcel permit profile quote rate receipt refund schedule seat slot stock tariff voucher""".split()  # noqa: SIM905
OPENINGS = ["handling {} request", "received {} call", "begin {} lookup", "asked to prepare {}"]
MIDDLES = ["{} loaded from store", "validated {}", "{} rules applied", "lock taken on {}"]
ENDINGS = ["{} saved", "finished {}", "{} confirmed", "returning {} to caller"]
FORMATS = ["slog", "pino", "ecs", "logfmt", "spring", "logback", "python"]
ID_NAMES = ["trace_id", "traceId", "request_id", "requestId", "correlation_id", "req_id", "rid"]
KEY_NAMES = ["order", "order_id", "booking", "job_id", "ticket"]

# Properties of a request. Each system has one spelling of each.
TRAITS = [
    (["region", "zone", "market"], ["eu", "us", "apac", "latam", "mea"]),
    (["release", "client_version", "build"], ["41", "40", "39", "42"]),
    (["plan", "tier", "segment"], ["free", "pro", "team", "enterprise"]),
    (["platform", "channel", "device"], ["ios", "android", "web"]),
]


@dataclass(eq=False)
class Pod:
    name: str
    node: str
    since: float = float("-inf")


@dataclass(eq=False)
class Service:
    name: str
    format: str
    id_name: str | None = None
    # For each replica, its pods from the first to the latest.
    replicas: list[list[Pod]] = field(default_factory=list)
    logs_traits: bool = False
    splits_stacks: bool = False
    duration_style: int = 0

    def pod(self, pick, time):
        pods = self.replicas[pick % len(self.replicas)]
        return next(pod for pod in reversed(pods) if pod.since <= time)


@dataclass(eq=False)
class Call:
    """One operation of a service: it logs an opening, perhaps a middle, and an ending."""

    service: Service
    noun: str
    opening: str
    middle: str | None
    ending: str
    seconds: float
    spread: float
    logs_duration: bool
    logs_key: bool
    size_name: str | None
    size: float
    failure_rate: float


@dataclass(eq=False)
class Hop:
    call: Call
    children: list["Hop"]

    def calls(self):
        return [self.call, *(call for child in self.children for call in child.calls())]


@dataclass(eq=False)
class Route:
    method: str
    path: str
    root: Hop
    weight: float


@dataclass
class System:
    namespace: str
    service_label: str
    nodes: list[str]
    gateway: Service
    backends: list[Service]
    consumer: Service
    deployer: Service
    kernel: Service
    routes: list[Route]
    traits: dict[str, dict[str, float]]
    key_name: str
    id_shape: str
    topic: str
    partitions: int

    @property
    def services(self):
        return [self.gateway, *self.backends, self.consumer]


def new_pod(rng, service_name, nodes, since=float("-inf")):
    suffix = "".join(rng.choices("bcdfghjklmnpqrstvwxz2456789", k=5))
    return Pod(f"{service_name}-{rng.getrandbits(36):09x}-{suffix}", rng.choice(nodes), since)


def build_system(rng, *, needs_ids):
    nodes = [f"node-{number}" for number in rng.sample(range(1, 40), rng.randint(3, 5))]
    id_names = rng.choice([ID_NAMES[:2], rng.sample(ID_NAMES, 1), rng.sample(ID_NAMES, 3)])
    if not needs_ids and rng.random() < 0.3:
        id_names = [None]
    formats = rng.sample(FORMATS, rng.choice([1, 2, 4, 7]))

    def service(name, choices):
        return Service(
            name,
            rng.choice(choices),
            rng.choice(id_names),
            [[new_pod(rng, name, nodes)] for _ in range(rng.randint(1, 3))],
            splits_stacks=rng.random() < 0.4,
            duration_style=rng.randrange(3),
        )

    backends = [service(name, formats) for name in rng.sample(BACKENDS, rng.randint(3, 9))]
    traits = {
        rng.choice(names): {
            value: rng.uniform(1, 3) for value in values[: rng.randint(3, len(values))]
        }
        for names, values in TRAITS
    }
    return System(
        namespace=rng.choice(["prod", "shop", "travel", "core"]),
        service_label=rng.choice(["app", "service_name", "service"]),
        nodes=nodes,
        gateway=service(rng.choice(GATEWAYS), ["access", "access", "slog", "logfmt", "pino"]),
        backends=backends,
        consumer=service(rng.choice(CONSUMERS), formats),
        deployer=Service("deployer", "logfmt", None, [[new_pod(rng, "deployer", nodes)]]),
        kernel=Service("kernel", "syslog", None, [[Pod(f"kernel-{n}", n)] for n in nodes]),
        routes=_routes(rng, backends),
        traits=traits,
        key_name=rng.choice(KEY_NAMES),
        id_shape=rng.choice(["hex32", "hex16", "uuid", "prefixed"]),
        topic=rng.choice(["events", "changes", "outbox"]),
        partitions=rng.choice([16, 16, 8, 12]),
    )


def _call(rng, service, noun):
    return Call(
        service,
        noun,
        opening=rng.choice(OPENINGS).format(noun),
        middle=rng.choice(MIDDLES).format(noun) if rng.random() < 0.6 else None,
        ending=rng.choice(ENDINGS).format(noun),
        seconds=0.004 * 20 ** rng.random(),
        spread=rng.uniform(0.25, 0.9),
        logs_duration=rng.random() < 0.7,
        logs_key=rng.random() < 0.5,
        size_name=rng.choice([None, None, "rows", "bytes", "items"]),
        size=rng.uniform(5, 900),
        failure_rate=rng.choice([0, 0, 0.002, 0.006, 0.015]),
    )


def _routes(rng, backends):
    nouns = rng.sample(NOUNS, len(NOUNS))
    calls = {service: [_call(rng, service, nouns.pop())] for service in backends}
    for service in rng.sample(backends, 2):
        calls[service].append(_call(rng, service, nouns.pop()))
    routes = []
    for _ in range(rng.randint(2, 5)):
        # Services call only those after them in the list, so that there is no cycle.
        members = rng.sample(backends, rng.randint(2, min(5, len(backends))))
        chosen = [rng.choice(calls[service]) for service in sorted(members, key=backends.index)]
        parents = [rng.randrange(max(0, at - 2), at) for at in range(1, len(chosen))]
        method = rng.choice(["GET", "POST", "POST", "PUT"])
        path = f"/api/{nouns.pop()}s" + rng.choice(["", "/{}", "/{}/status"])
        weight = rng.uniform(1, 4)
        routes.append(Route(method, path, _tree(chosen, parents), weight))
        if rng.random() < 0.5:
            # As with a cache hit, some requests skip the last call.
            shorter = _tree(chosen[:-1], parents[:-1])
            routes.append(Route(method, path, shorter, weight * rng.uniform(0.2, 1)))
    return routes


def _tree(calls, parents):
    hops = [Hop(call, []) for call in calls]
    for hop, parent in zip(hops[1:], parents, strict=True):
        hops[parent].children.append(hop)
    return hops[0]
