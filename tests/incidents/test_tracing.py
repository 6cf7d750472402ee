"""A journey holds all the lines of its request and none of another's, in any mix of formats."""

import random
import re

import pytest

from logsluice._config.settings import load_settings
from logsluice._logs.catalog import Catalog
from logsluice._logs.operations.trace import trace
from logsluice._logs.replies.trace import render_trace
from tests.incidents import generate

pytestmark = pytest.mark.anyio


def true_times(incident, request):
    near = [
        it for it in incident.entries if 0 <= it[0] / 1e9 - incident.start - request.time + 1 < 60
    ]
    own = "\n".join(line for *_, line in near if request.id in line)
    ids = [request.id, *re.findall(r"m-[0-9a-f]{10}", own)]
    return sorted(ns for ns, *_, line in near if any(id in line for id in ids))


@pytest.mark.parametrize("seed", range(6))
async def test_a_story_is_its_request(tmp_path, monkeypatch, seed):
    monkeypatch.setenv("HOME", str(tmp_path))
    incident = generate(seed, "errors-combination")
    path = incident.write_export(tmp_path / "incident.jsonl")
    async with Catalog(load_settings()) as catalog:
        connection = catalog.get_or_open_path(str(path), timezone=None, time_format=None)
        for request in random.Random(seed).sample(incident.requests, 5):
            expected = true_times(incident, request)
            has_key = any(
                str(request.key) in line for ns, *_, line in incident.entries if ns in expected
            )
            for id in [request.id, str(request.key)][: 1 + has_key]:
                journey = await trace(connection, incident.query, id)
                assert [step.time for step in journey.steps if step.ids] == expected
                assert len(render_trace(journey).encode()) < 3000
