"""The stand as benchmarks use it: in a process of its own, answering from a transcript."""

import json
import random

import httpx
import pytest

from tests.engine.logcli import logcli
from tests.engine.recordings import essence
from tests.stand import VERSIONS, Stand, StandProcess
from tests.support import shop_logs

SELECTORS = ['{namespace="shop"}', '{app="api"}', '{pod=~".*-1",app!="web"}', '{app="none"}']


@pytest.mark.parametrize("version", VERSIONS)
def test_a_transcript_changes_no_reply(version):
    records = list(shop_logs.records(600, hours=1))
    # The same times in other streams, so that some limits divide a tie.
    records += [record | {"labels": record["labels"] | {"copy": "1"}} for record in records[::3]]
    times = [int(record["ts"]) for record in records]
    rng = random.Random(version)
    with (
        Stand(records, version=version) as plain,
        Stand(records, version=version, transcribe=True) as quick,
        httpx.Client(trust_env=False) as client,
    ):
        for _ in range(80):
            start, end = sorted(rng.choice(times) + rng.choice([0, 1]) for _ in range(2))
            params = {
                "query": rng.choice(SELECTORS),
                "start": start,
                "end": end,
                "limit": rng.choice([1, 7, 40, 5000]),
                "direction": rng.choice(["forward", "backward"]),
            }
            headers = rng.choice([{}, {"X-Loki-Response-Encoding-Flags": "categorize-labels"}])
            expected, found = (
                client.get(f"{stand.url}/loki/api/v1/query_range", params=params, headers=headers)
                for stand in (plain, quick)
            )
            assert essence(found.text) == essence(expected.text), params


@pytest.mark.parametrize("version", VERSIONS)
def test_logcli_reads_every_line_from_a_stand_process(version):
    with StandProcess(lines=3000, hours=1, version=version) as stand:
        done = logcli(
            f"--addr={stand.url}",
            *["--from=2026-12-01T10:00:00Z", "--to=2026-12-01T11:00:00Z", "--limit=0"],
            *["--batch=500", "--forward", "--output=jsonl", '{namespace="shop"}'],
        )
        assert done.returncode == 0, done.stderr
        assert stand.request_count() > 6
    lines = [json.loads(row)["line"] for row in done.stdout.splitlines()]
    assert lines == [record["line"] for record in shop_logs.records(3000, hours=1)]
