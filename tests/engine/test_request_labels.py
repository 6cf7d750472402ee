"""A request's status, route and duration as labels, whatever its line calls them."""

import pytest

from logsluice._core import EngineCall, Formats
from tests.engine.queries import ALWAYS, engine_of

# Each is given a status, and a duration in the unit that stands beside it.
LINES = [
    ('192.0.2.1 - - [01/Dec/2026:10:00:00 +0000] "GET /o/17?a=1 HTTP/1.1" %d 9 "-" "-" %.3f', 1),
    ('{"request":"GET /o/17 HTTP/1.1","status":"%d","request_time":"%.3f"}', 1),
    ('{"req":{"method":"GET","url":"/o/17"},"res":{"statusCode":%d},"responseTime":%d}', 1e3),
    ('{"RequestMethod":"GET","RequestPath":"/o/17","DownstreamStatus":%d,"Duration":%d}', 1e9),
    ('{"level":"info","msg":"GET /o/17 %d %dms"}', 1e3),
    ("level=info msg=served verb=GET uri=/o/17 code=%d elapsed_us=%d", 1e6),
    ("api-1  | 2026-12-01 10:00:00 INFO request method=GET path=/o/17 status=%d took=%.1fs", 1),
]


@pytest.mark.parametrize(("line", "per_second"), LINES)
def test_a_slow_failure_is_found_by_the_same_query(line, per_second):
    requests = [(200, 2.5), (503, 0.5), (503, 2.5)]
    lines = [line % (status, seconds * per_second) for status, seconds in requests]
    engine = engine_of(lines).reading(Formats(["app"]))
    query = '{app="a"} | status >= 500 | duration > 1s'
    (counts,) = engine.count(EngineCall(), query, ALWAYS, ["method", "route"], None)
    assert counts == {("GET", "/o/:id"): 1}
