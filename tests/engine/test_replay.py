"""Every recorded request goes to the stand, which must answer as the real server did."""

import json

import httpx
import pytest

from tests.engine.recordings import corpus, replies
from tests.stand import VERSIONS, Faults, Stand

UNUSED = "logsluice never calls this endpoint, and the stand does not serve it"
EXCLUDED = {
    ("2.6.1", 12): "returns the empty line that this server leaves out of replies 13 and 105",
    ("2.6.1", 174): UNUSED,  # index/stats
    ("3.4.6", 174): UNUSED,  # index/stats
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


def essence(body, any_streams):
    """A reply without statistics, the order of streams and ties, rounding, and error details."""
    document = json.loads(body)
    data = document.get("data")
    if isinstance(data, dict):
        del data["stats"]
        for item in data["result"]:
            labels = item.get("stream", {})
            if "__error_details__" in labels:
                labels["__error_details__"] = "..."
            if any_streams:
                labels["pod"] = "..."
            if "stream" in item:
                item["times"] = [value[0] for value in item["values"]]
                item["values"].sort(key=lambda value: value[:2])
            else:
                for point in item.get("values") or [item["value"]]:
                    point[1] = f"{float(point[1]):.14g}" if "." in point[1] else point[1]
        data["result"].sort(key=lambda item: sorted(item.get("stream", item.get("metric")).items()))
    elif data and isinstance(data[0], dict):
        data.sort(key=lambda labels: sorted(labels.items()))
    return document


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
