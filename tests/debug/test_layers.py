"""One execution counts once, however many instrumentations report it."""

import random

import pytest

from logsluice._debug.otlp.records import SqlRecord
from logsluice._debug.otlp.service import Sender, Service, ServiceKey
from tests.debug import otlp
from tests.debug.otlp import JSON, PROTOBUF, Trace
from tests.debug.session import column, items

SQL = "select * from items where id = ?"


def orm(trace, number, start, end, text=SQL, parent=1, **fields):
    return trace.sql(number, parent, start, end, text, scope="orm", **fields)


def driver(trace, number, start, end, text=SQL, parent=1, **fields):
    return trace.sql(number, parent, start, end, text, scope="driver", **fields)


A, B = Trace(), Trace()
# The spans, and the time of each execution that they stand for.
CASES = {
    "siblings": ([driver(A, 3, 2, 3), orm(A, 2, 1, 4)], [1]),
    "the same times": ([driver(A, 3, 1, 3), orm(A, 2, 1, 3)], [2]),
    "parent and child with other texts and a coarse clock": (
        [driver(A, 3, 2, 4.5, "select 1", parent=2), orm(A, 2, 1, 4, "Item.find")],
        [2.5],
    ),
    "other placeholders and a comment": (
        [driver(A, 3, 2, 3, "SELECT * FROM items WHERE id=$1 /*c*/"), orm(A, 2, 1, 4)],
        [1],
    ),
    "outside any request": ([driver(A, 3, 2, 3, parent=0), orm(B, 2, 1, 4, parent=0)], [1]),
    "three layers": (
        [driver(A, 4, 3, 4), A.sql(3, 1, 2, 5, SQL, scope="pool"), orm(A, 2, 1, 6)],
        [1],
    ),
    "one ORM call that runs two": (
        [driver(A, 3, 2, 3, parent=2), driver(A, 4, 4, 5, parent=2), orm(A, 2, 1, 6)],
        [1, 1],
    ),
    "true repeats": (
        [driver(A, 3, 2, 3), orm(A, 2, 1, 4), driver(A, 5, 5, 7), orm(A, 4, 4, 8)],
        [1, 2],
    ),
    "one layer, at the same time": ([driver(A, 3, 2, 3), driver(A, 2, 1, 4)], [1, 3]),
    "one after the other": ([driver(A, 3, 1, 2), orm(A, 2, 2, 4)], [1, 2]),
    "another statement meanwhile": ([driver(A, 3, 2, 3, "select 2"), orm(A, 2, 1, 4)], [1, 3]),
    "another request meanwhile": ([driver(B, 3, 2, 3), orm(A, 2, 1, 4)], [1, 3]),
    "a cache below the ORM": (
        [driver(A, 3, 2, 3, "GET k", parent=2, system="redis"), orm(A, 2, 1, 4)],
        [1, 3],
    ),
}


@pytest.mark.parametrize("case", CASES)
async def test_each_execution_is_kept_once_in_any_batches(server, case):
    spans, times = CASES[case]
    deliveries = {
        "together": [spans],
        "apart": [[span] for span in spans],
        "reversed": [[span] for span in reversed(spans)],
    }
    for (order, batches), media_type in zip(
        deliveries.items(), (PROTOBUF, JSON, PROTOBUF), strict=True
    ):
        name = f"{case} {order}"
        for batch in batches:
            otlp.send(server.port, otlp.spans(name, batch), media_type)
        assert column(await server.on(name).sql(), "consumeTimeMillis") == times, order
        [file] = (await server.history(applicationName=name))["data"]["items"]
        content = (await server.history(historyId=file["historyId"]))["data"]["content"]
        assert content.count("ms\n") == len(times), order


async def test_the_error_of_either_layer_is_kept_and_nothing_is_a_repeat(app):
    trace = Trace()
    app.send_spans(driver(trace, 3, 2, 3, parent=2))
    app.send_spans(orm(trace, 2, 1, 4, status={"code": 2, "message": "locked"}))
    app.send_spans(trace.request(1, 0, 0, 5, "/a"))
    assert column(await app.sql(), "error") == ["locked"]
    assert (await app.aggregate())["data"]["repeatedStatements"] == []
    assert items(await app.requests(), "sqlCount") == [1]


@pytest.mark.parametrize("seed", range(20))
def test_concurrent_executions_of_one_statement_all_count(seed):
    chance, reports = random.Random(seed), []
    for number in range(60):
        start = chance.randrange(10**6, 10**8)
        end = start + chance.randrange(10**4, 10**7)
        for scope, margin in (("driver", 0), ("orm", chance.randrange(1, 10**5))):
            place = (start - margin, end + margin, "trace", "request", 1, f"{scope}{number}")
            reports.append(SqlRecord(*place, SQL, "postgresql", None, (scope,)))
    # Exporters send spans in the order in which they end.
    reports.sort(key=lambda record: record.end)
    service = Service(ServiceKey("shop", "1"), {}, Sender("127.0.0.1", 1, 2), 500)
    kept = []
    while reports:
        size = chance.randint(1, 30)
        kept += service.add_spans(reports[:size])
        del reports[:size]
    assert len(kept) == 60
