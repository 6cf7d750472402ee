"""Every recorded request goes to the stand, which must answer as the real server did."""

import json

import httpx
import pytest

from logsluice._core import parse_streams
from tests.engine.recordings import corpus, essence, replies
from tests.stand import VERSIONS, Faults, Stand

IS_LOGS = '"resultType":"streams"'
UNUSED = "logsluice never calls this endpoint, and the stand does not serve it"
EXCLUDED = {
    ("2.6.1", 12): "returns the empty line that this server leaves out of replies 13 and 105",
    ("3.4.6", 174): "the index's figures are rough, and the stand's are rough in another way",
    ("3.4.6", 175): UNUSED,  # index/volume
    ("3.4.6", 177): UNUSED,  # detected_labels
    ("3.4.6", 178): UNUSED,  # detected_fields
}
# Ten of thirty streams on one timestamp: which ten is up to a hash inside Loki.
ANY_STREAMS = {113, 114, 120, 121}
# These errors are the engine's, in its own words. The others must match to the letter.
FRAGMENTS = [
    "at least one regexp or equality",
    "parse error",
    "pipeline error: 'LabelFilterErr'",
    "only label matchers",
]


@pytest.fixture(scope="module")
def clients():
    def stand(version):
        return Stand(corpus(), version=version, tenant="shop", faults=Faults.real(version))

    with stand("2.6.1") as old, stand("3.4.6") as new, httpx.Client(trust_env=False) as client:
        yield client, {"2.6.1": old.url, "3.4.6": new.url}


@pytest.mark.parametrize(
    ("version", "number"),
    [
        (version, number)
        for version in VERSIONS
        for number in range(len(replies(version)))
        if (version, number) not in EXCLUDED
    ],
)
def test_the_stand_answers_as_loki_did(clients, version, number):
    client, urls = clients
    recorded = replies(version)[number]
    sent = {"data" if recorded["method"] == "POST" else "params": recorded["params"]}
    url = urls[version] + recorded["path"]

    response = client.request(recorded["method"], url, headers=recorded["headers"], **sent)

    assert response.status_code == recorded["status"], response.text
    if recorded["status"] == 200:
        loose = number in ANY_STREAMS
        assert essence(response.text, loose) == essence(recorded["body"], loose)
    elif fragment := next((part for part in FRAGMENTS if part in recorded["body"]), None):
        assert fragment in response.text
    elif recorded["body"]:
        assert response.text.strip() == recorded["body"].strip()


def test_every_excluded_recording_still_differs(clients):
    client, urls = clients
    for version, number in EXCLUDED:
        recorded = replies(version)[number]
        response = client.get(
            urls[version] + recorded["path"], params=recorded["params"], headers=recorded["headers"]
        )
        assert response.status_code == 404 or (essence(response.text) != essence(recorded["body"]))


@pytest.mark.parametrize("version", VERSIONS)
def test_the_parser_reads_every_recorded_log_body_as_it_is(version):
    bodies = [reply["body"] for reply in replies(version) if IS_LOGS in reply["body"]]
    assert len(bodies) > 60
    for body in bodies:
        expected = []
        for stream in json.loads(body)["data"]["result"]:
            for ts, line, *more in stream["values"]:
                kinds = dict(*more)
                labels = stream["stream"] | kinds.get("parsed", {})
                expected.append((int(ts), labels, line, kinds.get("structuredMetadata", {})))

        batch, warnings = parse_streams(body.encode())

        assert batch.entries() == sorted(expected, key=by_time_and_content)
        assert warnings == []


def by_time_and_content(entry):
    ts, labels, line, metadata = entry
    return ts, sorted(labels.items()), line, sorted(metadata.items())
