"""Files as people have them, and the limits on what they hold."""

import gzip
import lzma
import subprocess
import sys

import pytest
import zstandard

from logsluice._errors import LogsluiceError
from tests.files.reading import Logs, at, write

MIB = 1 << 20
ENTRIES = [
    (at("2026-12-01 10:00:00"), "2026-12-01 10:00:00 INFO Zoë paid 5 €"),
    (at("2026-12-01 10:00:01"), "2026-12-01 10:00:01 ERROR failed\nBoom: no\n\tat a.B.c(B.java:1)"),
    (at("2026-12-01 10:00:02"), "2026-12-01 10:00:02 INFO done 🎉"),
]
CLEAN = "".join(f"{line}\n" for _, line in ENTRIES)
WINDOWS = "\ufeff" + CLEAN.replace("\n", "\r\n")
HALVES = [CLEAN.encode()[:50], CLEAN.encode()[50:]]
VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "bom": WINDOWS,
    "joined files with boms": "".join(f"\ufeff{line}\n" for _, line in ENTRIES),
    "utf-16le": WINDOWS.encode("utf-16-le"),
    "utf-16be": WINDOWS.encode("utf-16-be"),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\n  \n"),
    "no final newline": CLEAN.rstrip(),
    "out of order": "".join(f"{line}\n" for _, line in reversed(ENTRIES)),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip members": b"".join(map(gzip.compress, HALVES)),
    "gzip of utf-16": gzip.compress(WINDOWS.encode("utf-16-le")),
    "zstd": zstandard.compress(CLEAN.encode()),
    "zstd frames": b"".join(map(zstandard.compress, HALVES)),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_as_the_clean_file(logs_of, name):
    logs = logs_of(VARIANTS[name])
    assert logs.timed_lines('{filename=~".+"} |= "a.B.c"') == [ENTRIES[1]]
    assert logs.timed_lines() == ENTRIES
    assert logs.notes == []


def test_the_hole_that_copytruncate_leaves_is_stepped_over(logs_of):
    assert logs_of("\0" * (20 * MIB) + CLEAN).timed_lines() == ENTRIES


def test_invalid_utf8_is_replaced(logs_of):
    logs = logs_of(b"2026-12-01 10:00:00 Zo\xeb \xff paid\n2026-12-01 10:00:00 next\xe2\x82")
    wanted = ["2026-12-01 10:00:00 Zo\ufffd \ufffd paid", "2026-12-01 10:00:00 next\ufffd"]
    assert logs.lines('{filename=~".+"} |= "paid"') == wanted[:1]
    assert logs.lines() == wanted


def test_lines_that_end_with_cr_alone_are_pointed_out(logs_of):
    logs = logs_of(CLEAN.replace("\n", "\r"))
    assert logs.lines() == [CLEAN.strip().replace("\n", "\r")]
    assert logs.notes[0].startswith("Lines end with CR alone")


@pytest.mark.parametrize(
    "above",
    ["=== My shop ===\nversion 4.2", "\tat a.B.c(B.java:1)\n\t... 3 more", "step\n" * 20 + "end"],
)
def test_text_above_the_first_time_is_kept(logs_of, above):
    logs = logs_of(f"{above}\n{CLEAN}")
    assert logs.timed_lines() == [(ENTRIES[0][0], above), *ENTRIES]
    assert logs.notes == []


@pytest.mark.parametrize("content", [b"", b"\n\r\n", b"\xff\xfe", gzip.compress(b"")])
def test_an_empty_file_has_no_entries(logs_of, content):
    logs = logs_of(content)
    assert (logs.lines(), logs.ask("extent")) == ([], None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16-le"), "nor UTF-16 with a byte order mark"),
        (lzma.compress(CLEAN.encode()), "neither gzip nor zstd"),
    ],
)
def test_an_unreadable_file_is_an_error_alone_and_a_note_among_others(tmp_path, content, cause):
    other = write(tmp_path / "app.log.1", content)
    with pytest.raises(LogsluiceError, match=cause):
        Logs(other).lines()
    write(tmp_path / "app.log", CLEAN)
    logs = Logs(tmp_path / "app.log*")
    assert logs.timed_lines() == ENTRIES
    assert cause in logs.notes[0]
    assert str(other) in logs.notes[0]


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_a_compressed_file_that_is_cut_off_is_an_error(logs_of, compress):
    text = "".join(f"2026-12-01 10:00:00 order {number}\n" for number in range(50_000))
    with pytest.raises(LogsluiceError, match=r"app\.log is damaged, cut off"):
        logs_of(compress(text.encode())[:-40]).count()


@pytest.mark.parametrize("ending", ["\n", "\r\n", ""])
def test_a_line_may_have_16_mib_and_no_more(logs_of, ending):
    longest = "2026-12-01 10:00:03 ".ljust(16 * MIB, "x")
    assert logs_of(CLEAN + longest + ending).lines()[-1] == longest
    with pytest.raises(LogsluiceError, match=r"app\.log line 6: the line is longer than 16 MiB"):
        logs_of(CLEAN + longest + "x" + ending).count()


def test_an_entry_of_many_lines_has_the_same_limit(logs_of):
    with pytest.raises(LogsluiceError, match=r"line 5: the entry is longer .* timeFormat"):
        logs_of(CLEAN + ("x" * 1023 + "\n") * (17 << 10)).count()


MEASURED_COUNT = """
import re, sys
from pathlib import Path
from logsluice._core import EngineCall, open_files
try:
    engine = open_files([Path(sys.argv[1])], {}, "UTC", None)
    engine.count(EngineCall(), '{filename=~".+"}', (0, 2**62), [], None)
except Exception as error:
    print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
@pytest.mark.parametrize(
    ("unit", "refusal"),
    [
        (b"x", "line 1: the line is longer than 16 MiB"),
        (b"\0", "expands to more than 500 times its size"),
        (b"x" * 4095 + b"\n", "expands to more than 500 times its size"),
    ],
    ids=["one line", "zeros", "many lines"],
)
def test_a_bomb_is_refused_in_bounded_memory(tmp_path, compress, unit, refusal):
    bomb = write(tmp_path / "bomb.log", compress(unit * (8 * MIB // len(unit))) * 64)
    command = [sys.executable, "-c", MEASURED_COUNT, bomb]
    message, kilobytes = subprocess.check_output(command, text=True).splitlines()
    assert refusal in message
    assert int(kilobytes) < 200_000
