"""A stand-in for Loki on loopback, built on the embedded engine.

    with Stand(shop_logs.records(1000, hours=1), version="2.6.1") as stand:
        stand.limits.max_entries = 100
        stand.faults.max_concurrent = 2
        httpx.get(f"{stand.url}/loki/api/v1/labels")
        assert stand.requests[-1].status == 200

`Limits` and `Faults` list what can be set. Every fault is off unless it is switched on, and
`Faults.real(version)` has those that the real server shows. `StandProcess` runs a large stand
apart from the client, for benchmarks. Recorded replies of real servers keep it honest: see
tests/engine/test_replay.py.
"""

from tests.stand.messages import Request, Response
from tests.stand.process import StandProcess
from tests.stand.server import Stand
from tests.stand.settings import VERSIONS, Faults, Limits

__all__ = ["VERSIONS", "Faults", "Limits", "Request", "Response", "Stand", "StandProcess"]
