import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from logsluice._errors import LogsluiceError
from tests.files.reading import MODIFIED, Logs, at

# Each line means 2026-12-01 10:20:30 UTC, and the fraction that it is listed under.
SPELLINGS = {
    "": [
        "2026-12-01T10:20:30Z up",
        "2026-12-01 10:20:30 up",
        "2026-12-01  10:20:30 up",
        "2026-12-01\u00a010:20:30 up",
        "2026.12.01 10:20:30 up",
        "2026/12/01 10:20:30 [error] 12#12: *1 open() failed",
        "2026-12-01 12:20:30 +0200 up",
        "2026-12-01 05:20:30-05 [1] up",
        "2026-12-01 07:20:30 -03 app LOG:  up",
        "2026-12-01 21:20:30 +11 [1] LOG:  up",
        "2026-12-01 20:20:30 +10 LOG:  up",
        "2026-12-01 20:20:30 +10 app@shop LOG:  up",
        '2026-12-01 07:20:30 -03,"app","shop",12',
        '{"timestamp":"2026-12-01 20:20:30 +10"}',
        "2026-12-01 10:20:30 -11 items",
        "2026-12-01 02:20:30 \u22120800 up",
        "2026-12-01 11:20:30 Europe/Berlin up",
        "2026-12-01 11:20:30 (Europe/Berlin) up",
        "2026-12-01 10:20:30 [Europe/Atlantis] up",
        "2026-12-01 05:20:30 Canada/Eastern up",
        "[01-Dec-2026 07:20:30 America/Argentina/Buenos_Aires] PHP Warning: slow",
        '{"datetime":{"date":"2026-12-01 11:20:30.000000","timezone":"Europe\\/Berlin"}}',
        "2026-12-01 11:20:30 +0100 CET m=+0.01 up",
        "Tue Dec 01 2026 11:20:30 GMT+0100 (Central European Standard Time) up",
        "Tue Dec  1 13:20:30 +03 2026 up",
        "Tue Dec  1 11:20:30 2026 +0100 up",
        "Tue 2026-12-01 11:20:30 CET host app[1]: up",
        "01/Dec/26:10:20:30 +0000 up",
        "01-DEC-26 10.20.30 AM up",
        "Tuesday, 01-Dec-26 10:20:30 GMT up",
        "Dec 1, 26 10:20:30 up",
        "[I 261201 10:20:30 web:12] up",
        "December 1st 2026, 10:20:30 up",
        "Dec. 1, 2026 at 10:20:30 AM up",
        "=ERROR REPORT==== 1-Dec-2026::10:20:30 ===",
        "2026年12月1日 10:20:30 up",
        "Dez 01 10:20:30 host su: up",
        "déc. 01 10:20:30 host su: up",
        "дек 01 10:20:30 host su: up",
        "12月 01 10:20:30 host su: up",
        '{"TimeCreated":"\\/Date(1796120430000)\\/"}',
        '{"msg":"up","_meta":{"date":"2026-12-01T10:20:30Z"}}',
        '{"msg":"up","dt":"2026-12-01T10:20:30Z"}',
        "\x1b[32m2026-12-01 10:20:30\x1b[0m up",
        '{"id":"1","attributes":{"status":"error","timestamp":"2026-12-01T10:20:30Z"}}',
        '{"time":"2026-12-01 11:20:30 Europe\\/Berlin"}',
        "\x1b[2K2026-12-01 10:20:30 up",
        "12:2026-12-01 10:20:30 up",
        "app.log.1:2026-12-01 10:20:30 up",
        'Started GET "/" for ::1 at 2026-12-01 10:20:30 +0000',
        '1796120430000\t{"time":"2020-01-01T00:00:00Z"}',
        'datetime="2026-12-01 10:20:30" msg=up',
        "2026-12-01T11:20:30+01:00[Europe/Berlin] up",
        "2026-12-01 11:20:30 CET up",
        "2026-12-01 12:20:30 GMT+2 up",
        "2026-12-01 10:20:30 -1234 items",
        "2026-12-01 10:20:30 - 200 OK",
        "2026-12-01 10:20:30 Zookeeper is up",
        "2026-12-01 3:20:30 PM +05:00 up",
        "20261201T102030Z up",
        "2026 Dec  1 10:20:30 switch up",
        '"2026-12-01 10:20:30","up"',
        "[2026-12-01 10:20:30] production.ERROR: down",
        "[INFO] [2026-12-01 10:20:30] up",
        "ERROR:root:2026-12-01 10:20:30 down",
        "[GIN] 2026/12/01 - 10:20:30 | 200 | GET /",
        "\x1b[32mINFO\x1b[0m[2026-12-01T10:20:30Z] up",
        "web-1  | 2026-12-01 10:20:30 up",
        'web-1  | {"time":"2026-12-01T10:20:30Z","msg":"up"}',
        "[pod/web-1/app] 2026-12-01T10:20:30Z up",
        "host app[12]: 2026-12-01 10:20:30 up",
        "Dec  1 10:20:30 host su: up",
        "<34>Dec  1 10:20:30 host su: up",
        "Dec 1, 2026 10:20:30 AM org.example.Main start",
        "Tue Dec  1 10:20:30 UTC 2026 up",
        "Tue, 01 Dec 2026 10:20:30 GMT up",
        '192.0.2.1 - frank [01/Dec/2026:03:20:30 -0700] "GET / HTTP/1.1" 200 1',
        'example.com:80 2001:db8::1 - - [01/Dec/2026:10:20:30 +0000] "GET / HTTP/1.1" 200 1',
        "[01-Dec-2026 10:20:30 UTC] PHP Warning: slow",
        "1796120430 up",
        "[1796120430] SERVICE ALERT: up",
        "level=info ts=2026-12-01T10:20:30Z msg=up",
        'level=info msg="up since 2020-01-01 00:00:00" time="2026-12-01 10:20:30"',
        "at=info timestamp=1796120430",
        "date=2026-12-01 time=10:20:30 devname=wall",
        '{"msg":"up since 2020-01-01 00:00:00","time":"2026-12-01T10:20:30Z"}',
        '{"created":"2020-01-01T00:00:00Z","Timestamp":"2026-12-01T10:20:30Z"}',
        '{"job":{"time":"2020-01-01T00:00:00Z"},"time":12,"timestamp":"2026-12-01T10:20:30Z"}',
        '{"loss": {"mean": NaN}, "rate": -Infinity, "time": "2026-12-01T10:20:30Z"}',
        '{"time_local":"01\\/Dec\\/2026:10:20:30 +0000"}',
        '{"time":"2026-12-01T10:20:30Z","msg":"cut of',
    ],
    "123": [
        "2026-12-01 10:20:30,123 INFO up",
        "2026-12-01 10:20:30.123 UTC [12] LOG:  up",
        "2026-12-01T15:50:30.123+0530 up",
        "2026-12-01 12:20:30.123 +02:00 [INF] up",
        "2026-12-01T10:20:30.123Z\tINFO\tup",
        "20261201-10:20:30:123|Step|up",
        "INFO  [main] 2026-12-01 10:20:30,123 up",
        "<34>1 2026-12-01T10:20:30.123Z host su - ID47 - up",
        "01-Dec-2026 10:20:30.123 INFO [main] up",
        "1:M 01 Dec 2026 10:20:30.123 * Ready",
        "1796120430.123 up",
        "1796120430123 up",
        "type=SYSCALL msg=audit(1796120430.123:45): up",
        '{"ts":1796120430.123}',
        '{"ts":1.796120430123e+09}',
        '{"level":30,"time":1796120430123}',
        '{"@timestamp":"2026-12-01T10:20:30.123Z"}',
        '{"t":{"$date":"2026-12-01T10:20:30.123+00:00"}}',
        '{"text":"up","record":{"time":{"repr":"","timestamp":1796120430.123}}}',
    ],
    "123456": [
        "2026-12-01T11:20:30,123456+01:00 up",
        "I, [2026-12-01T10:20:30.123456 #12]  INFO -- : up",
        "[Tue Dec 01 10:20:30.123456 2026] [core:error] down",
        "I1201 10:20:30.123456      12 main.go:1] up",
        "E20261201 10:20:30.123456    12 main.cc:1] down",
        '{"__REALTIME_TIMESTAMP":"1796120430123456"}',
    ],
    "123456789": [
        "2026-12-01T12:20:30.123456789+02:00 up",
        "2026-12-01T10:20:30.123456789012Z up",
        '{"@t":"2026-12-01T10:20:30.123456789Z"}',
        '{"timeUnixNano":"1796120430123456789"}',
        '{"instant":{"epochSecond":1796120430,"nanoOfSecond":123456789}}',
    ],
}


@pytest.mark.parametrize(
    ("fraction", "line"), [(key, line) for key, lines in SPELLINGS.items() for line in lines]
)
def test_spelling(logs_of, fraction, line):
    wanted = at(f"2026-12-01 10:20:30.{fraction}")
    assert logs_of(f"{line}\n" * 3).timed_lines() == [(wanted, line)] * 3


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "America/St_Johns", "Australia/Sydney"])
@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m-%d %H:%M:%S", "%Y/%m/%d %I:%M:%S %p", "%d/%b/%Y:%H:%M:%S %z", "%a %b %d %H:%M:%S %Y"],
)
def test_random_times_agree_with_the_standard_library(logs_of, zone, pattern):
    rng = random.Random(zone + pattern)
    seconds = [rng.randrange(946_684_800, 2_100_000_000) for _ in range(2000)]
    moments = [datetime.fromtimestamp(each, ZoneInfo(zone)).replace(fold=0) for each in seconds]
    logs = logs_of("".join(f"{each.strftime(pattern)} up\n" for each in moments), timezone=zone)
    assert logs.times() == sorted(int(each.astimezone(UTC).timestamp()) * 10**9 for each in moments)


def test_a_time_that_opens_each_line_goes_before_one_in_a_payload(logs_of):
    logs = logs_of('1796119201000\tup\n1796119202000\t{"time":"2020-01-01T00:00:00Z"}\n')
    assert logs.times() == [at("2026-12-01 10:00:01"), at("2026-12-01 10:00:02")]


def test_a_written_offset_wins_over_the_zone(logs_of):
    logs = logs_of("2026-07-01 12:00:00 a\n2026-07-01T12:00:00Z b\n", timezone="Europe/Berlin")
    assert logs.times() == [at("2026-07-01 10:00:00"), at("2026-07-01 12:00:00")]


def test_a_missing_year_is_the_latest_that_is_not_after_the_modification(logs_of):
    text = "Feb 29 08:00:00 host a\nDec 31 23:59:59 host b\nJan  1 00:00:01 host c\n"
    logs = logs_of(text, modified="2027-01-01 00:00:01")
    wanted = ["2024-02-29 08:00:00", "2026-12-31 23:59:59", "2027-01-01 00:00:01"]
    assert logs.times() == list(map(at, wanted))
    assert logs.notes[0].startswith("Times have no year")


def test_a_log_from_east_of_its_zone_keeps_its_year_and_is_pointed_out(logs_of):
    text = "Jan  1 08:59:00 host a\n"
    logs = logs_of(text, modified="2026-12-31 23:59:01")
    assert (logs.times(), set(logs.kinds)) == (
        [at("2027-01-01 08:59")],
        {"no_year", "ahead_of_file"},
    )
    logs = logs_of(text, modified="2026-12-31 23:59:01", timezone="Asia/Tokyo")
    assert (logs.times(), logs.kinds) == ([at("2026-12-31 23:59")], ["no_year"])


def test_a_journal_in_another_language_keeps_its_entries_when_the_month_turns(logs_of):
    logs = logs_of("Nov 30 23:59:59 host a\nDez 01 00:00:01 host b\n")
    assert logs.times() == [at("2026-11-30 23:59:59"), at("2026-12-01 00:00:01")]


def test_an_ambiguous_zone_is_pointed_out_until_timezone_is_set(logs_of):
    logs = logs_of("2026-12-01 18:00:00 CST up\n")
    assert (logs.times(), logs.kinds) == ([at("2026-12-01 18:00")], ["unknown_zone"])
    logs = logs_of("2026-12-01 18:00:00 CST up\n", timezone="Asia/Shanghai")
    assert (logs.times(), logs.kinds) == ([at("2026-12-01 10:00")], [])


def test_a_clock_alone_is_in_the_day_before_the_modification(logs_of):
    logs = logs_of("23:59:00.000 [main] INFO a\n00:01:00.000 [main] INFO b\n")
    assert logs.times() == [at("2026-12-10 23:59:00"), at("2026-12-11 00:01:00")]
    assert logs.notes[0].startswith("Times have no date")


@pytest.mark.parametrize(
    "below",
    [
        "java.lang.IllegalStateException: 2020-01-01 00:00:00 is too early",
        "Caused by: lock held since 2020-01-01T00:00:00Z",
        "\t2020-01-01 00:00:00 row",
        "    2020-01-01 00:00:00 row",
        "certificate expired at 2020-01-01 00:00:00",
        '  "time": "2020-01-01T00:00:00Z",',
        "1500000000 bytes were lost",
        "2026-02-30 10:00:00 is no date",
    ],
)
def test_a_time_that_a_trace_only_mentions_starts_no_entry(logs_of, below):
    plain = ["2026-12-01 10:00:01 INFO fine"] * 9
    entry = f"2026-12-01 10:00:00 ERROR failed\n{below}"
    assert logs_of("\n".join([entry, *plain])).lines() == [entry, *plain]


def test_a_file_with_no_times_keeps_its_order_and_says_what_was_assumed(logs_of, tmp_path):
    logs = logs_of("zebra\n  indented\napple\n")
    assert logs.lines() == ["zebra", "  indented", "apple"]
    assert {ts // 10**6 for ts in logs.times()} == {at(MODIFIED) // 10**6}
    [note] = logs.notes
    assert "modification time" in note
    assert str(tmp_path / "app.log") in note


@pytest.mark.parametrize("date", ["01/02/2026", "01.02.2026", "17/06/09", "01-02"])
def test_an_ambiguous_date_names_its_line_and_the_setting(logs_of, date):
    with pytest.raises(LogsluiceError, match=r"app\.log line 2: the date .* Set timeFormat"):
        logs_of(f"starting\n{date} 10:00:00 a\n{date} 10:00:01 b\n").lines()


@pytest.mark.parametrize(("last", "first_day"), [("13/02/2026", "02-01"), ("01/13/2026", "01-02")])
def test_one_date_far_down_the_file_settles_the_order(logs_of, last, first_day):
    logs = logs_of("01/02/2026 10:00:00 a\n" * 20_000 + f"{last} 10:00:00 b\n")
    assert logs.ask("extent")[0] == at(f"2026-{first_day} 10:00:00")


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("dd/MM/yyyy", "01/02/2026 10:20:30.5 up"),
        ("dd/MM/yyyy HH:mm:ss", "INFO 01/02/2026 10:20:30,500 up"),
        ("MM/dd/yyyy h:mm:ss.SSS a XXX", "02/01/2026 1:20:30.500 PM +03:00 up"),
        ("yy/MM/dd HH:mm:ss", "26/02/01 10:20:30.5 up"),
        ("%d.%m.%Y %H:%M:%S.%f", "[01.02.2026 10:20:30.500000] up"),
        ("%y%m%d %H%M%S", "260201 102030.5 148 INFO up"),
        ("%d/%m/%Y %T", '{"time":"01/02/2026 10:20:30.5"}'),
    ],
)
def test_time_format(logs_of, pattern, line):
    logs = logs_of(line, timeFormat=pattern)
    assert logs.timed_lines() == [(at("2026-02-01 10:20:30.5"), line)]
    assert logs.notes == []


def test_a_file_that_the_format_does_not_fit_is_read_without_it(logs_of):
    logs = logs_of("2026-12-01 10:00:00 up\n", timeFormat="dd/MM/yyyy")
    assert logs.times() == [at("2026-12-01 10:00:00")]
    assert logs.notes[0].startswith("timeFormat fits none")


def test_the_format_none_reads_each_line_alone(logs_of):
    lines = ["My app", "2026-12-01 10:00:00 failed", "\tat a.B.c"]
    assert logs_of("\n".join(lines), timeFormat="none").lines() == lines


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [
        ("dd/mm/yyyy", "mixes up months"),
        ("%d/%M/%Y", "mixes up months"),
        ("yyyy-MM", "both a month and a day"),
        ("%Q", "unsupported directive %Q"),
    ],
)
def test_a_wrong_format_is_refused_before_any_file_is_read(tmp_path, pattern, problem):
    with pytest.raises(LogsluiceError, match=problem):
        Logs(tmp_path / "missing.log", timeFormat=pattern)
