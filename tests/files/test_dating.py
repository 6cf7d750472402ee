"""Times that a line leaves open, and that its file's order or modification time settles."""

import gzip
import json
import random
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from logsluice._errors import LogsluiceError
from tests.files.reading import EVERY_FILE, Logs, at, write

BERLIN = "Europe/Berlin"
SETBACK = at("2026-10-25 01:00:00") // 10**9
FULL = "%Y-%m-%d %H:%M:%S"


def text(seconds, zone=BERLIN, pattern=FULL, width=0):
    written = (datetime.fromtimestamp(each, ZoneInfo(zone)).strftime(pattern) for each in seconds)
    return "".join(f"{it} INFO shop: sale {n:0{width}}\n" for n, it in enumerate(written))


def utc(second):
    return datetime.fromtimestamp(second, UTC).strftime(FULL)


def seconds_of(logs, query=EVERY_FILE):
    """In the order of the file."""
    found = sorted(logs.timed_lines(query), key=lambda it: int(it[1].rpartition(" ")[2]))
    return [ts // 10**9 for ts, _ in found]


@pytest.mark.parametrize(
    "minutes",
    [
        [-20, -1, 5, 61],
        [-20, 5],
        [-0.1, 0.1, -0.05, 0.2, 30],
        range(-120, 120),
        range(-120, -20),
        range(20, 120),
        range(120, -120, -1),
        [-70, -30, 25, 70, 371 * 1440 - 30, 371 * 1440 + 10],
    ],
    ids=str,
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_order_settles_the_hour_that_is_repeated(logs_of, minutes, pack):
    seconds = [SETBACK + round(each * 60) for each in minutes]
    logs = logs_of(pack(text(seconds).encode()), "2027-12-01 00:00:00", timezone=BERLIN)
    assert seconds_of(logs) == seconds


@pytest.mark.parametrize("second", [SETBACK - 1800, SETBACK + 1800])
def test_the_modification_time_settles_a_line_alone(logs_of, second):
    assert seconds_of(logs_of(text([second]), utc(second), timezone=BERLIN)) == [second]


@pytest.mark.parametrize(
    ("zone", "setback", "pattern"),
    [
        (BERLIN, SETBACK, FULL),
        (BERLIN, SETBACK, "%H:%M:%S"),
        ("America/Los_Angeles", at("2026-11-01 09:00:00") // 10**9, "%b %d %H:%M:%S"),
        ("Australia/Lord_Howe", at("2026-04-04 15:00:00") // 10**9, FULL),
    ],
)
def test_many_blocks_and_a_filter_give_the_same_times(logs_of, zone, setback, pattern):
    draw = random.Random(zone)
    seconds = sorted(setback + draw.randrange(-9000, 9000) for _ in range(3000))
    content = text(seconds, zone, pattern, 300).encode().replace(b"shop", b"sh\xffp", 500)
    logs = logs_of(content, utc(seconds[-1]), timezone=zone)
    assert seconds_of(logs, EVERY_FILE + ' |= "02999"') == seconds[-1:]
    assert seconds_of(logs) == seconds


def test_a_large_file_is_searched_for_the_change_by_halving(logs_of):
    seconds = range(SETBACK - 100_000, SETBACK + 80_000, 20)
    logs = logs_of(text(seconds, width=7600), timezone=BERLIN)
    assert logs.count(window=(SETBACK * 10**9, (SETBACK + 3600) * 10**9)) == 180


@pytest.mark.parametrize("pattern", [FULL, "%H:%M:%S"])
def test_a_large_file_that_grows_is_dated_anew(tmp_path, pattern):
    seconds = range(SETBACK - 100_000, SETBACK + 5000, 40)
    logs = Logs(tmp_path / "app.log", timezone=BERLIN)
    for count in (1000, 2490, 2510, len(seconds)):
        content = text(seconds[:count], pattern=pattern, width=2200)
        write(tmp_path / "app.log", content, utc(seconds[count - 1]))
        assert logs.times() == [each * 10**9 for each in seconds[:count]]


@pytest.mark.parametrize("hours", [[0, 20, 40, 60], [9, 17, 33, 41], [23.99, 24.01, 23.995, 25]])
def test_order_dates_a_log_that_has_only_clocks(logs_of, hours):
    seconds = [at("2026-12-01 00:00:00") // 10**9 + round(each * 3600) for each in hours]
    logs = logs_of(text(seconds, "UTC", "%H:%M:%S.000"), utc(seconds[-1] + 60))
    assert seconds_of(logs) == seconds


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("zone", ["UTC", BERLIN])
@pytest.mark.parametrize(("every", "step"), [(2, 1), (3, 1), (3, 7), (2, 3000), (3, 20_000)])
def test_lines_with_a_date_settle_the_clocks_among_them(logs_of, pack, zone, every, step):
    """The file was copied months later, so its modification time tells nothing."""
    seconds = [at("2026-03-04 22:58:00") // 10**9 + n * step for n in range(60)]
    dated, undated = (
        text(seconds, zone, pattern).splitlines(keepends=True) for pattern in (FULL, "%H:%M:%S.000")
    )
    lines = [(dated if (n + 1) % every else undated)[n] for n in range(60)]
    logs = logs_of(pack("".join(lines).encode()), "2026-12-01 12:34:56", timezone=zone)
    assert seconds_of(logs) == seconds


@pytest.mark.parametrize(
    ("dates", "modified", "first"),
    [
        (["051226"], "2026-12-05 11:00:00", "2026-12-05"),
        (["051226", "061226"], "2027-06-01 00:00:00", "2026-12-05"),
        (["081109", "081110"], "2026-12-31 00:00:00", "2008-11-09"),
        (["261201"], "2027-06-01 00:00:00", "2026-12-01"),
    ],
)
def test_six_digits_are_the_date_that_the_file_shows(logs_of, dates, modified, first):
    logs = logs_of("".join(f"{date} 10:00:00 INFO up\n" for date in dates), modified)
    assert logs.times()[0] == at(f"{first} 10:00:00")


def test_six_digits_that_nothing_settles_ask_for_the_format(logs_of):
    with pytest.raises(LogsluiceError, match=r"the date 051226, .* Set timeFormat"):
        logs_of("051226 10:00:00 INFO up\n").times()
    logs = logs_of("051226 10:00:00 INFO up\n", timeFormat="ddMMyy HH:mm:ss")
    assert logs.times() == [at("2026-12-05 10:00:00")]


@pytest.mark.parametrize("machine", ["America/Los_Angeles", BERLIN])
def test_a_fresh_line_is_found_in_the_machines_zone_and_in_utc(product, machine):
    product.env["TZ"], now = machine, int(time.time())
    for name, zone in (("host", machine), ("container", "UTC")):
        (product.home / f"{name}.log").write_text(text([now - 90_000, now - 1], zone))
        (product.home / f"{name}.syslog").write_text(text([now - 1], zone, "%b %d %H:%M:%S"))
        (product.home / f"{name}.log.gz").write_bytes(gzip.compress(text([now - 1], zone).encode()))
    product.configure({"connections": {"app": {"files": [str(product.home / "*log*")]}}})
    found = json.loads(product.run("query", "app", "--json").stdout)
    assert [int(each["ts"]) for each in found["entries"]] == [(now - 1) * 10**9] * 6
    assumed = [each for each in found["caveats"] if each["kind"] == "assumed_zone"]
    assert [("host" in it["file"], it["facts"]["detail"]) for it in assumed] == [
        (True, machine)
    ] * 3


def test_where_nothing_tells_the_machines_zone_is_taken_and_named(product):
    product.env["TZ"] = "Asia/Tokyo"
    write(product.home / "app.log", "2026-12-01 19:00:00 INFO up\n")
    reply = product.run("query", "app.log").stdout
    assert ("10:00:00.000" in reply, "(Asia/Tokyo)" in reply) == (True, True)
    reply = product.run("query", "app.log", "--timezone", "UTC").stdout
    assert ("19:00:00.000" in reply, "Tokyo" in reply) == (True, False)


@pytest.mark.parametrize("zone", [BERLIN, "UTC"])
def test_a_followed_line_is_fresh_in_either_zone(product, zone):
    product.env["TZ"], now = BERLIN, int(time.time())
    done = product.run("tail", "-", "--json", input=text([now], zone))
    assert int(json.loads(done.stdout)["ts"]) == now * 10**9
