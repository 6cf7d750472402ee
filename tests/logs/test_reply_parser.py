"""The Rust parser beside Python's json module."""

import json
import random

import pytest

from logsluice import LogsluiceError
from logsluice._core import parse_streams

ALPHABET = 'ab "\\/{}[],:\n\t\x00\x10\x7f\u2028é語😀'


def text(draw):
    return "".join(draw.choices(ALPHABET, k=draw.choice([0, 1, 5, 17, 70])))


def labels(draw):
    return {f"k{draw.randrange(6)}{text(draw)[:1]}": text(draw) for _ in range(draw.randrange(4))}


def shuffled(draw, members):
    return dict(draw.sample(list(members.items()), len(members)))


def random_body(draw):
    streams = []
    for _ in range(draw.randrange(4)):
        values = [
            [str(draw.randrange(5) + 10**18), text(draw), *[labels(draw)] * draw.randrange(2)]
            for _ in range(draw.randrange(6))
        ]
        streams.append(
            shuffled(draw, {"stream": labels(draw), "values": values, "new": [{}, -1e3]})
        )
    data = {"resultType": "streams", "result": streams, "stats": {"a": [None, True, text(draw)]}}
    document = shuffled(draw, {"status": "success", "data": shuffled(draw, data)})
    style = {"ensure_ascii": draw.random() < 0.5, "indent": draw.choice([None, 1])}
    return json.dumps(document, **style).encode()


def canonical(entries):
    return sorted(json.dumps(entry, sort_keys=True) for entry in entries)


def test_random_replies_read_as_json_reads_them():
    draw = random.Random(1)
    for _ in range(1500):
        body = random_body(draw)
        expected = [
            (int(ts), stream["stream"], line, extra[0] if extra else {})
            for stream in json.loads(body)["data"]["result"]
            for ts, line, *extra in stream["values"]
        ]
        entries = parse_streams(body)[0].entries()
        assert canonical(entries) == canonical(expected)
        assert [entry[0] for entry in entries] == sorted(entry[0] for entry in entries)


def test_a_reply_cut_anywhere_is_refused():
    draw = random.Random(2)
    for _ in range(20):
        body = random_body(draw)
        for length in range(len(body)):
            with pytest.raises(LogsluiceError, match="UPSTREAM_INVALID_RESPONSE"):
                parse_streams(body[:length])


def streams_body(line):
    head = b'{"status":"success","data":{"resultType":"streams","result":[{"stream":{},"values":'
    return head + b'[["1","' + line + b'"]]}]}}'


@pytest.mark.parametrize("line", [b"a\xffb", rb"a\ud800b"])
def test_what_is_not_unicode_is_replaced(line):
    assert parse_streams(streams_body(line))[0].entries()[0][2] == "a\ufffdb"


def test_deep_nesting_is_refused():
    with pytest.raises(LogsluiceError):
        parse_streams(b'{"stats":' + b"[" * 1_000_000)
