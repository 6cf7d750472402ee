"""The faults that a scenario can have, each drawn so that the logs hold evidence of it."""

from dataclasses import dataclass

from tests.incidents.traffic import STEADY_ERROR, Fault

ERRORS = [
    ("PoolTimeout", "no connection available after 3000ms"),
    ("Decode", "unexpected token in field currency"),
    ("Permission", "access denied for role writer"),
    ("Connect", "connection refused by 10.4.2.17:5432"),
    ("Quota", "storage quota exceeded"),
]


@dataclass(frozen=True)
class Kind:
    effect: str
    # The kinds of finding that describe it truthfully.
    findings: tuple[str, ...]
    # What may set its victims apart: so many traits, "pod" or "partition".
    who: tuple = (0,)
    needs_ids: bool = False


KINDS = {
    "errors-begin": Kind("fail", ("errors",), (0, 0, 1)),
    "errors-rise": Kind("fail", ("errors",)),
    "errors-combination": Kind("fail", ("errors",), (2,), needs_ids=True),
    "errors-pod": Kind("fail", ("errors",), ("pod",)),
    "pattern-stops": Kind("mute", ("stopped",)),
    "service-stops": Kind("stall", ("stopped", "broken_flow")),
    "partition-stops": Kind("stall", ("stopped", "broken_flow"), ("partition",)),
    "duration-grows": Kind("delay", ("slowed",), (0, 0, 1, "pod")),
    "size-grows": Kind("inflate", ("slowed", "changed"), (0, 0, 1)),
    "gap-grows": Kind("delay", ("slowed",), (0, 0, 1), needs_ids=True),
    "flow-breaks": Kind("drop", ("broken_flow", "stopped"), (0, 1), needs_ids=True),
}


def draw_fault(rng, name, system, heartbeats, since, until):
    kind = KINDS[name]
    if kind.effect == "mute":
        beat = rng.choice(heartbeats)
        return Fault("mute", beat.service, beat, since, until)
    if kind.effect == "stall":
        who = {"partition": str(rng.randrange(system.partitions))} if kind.who != (0,) else {}
        return Fault("stall", system.consumer, system.consumer, since, until, who=who)
    call = rng.choice(rng.choice(system.routes).root.calls())
    fault = Fault(kind.effect, call.service, call, since, until, factor=4 * 6 ** rng.random())
    who = rng.choice(kind.who)
    if who == "pod":
        fault.who = {"pod": call.service.pod(rng.randrange(6), since).name}
    else:
        names = rng.sample(list(system.traits), who)
        fault.who = {name: rng.choice(list(system.traits[name])) for name in names}
    if kind.effect == "fail":
        fault.error = STEADY_ERROR if name == "errors-rise" else rng.choice(ERRORS)
        fault.share = rng.choice([1, 1, 0.7] if fault.who else [0.15, 0.3, 0.6, 1])
    elif kind.effect == "drop" and not fault.who:
        fault.share = rng.choice([0.4, 0.7, 1])
    return fault


def is_visible(fault, requests, enough):
    """Whether enough requests meet the fault, and enough of their like do not."""
    if fault.effect == "mute":
        return True
    if "pod" in fault.who and len(fault.service.replicas) == 1:
        return False
    routes = {request.route for request in requests}
    if fault.effect != "stall":
        routes = {route for route in routes if fault.place in route.root.calls()}
    alike = [r.time for r in requests if r.route in routes and fault.selects(r)]
    during = sum(fault.since <= time < fault.until for time in alike)
    return during >= enough and len(alike) - during >= enough


def expose(name, fault):
    """Makes the faulty call log what its kind of fault is seen by."""
    call = fault.place
    if name == "errors-rise":
        call.failure_rate = 0.015
    elif name == "duration-grows":
        call.logs_duration = True
    elif name == "size-grows":
        call.size_name = call.size_name or "rows"
    elif name == "gap-grows":
        call.logs_duration, call.middle = False, call.middle or f"{call.noun} checked"
    if not fault.service.id_name and fault.who.keys() - {"pod", "partition"}:
        fault.service.logs_traits = True
