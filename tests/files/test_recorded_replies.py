"""The corpus, read as the export that it is, beside what real Loki servers answered about it."""

import json
from collections import Counter

import pytest

from tests.engine.recordings import DATA, corpus, replies
from tests.files.reading import ALL_TIME, Logs, write
from tests.stand import VERSIONS
from tests.stand.params import read_step, read_time

# Replies that show a habit or a fault of Loki, which files do not have.
UNLIKE_FILES = {
    "merges equal lines": {"2.6.1": [12, 13, 86, 87, 103], "3.4.6": [12, 13, 86, 87, 103]},
    "takes a window of no length for an instant": {"2.6.1": [122], "3.4.6": [122]},
    "leaves gaps in a page that crosses a split": {"2.6.1": [24, 183], "3.4.6": [24, 181, 183]},
    "rounds the start to a multiple of the step": {"2.6.1": [147], "3.4.6": [147]},
    "runs a log query as an instant query": {"2.6.1": [160]},
    "drops an empty line": {"2.6.1": [105]},
    "keeps empty logfmt values": {"2.6.1": [78]},
    "misses a line at the evaluation time": {"2.6.1": [139, 141, 142, 145]},
    "loses the last line of a chunk": {"3.4.6": [110, 117, 186]},
    "filters the coloured line after decolorize": {"3.4.6": [74, 75]},
    "takes a.* for a substring": {"3.4.6": [88, 89]},
    "groups by the level that it detects": {"3.4.6": [157]},
    "reports the volume of its index": {"3.4.6": [175]},
}
ADDED_BY_LOKI = {"service_name", "service_name_extracted", "detected_level", "__error_details__"}


def recorded(*result_types):
    cases = []
    for version in VERSIONS:
        unlike = {number for each in UNLIKE_FILES.values() for number in each.get(version, [])}
        for number, reply in enumerate(replies(version)):
            if number in unlike or reply["status"] != 200:
                continue
            data = json.loads(reply["body"]).get("data")
            is_ours = reply["headers"].get("X-Scope-OrgID") == "shop"
            if is_ours and isinstance(data, dict) and data.get("resultType") in result_types:
                case = (version, reply["params"], data["result"])
                cases.append(pytest.param(*case, id=f"{version}-{number}"))
    return cases


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """Loki 2.6.1 has no metadata, and got the corpus without it."""
    lines = [json.dumps(record | {"metadata": {}}) for record in corpus()]
    plain = write(tmp_path_factory.mktemp("corpus") / "shop.jsonl", "\n".join(lines))
    return {"2.6.1": Logs(plain), "3.4.6": Logs(DATA / "corpus.jsonl.gz")}


def window_of(params):
    return read_time(params, "start", None), read_time(params, "end", None)


def own(*label_sets):
    pairs = (pair for labels in label_sets for pair in labels.items())
    return frozenset(pair for pair in pairs if pair[0] not in ADDED_BY_LOKI)


def test_the_corpus_comes_back_exactly(exports):
    found = exports["3.4.6"].entries('{namespace=~".+"}', ALL_TIME)
    written = [(int(r["ts"]), r["labels"], r["line"], r.get("metadata", {})) for r in corpus()]
    assert found == sorted(written, key=lambda entry: entry[0])


@pytest.mark.parametrize(("version", "params", "streams"), recorded("streams"))
def test_lines(exports, version, params, streams):
    theirs = Counter(
        (int(ts), own(stream["stream"], *(apart[0].values() if apart else [])), line)
        for stream in streams
        for ts, line, *apart in stream["values"]
    )
    logs, query, window = exports[version], params["query"], window_of(params)
    newest = params["direction"] == "backward"
    page = logs.ask("page", query, window, limit=int(params["limit"]), newest=newest).entries()
    assert [entry[0] for entry in page] == sorted(entry[0] for entry in theirs.elements())
    # Where the limit falls among lines on one timestamp, any of them are right.
    found = logs.entries(query, window)
    assert theirs <= Counter((ts, own(labels, more), line) for ts, labels, line, more in found)


@pytest.mark.parametrize(("version", "params", "series"), recorded("matrix", "vector"))
def test_metrics(exports, version, params, series):
    instant = read_time(params, "time", None)
    window = (instant, instant) if instant else window_of(params)
    found = exports[version].ask("metrics", params["query"], window, read_step(params, 0))
    ours = {
        (own(labels), round(ts / 1e9)): value for labels, points in found for ts, value in points
    }
    theirs = {
        (own(each["metric"]), round(seconds)): float(value)
        for each in series
        for seconds, value in each.get("values") or [each["value"]]
    }
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("number", [162, 165, 166, 167, 168, 170, 171, 172])
def test_labels_and_streams(exports, number):
    logs, reply = exports["2.6.1"], replies("2.6.1")[number]
    params, theirs = reply["params"], json.loads(reply["body"]).get("data", [])
    match reply["path"].split("/")[4:]:
        case ["labels"]:
            assert logs.ask("label_names", window_of(params)) == theirs
        case ["label", name, "values"]:
            assert logs.ask("label_values", name, window_of(params)) == theirs
        case _:
            ours = logs.ask("series", params["match[]"], window_of(params))
            assert sorted(map(sorted, map(dict.items, ours))) == sorted(
                map(sorted, map(dict.items, theirs))
            )
