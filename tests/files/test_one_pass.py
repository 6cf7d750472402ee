"""A scan of a compressed file goes on where its last slice ended."""

import sys
from pathlib import Path

import pytest
import zstandard

from logsluice._config.connection import ConnectionSettings
from logsluice._logs.connection import LogConnection
from logsluice._logs.operations.summarize import summarize
from logsluice._logs.replies.summary import render_summary, summary_json
from logsluice._logs.sources.local import LocalSource

LINES, WIDTH = 40_000, 2500


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "a.log.zst"
    with path.open("wb") as file, zstandard.ZstdCompressor(1).stream_writer(file) as writer:
        for n in range(LINES):
            line = f"{1796119200 + n / 10:.3f} INFO served {n * 2654435761 % 2**64:064b}"
            writer.write(f"{line:x<{WIDTH}}\n".encode())
    return path


def connect(path, **settings):
    return LogConnection("a", ConnectionSettings(files=[path], **settings), whole_by_default=True)


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.skipif(sys.platform != "linux", reason="counts reads as Linux does")
async def test_slices_do_not_decode_it_again_and_again(archive):
    source = connect(archive).source()
    whole, before = await source.extent(), bytes_read()
    times = [
        each.batch.time_at(index)
        async for each in source.scan("{}", whole)
        for index in range(len(each.batch))
    ]
    assert times == list(range(whole.start, whole.start + LINES * 10**8, 10**8))
    assert bytes_read() - before < 2.5 * archive.stat().st_size


async def test_a_summary_that_runs_out_of_time_names_the_rest(archive, monkeypatch):
    first_slice, calls = LocalSource._first_slice, []

    async def time_out_in_the_fourth(source, query, window):
        calls.append(window)
        if len(calls) == 4:
            raise TimeoutError
        return await first_slice(source, query, window)

    monkeypatch.setattr(LocalSource, "_first_slice", time_out_in_the_fourth)
    summary = await summarize(connect(archive), "{}")
    document = summary_json(summary)
    assert not document["complete"]
    assert summary.reading.unread == calls[-1:]
    (pattern,) = document["patterns"]
    assert pattern["count"] == (calls[-1].start - calls[0].start) // 10**8 + 1
    assert pattern["trend"][0] > 0
    assert pattern["trend"][4:] == [None] * 6
    assert pattern["atLeast"]
    assert "??????" in render_summary(summary)
    assert f" >={pattern['count']} " in render_summary(summary)
