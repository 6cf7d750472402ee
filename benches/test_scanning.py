"""The bytes that calls make Loki scan, by the model in tests/stand/cost.py."""

import asyncio

import pytest

from tests.stand import Faults, Stand
from tests.support.scanning import multiples
from tests.support.shop_logs import records


@pytest.mark.timeout(3600)
def test_multiples_of_a_plain_request(benchmark, tmp_path):
    with Stand(records(10**6, 6), faults=Faults.real("3.4.6")) as stand:
        found = benchmark.pedantic(lambda: asyncio.run(multiples(stand, tmp_path)))
    print("\n1,000,000 lines over six hours, in 18 streams")
    for name, each in found.items():
        print(f"{name:<20}{each.scanned:5.2f} times the bytes {each.requests:5} requests")
