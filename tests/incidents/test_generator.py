"""The generator's truth is in its lines, and the scorer tells right findings from wrong ones."""

import re
from collections import Counter

import pytest

from tests.incidents import generate, score, totals
from tests.incidents.incident import ENOUGH, iso


def lines_of(incident, service, start, end):
    return [
        line
        for ns, owner, _, line in incident.entries
        if owner.name == service and start <= ns / 1e9 < end
    ]


def right_finding(cause):
    return {
        "kind": cause.kinds[0],
        "service": cause.service,
        "since": iso(cause.since),
        "who": {"values": cause.who},
        "before": [{"text": f"a {cause.herald.marker} b"}] if cause.herald else [],
    }


@pytest.fixture(scope="module")
def combination():
    incidents = (generate(seed, "errors-combination") for seed in range(20))
    return next(incident for incident in incidents if incident.causes[0].herald)


def test_a_seed_gives_the_same_lines_again():
    assert list(generate(3).records()) == list(generate(3).records())


def test_only_requests_of_the_combination_fail(combination):
    [cause] = combination.causes
    lines = lines_of(combination, cause.service, combination.start, combination.end)
    failures = "\n".join(line for line in lines if "ould not process" in line)
    failed = [request for request in combination.requests if request.id in failures]
    assert len(failed) >= ENOUGH
    assert all(cause.who.items() <= request.traits.items() for request in failed)
    assert not any(f"{name}=" in failures or f'"{name}"' in failures for name in cause.who)


def test_one_partition_goes_quiet_and_the_others_do_not():
    incident = generate(1, "partition-stops")
    [cause] = incident.causes
    lines = lines_of(incident, cause.service, cause.since, cause.until or incident.end)
    seen = Counter(re.findall(r'partition(?:=|":)(\d+)', "\n".join(lines)))
    assert cause.who["partition"] not in seen
    assert len(seen) == incident.system.partitions - 1


def test_the_product_reads_as_many_lines_as_were_written(product, combination):
    path = combination.write_export(product.home / "incident.jsonl")
    done = product.run("export", path, combination.query, "--format", "jsonl", "--output", "-")
    assert len(done.stdout.splitlines()) == len(combination.entries)


@pytest.mark.parametrize(
    ("change", "misses"),
    [
        ({}, []),
        ({"service": "other"}, ["not found", "surplus"]),
        ({"kind": "slowed"}, ["not found", "surplus"]),
        ({"since": "2020-01-01T00:00:00Z"}, ["since"]),
        ({"who": None}, ["who"]),
        ({"before": []}, ["rare line"]),
    ],
)
def test_the_scorer_names_what_is_wrong(combination, change, misses):
    finding = right_finding(combination.causes[0]) | change
    assert score(combination, [finding]).misses() == misses


def test_the_scorer_refuses_a_decoy_in_who(combination):
    [cause] = combination.causes
    finding = right_finding(cause) | {"who": {"values": cause.who | {"cohort": "A"}}}
    assert score(combination, [finding]).misses() == ["who"]


def test_the_scorer_counts_rank_and_false_alarms(combination):
    right = right_finding(combination.causes[0])
    second = score(combination, [right | {"service": "other"}, right])
    assert second.misses() == ["not first", "surplus"]
    calm = generate(0, "calm")
    figures = totals([second, score(calm, []), score(calm, [right])])
    assert figures["every cause is in the findings"] == (1, 1)
    assert figures["a cause is first"] == (0, 1)
    assert figures["a calm window gives none"] == (1, 2)
