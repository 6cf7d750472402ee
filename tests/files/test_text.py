"""Files as people have them, and the limits on what they hold."""

import bz2
import gzip
import lzma
import subprocess
import sys
import zlib
from functools import partial

import pytest
import zstandard

from logsluice._errors import LogsluiceError
from tests.files.reading import MEASURED_COUNT, Logs, at, write, zipped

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
    "cr alone": CLEAN.replace("\n", "\r"),
    "bom": WINDOWS,
    "joined files with boms": "".join(f"\ufeff{line}\n" for _, line in ENTRIES),
    "utf-16le": WINDOWS.encode("utf-16-le"),
    "utf-16be": WINDOWS.encode("utf-16-be"),
    "blank lines": "\n \n" + "".join(f"{line}\n\n  \n" for _, line in ENTRIES),
    "no final newline": CLEAN.rstrip(),
    "out of order": "".join(f"{line}\n" for _, line in reversed(ENTRIES)),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip members": b"".join(map(gzip.compress, HALVES)),
    "gzip of utf-16": gzip.compress(WINDOWS.encode("utf-16-le")),
    "zstd": zstandard.compress(CLEAN.encode()),
    "zstd frames": b"".join(map(zstandard.compress, HALVES)),
    "xz": lzma.compress(CLEAN.encode()),
    "xz streams": b"".join(map(lzma.compress, HALVES)),
    "bzip2": bz2.compress(CLEAN.encode()),
    "bzip2 streams": b"".join(map(bz2.compress, HALVES)),
    "zip": zipped({"app.log": CLEAN}),
    "zip from macOS": zipped({"logs/": "", "logs/app.log": CLEAN, "__MACOSX/._app.log": "\0"}),
    "zip of gzip": zipped({"app.log.gz": gzip.compress(CLEAN.encode())}),
    "gzip twice": gzip.compress(gzip.compress(CLEAN.encode())),
}
COMPRESSORS = {
    "gzip": gzip.compress,
    "zstd": zstandard.compress,
    "xz": partial(lzma.compress, preset=0),
    "bzip2": partial(bz2.compress, compresslevel=1),
    "zip": lambda content: zipped({"app.log": content}),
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
        (b"7z\xbc\xaf\x27\x1c\0\4", "archive of this type is not read"),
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


@pytest.mark.parametrize("name", COMPRESSORS)
def test_a_file_that_is_cut_off_costs_only_its_unread_part(tmp_path, name):
    lines = [f"2026-12-01 09:00:00 order {number**3}" for number in range(20_000)]
    packed = COMPRESSORS[name]("\n".join(lines).encode())
    damaged = write(tmp_path / "app.log.1", packed[: len(packed) * 3 // 4])
    write(tmp_path / "app.log", CLEAN)
    logs = Logs(tmp_path / "app.log*")
    *whole, last = logs.lines()[: -len(ENTRIES)]
    assert len(whole) > len(lines) // 4
    assert (whole, lines[len(whole)].startswith(last)) == (lines[: len(whole)], True)
    # The second call passes over the damaged file's text, and is told all the same.
    assert logs.timed_lines(window=(ENTRIES[0][0], 2**62)) == ENTRIES
    assert [(it.kind, it.file, it.is_loss) for it in logs.caveats] == [
        ("damaged", str(damaged), True)
    ]


@pytest.mark.parametrize("tenths", [1, 3, 5, 9])
@pytest.mark.parametrize(
    ("compress", "decoder"),
    [(gzip.compress, partial(zlib.decompressobj, 31)), (lzma.compress, lzma.LZMADecompressor)],
    ids=["gzip", "xz"],
)
def test_a_cut_file_gives_the_lines_that_its_own_library_gives(tmp_path, compress, decoder, tenths):
    packed = compress(b"".join(b"2026-12-01 09:00:00 order %d\n" % n**3 for n in range(20_000)))
    packed = packed[: len(packed) * tenths // 10]
    # A decoder may hold back the few bytes that a symbol can need.
    expected = decoder().decompress(packed[:-32]).decode().splitlines()[:-2]
    logs = Logs(write(tmp_path / "app.log", packed))
    assert len(expected) > 1000
    assert logs.lines()[: len(expected)] == expected
    assert [each.kind for each in logs.caveats] == ["damaged"]


def test_each_file_of_a_zip_archive_has_its_own_name_and_format(tmp_path):
    line = '{"time":"2026-12-01T09:00:00Z","msg":"up"}'
    path = write(tmp_path / "logs.zip", zipped({"a/app.log": CLEAN, "b/api.json": line}))
    logs = Logs(path)
    assert logs.timed_lines() == [(at("2026-12-01 09:00:00"), line), *ENTRIES]
    assert logs.entries()[0][1] == {"filename": f"{path}/b/api.json"}
    assert logs.notes == []


@pytest.mark.parametrize("ending", ["\n", "\r\n", ""])
def test_a_line_may_have_16_mib_and_no_more(logs_of, ending):
    longest = "2026-12-01 10:00:03 ".ljust(16 * MIB, "x")
    assert logs_of(CLEAN + longest + ending).lines()[-1] == longest
    with pytest.raises(LogsluiceError, match=r"app\.log line 6: the line is longer than 16 MiB"):
        logs_of(CLEAN + longest + "x" + ending).count()


def test_an_entry_of_many_lines_has_the_same_limit(logs_of):
    with pytest.raises(LogsluiceError, match=r"line 5: the entry is longer .* timeFormat"):
        logs_of(CLEAN + ("x" * 1023 + "\n") * (17 << 10)).count()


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


@pytest.mark.parametrize("name", ["xz", "bzip2"])
def test_every_compression_has_the_same_limit(logs_of, name):
    with pytest.raises(LogsluiceError, match="expands to more than 500 times its size"):
        logs_of(COMPRESSORS[name](bytes(MIB)) * 260).count()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("time", ["2026-12-01 10:00:00 ", ""])
def test_a_blank_line_inside_an_entry_stays(logs_of, time, ending):
    entries = [f"{time}ERROR:shop:failed\n  first\n\n \n  second", f"{time}INFO:shop:next"]
    logs = logs_of("\n\n".join(entries).replace("\n", ending) + ending * 2)
    assert logs.lines() == entries


@pytest.mark.parametrize(
    "content",
    [
        b"2026-12-01T10:00:00Z caf\xe9\n2026-12-01T10:00:01Z fine\n",
        gzip.compress(b"2026-12-01T10:00:00Z caf\xe9\n2026-12-01T10:00:01Z fine\n"),
        b"time,message\n2026-12-01T10:00:00Z,caf\xe9\n2026-12-01T10:00:01Z,fine\n",
        b'[{"time":"2026-12-01T10:00:00Z","msg":"caf\xe9"},\n{"time":"2026-12-01T10:00:01Z"}]',
    ],
)
def test_replaced_bytes_are_told(logs_of, content):
    logs = logs_of(content)
    assert "caf\ufffd" in logs.lines()[0]
    assert [(each.kind, each.lines) for each in logs.caveats] == [("replaced_bytes", 1)]


def test_a_replacement_character_that_was_written_is_not(logs_of):
    logs = logs_of("2026-12-01T10:00:00Z caf\ufffd\n")
    assert (logs.count(), logs.kinds) == (1, [])
