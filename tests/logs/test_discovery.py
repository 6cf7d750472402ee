from tests.support.lab import rows
from tests.support.records import record, steady, window


def test_names_values_and_streams(loki):
    loki.push([record(5, "x", pod="b"), record(6, "y", pod="a", zone="north")])
    assert {"app", "pod", "zone"} <= set(rows(loki.call("discoverLogs", **window())))
    assert "north" in rows(loki.call("discoverLogs", **window(), label="zone"))
    streams = loki.call("discoverLogs", **window(), match=loki.selector)
    assert ['pod="a"' in row for row in rows(streams)] == [True, False]
    assert "no measure of log volume" in streams
    values = loki.call("discoverLogs", **window(), match=loki.selector, label="pod")
    assert rows(values) == ['"a"', '"b"']
    assert "2 values of pod in 2 label sets" in values


def test_the_cap_gives_the_true_total(newest_loki):
    newest_loki.push(steady(60, streams=60))
    reply = newest_loki.call("discoverLogs", **window(), match=newest_loki.selector)
    assert len(rows(reply)) == 50
    assert "60 label sets" in reply
    assert "10 hidden" in reply


def test_awkward_values_are_escaped(newest_loki):
    newest_loki.push([record(5, "x", pod='a"b\\c\n# d\u202e')])
    reply = newest_loki.call("discoverLogs", **window(), match=newest_loki.selector, label="pod")
    assert rows(reply) == [r'"a\"b\\c\n# d\u202e"']
