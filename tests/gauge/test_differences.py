"""Which fields differ between two results, and which patterns ignore them."""

import json
import random

import pytest

from logsluice._errors import LogsluiceError
from logsluice._gauge.masking import Secrets
from logsluice._gauge.replay.fields import IgnoredFields
from logsluice._gauge.replay.judge import Judge
from logsluice._gauge.store.rows import Call


def call(value, **rest):
    result = {"content": [value if isinstance(value, str) else json.dumps(value)], **rest}
    return Call(1, "find", {}, False, result, False, 1.0, "")


def judge(*patterns):
    return Judge(Secrets(), IgnoredFields(patterns), ignore_results=False)


def fields(old, new, *patterns):
    entry = judge(*patterns).entry(call(old), call(new))
    return [each["field"] for each in entry.get("differences", [])]


def order(n):
    return {"id": n, "lines": [{"id": n, "at": n}], "meta": {"at": n, "http.time": n}}


ALL = ["id", "lines[0].id", "lines[0].at", "meta.at", "meta.http.time"]


@pytest.mark.parametrize(
    ("pattern", "ignored"),
    [
        ("id", ["id", "lines[0].id"]),
        (" id ", ["id", "lines[0].id"]),
        ("$.id", ["id"]),
        ("d", []),
        ("lines.id", ["lines[0].id"]),
        ("lines[].id", ["lines[0].id"]),
        ("$.lines[*].id", ["lines[0].id"]),
        ("lines[0].id", ["lines[0].id"]),
        ("lines[1].id", []),
        ("meta", ["meta.at", "meta.http.time"]),
        ("http.time", ["meta.http.time"]),
        ("*.at", ["lines[0].at", "meta.at"]),
        ("*time", ["meta.http.time"]),
        ("find:at", ["lines[0].at", "meta.at"]),
        ("other:at", []),
        ("content", []),
        ("find:@content[0]", ALL),
    ],
)
def test_what_a_pattern_ignores(pattern, ignored):
    assert fields(order(1), order(2), pattern) == [field for field in ALL if field not in ignored]


@pytest.mark.parametrize(
    "written",
    [
        lambda value: json.dumps(value, indent=2),
        lambda value: f"Found:\n```json\n{json.dumps(value)}\n```",
        lambda value: f'{{"first": 1}}\n{json.dumps(value)}\n',
        lambda value: json.dumps({"body": json.dumps(value)}),
        lambda value: json.dumps([value]),
    ],
)
def test_json_is_found_wherever_it_is_written(written):
    old, new = (written({"at": n, "total": total}) for n, total in ((1, 5), (2, 6)))
    [field] = fields(old, new, "at")
    assert field.endswith("total")


@pytest.mark.parametrize(
    ("old", "new", "pattern", "differing"),
    [
        ('Sent {"at": 1}', 'Lost {"at": 2}', "at", ["@content[0]"]),
        ({"at": 1}, {}, "at", ["at"]),
        ({"at": 1}, {}, "at?", []),
        ({}, {"at": 1}, "at", []),
        ({"meta": {"a": 1}}, {"meta": {"b": 1}}, "meta", []),
        ({"rows": [{"at": 1}]}, {"rows": []}, "at", ["rows"]),
        ({"ok": True, "n": 1}, {"ok": 1, "n": 1.0}, "at", ["ok"]),
    ],
)
def test_ignoring_hides_no_more_than_a_value(old, new, pattern, differing):
    assert fields(old, new, pattern) == differing


def test_text_and_structured_content_give_one_difference():
    old, new = (call({"at": n}, structured_content={"at": n}) for n in (1, 2))
    assert judge().entry(old, new)["differences"] == [
        {"field": "at", "baseline": "1", "current": "2", "ignore_field": "at"}
    ]


def test_no_flag_is_suggested_that_another_covers():
    suggesting = judge()
    suggesting.entry(call(order(1)), call(order(2)))
    assert [*suggesting.flags] == ["id", "lines[].at", "meta.at", "meta.http.time"]


def test_an_ignored_id_is_followed_into_later_calls():
    following = judge("id")
    for old, new in ((17, 18), ("cart-0001", "cart-0002")):
        following.entry(call({"id": old}), call({"id": new}))
    arguments = {"id": 17, "limit": 17, "carts": ["cart-0001", "cart-0003"]}
    assert following.renewed(arguments) == {
        "id": 18,
        "limit": 17,
        "carts": ["cart-0002", "cart-0003"],
    }
    echoes = [
        following.entry(call({"cart": "cart-0001"}), call({"cart": f"cart-000{n}"})) for n in (2, 3)
    ]
    assert [entry["status"] for entry in echoes] == ["same", "changed"]


@pytest.mark.parametrize("pattern", ["", " ", "$", "[]"])
def test_a_pattern_must_name_something(pattern):
    with pytest.raises(LogsluiceError, match="Name a field"):
        IgnoredFields([pattern])


KEYS = ["id", "a.b", "", "$", "*", "x?", "t[]", "n[1]", "@type", "dc:title", "find:x", "日", " s "]


def junk(rng, depth):
    match rng.randrange(4) if depth else 0:
        case 0:
            return rng.choice([None, True, 1, 2, "a", "b"])
        case 1:
            return [junk(rng, depth - 1) for _ in range(rng.randrange(3))]
        case 2:
            return json.dumps({"id": junk(rng, depth - 1)})
    return {key: junk(rng, depth - 1) for key in rng.sample(KEYS, 8)}


def test_the_suggested_flags_always_make_a_replay_pass():
    rng = random.Random(17)
    for _ in range(150):
        old, new = (call(junk(rng, 2), structured_content=junk(rng, 2)) for _ in "ab")
        first = judge()
        assert first.entry(old, old) == {"status": "same"}
        first.entry(old, new)
        assert judge(*first.flags).entry(old, new) == {"status": "same"}, first.flags
