"""Follows files by their bytes, so that it does not matter what times their lines have.

A file is known by its inode, which a rename keeps. A file that was copied and then truncated is
known by its content: reading goes on in the copy, from the same offset.
"""

import glob
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from logsluice._core import Batch, EngineCall, list_files
from logsluice._errors import LogsluiceError
from logsluice._logs.caveats import Caveat, Caveats, Kind
from logsluice._logs.sources.following.base import Arrival, Follower, Saved, Watch, joined, last_of
from logsluice._logs.sources.following.file import (
    FollowedFile,
    Identity,
    Stamp,
    UnreadableError,
    identity_of,
    stamp_of,
)
from logsluice._logs.sources.following.parser import POLL_SECONDS, Parser, Parsers
from logsluice._logs.sources.following.rotation import Generations, unrotated
from logsluice._logs.sources.local import in_thread
from logsluice._logs.time import HOUR, SECOND, Window, now

_BYTES_OF_A_POLL = 1024 * 1024
_FILES_IN_A_POLL = 64
_SAMPLE_BYTES = 64 * 1024
_BYTES_FOR_LAST_LINES = 256 * 1024
_FILES_FOR_LAST_LINES = 16
_MOST_OPEN = 128
_MOST_ENDED = 64
# A program writes on to its renamed file until it is told to reopen the log.
_KEPT_AFTER_LAST_WRITE = 60 * SECOND
_SECONDS_TO_FINISH_A_LINE = 2.0
_IDLE_SHARE_OF_A_CORE = 0.005
_LONGEST_PAUSE_SECONDS = 2.0
# Longer than any entry is held back, so that none is due during a sleep.
_QUIET_BEFORE_SLEEP = 2 * SECOND
_LONGEST_SLEEP_SECONDS = 0.6
# Some file systems keep times to two seconds.
_TIME_SLACK = 2 * SECOND

_Listing = dict[Identity, tuple[str, os.stat_result]]


class FilesFollower(Follower):
    def __init__(
        self, patterns: list[Path], parsers: Parsers, watch: Watch, saved: Saved | None
    ) -> None:
        self._patterns, self._parsers, self._watch = patterns, parsers, watch
        self._has_begun = saved is not None
        saved = saved or {"files": [], "ended": [], "logs": [], "looked": watch.began}
        self._files = {it.identity: it for it in map(FollowedFile.restore, saved["files"])}
        self._ended = [*map(FollowedFile.restore, saved["ended"])]
        """Files that were truncated or are gone, of which a copy may still turn up."""
        named = [path for path in map(str, patterns) if not glob.has_magic(path)]
        self._generations = Generations([*named, *saved["logs"]])
        self._looked: int = saved["looked"]
        self._caveats = Caveats()
        self._listing_cost = 0.0
        self._stirred = now()
        self._stamps: list[tuple[str, Identity, Stamp]] = []
        self._is_closing = threading.Event()
        self._open: set[FollowedFile] = set()
        # A cancelled caller closes the files while its last poll may still be running.
        self._turn = threading.Lock()

    def save(self) -> Saved:
        return {
            "files": [each.save() for each in self._files.values()],
            "ended": [each.save() for each in self._ended],
            "logs": sorted(self._generations.logs),
            "looked": self._looked,
        }

    async def close(self) -> None:
        self._is_closing.set()
        with self._turn:
            for each in self._files.values():
                each.close()

    async def poll(self, *, flush: bool = False) -> Arrival:
        self._caveats, is_first = Caveats(), not self._has_begun
        batch, pause = await in_thread(partial(self._poll, flush=flush), self._caveats)
        parsers = (each.parser for each in self._files.values() if each.parser)
        overtime = max((parser.overtime for parser in parsers), default=0)
        # While a log is rotated, its name can be missing for a moment.
        caveats = [each for each in self._caveats if is_first or each.kind is not Kind.NO_MATCH]
        return Arrival(batch, caveats, min(pause, overtime or pause), overtime)

    def _poll(self, call: EngineCall, *, flush: bool) -> tuple[Batch, float]:
        with self._turn:
            is_asleep = not flush and now() > self._stirred + _QUIET_BEFORE_SLEEP
            wanted, listed = self._sleep(call) if is_asleep else self._list(call)
            clock = now()
            ended = [each for each in [*self._files.values()] if self._has_ended(each, listed)]
            self._ended = [*self._ended[-_MOST_ENDED:], *ended]
            self._add_new(listed)
            # An empty file has nothing to know its copy by, but that is read whole in any case.
            ended = [it for it in ended if it.offset or not self._has_unread_generation(it.name)]
            batches = [] if self._has_begun else [self._begin(call, set(wanted))]
            self._recognise_copies(ended)
            batches += [self._give_up(call, each, clock) for each in ended if each in self._ended]
            changed = [each for each in self._files.values() if each.has_changed]
            is_behind = self._read(call, changed, batches, flush=flush)
            self._retire(listed, clock)
            self._looked, self._has_begun = clock, True
            if changed or ended:
                self._stirred = clock
            self._stamps = _stamps(listed)
            return joined(batches), 0 if is_behind else self._pause

    @property
    def _pause(self) -> float:
        pause = min(self._listing_cost / _IDLE_SHARE_OF_A_CORE, _LONGEST_PAUSE_SECONDS)
        return max(pause, POLL_SECONDS)

    def _list(self, call: EngineCall) -> tuple[list[str], _Listing]:
        """The paths that the patterns name, and those files with all their rotated ones."""
        began = time.thread_time()
        wanted = list_files(call, self._patterns)
        self._generations.add(wanted)
        listed = _statuses([*wanted, *self._generations])
        self._listing_cost += (time.thread_time() - began - self._listing_cost) / 8
        return wanted, listed

    def _sleep(self, call: EngineCall) -> tuple[list[str], _Listing]:
        """Lists until something changes, which costs far less than a whole poll for each look."""
        until = time.monotonic() + _LONGEST_SLEEP_SECONDS
        while True:
            wanted, listed = self._list(call)
            is_over = _stamps(listed) != self._stamps or time.monotonic() + self._pause > until
            if is_over or self._is_closing.wait(self._pause):
                return wanted, listed

    def _add_new(self, listed: _Listing) -> None:
        for identity, (path, status) in listed.items():
            if identity not in self._files:
                name = unrotated(path) if self._has_begun and path in self._generations else path
                self._files[identity] = FollowedFile(identity, path, name, status=status)

    def _has_unread_generation(self, name: str) -> bool:
        return any(
            each.name == name and each.has_changed and not each.offset and self._is_rotated(each)
            for each in self._files.values()
        )

    def _has_ended(self, file: FollowedFile, listed: _Listing) -> bool:
        file.path, file.status = listed.get(file.identity) or (file.path, file.status_by_handle())
        has_ended = file.status is None
        if file.has_changed and not file.is_copy:
            with self._reading(file):
                has_ended = not file.holds_what_was_read_of(file)
        if has_ended:
            self._files.pop(file.identity).close()
        return has_ended

    def _begin(self, call: EngineCall, wanted: set[str]) -> Batch:
        """Puts each file at its end, or at its start if it has lines from the time asked for."""
        start, last = self._watch.start, self._watch.last
        newest_first = sorted(self._files.values(), key=_modified, reverse=True)
        earlier: list[Batch] = []
        for file in newest_first:
            with self._reading(file):
                file.read_head()
                if (
                    start is not None
                    and file.path in wanted
                    and _modified(file) >= start - _TIME_SLACK
                ):
                    assert file.status
                    file.backlog = 2**62 if file.is_archive else file.status.st_size
                    continue
                file.skip_to_end()
                is_shown = last and start is None and file.path in wanted and not file.is_copy
                if is_shown and len(earlier) < _FILES_FOR_LAST_LINES:
                    earlier.append(self._read_back(call, file, _BYTES_FOR_LAST_LINES))
        return last_of(joined(earlier[::-1]), last)

    def _recognise_copies(self, just_ended: list[FollowedFile]) -> None:
        unread = [
            each
            for each in self._files.values()
            if not each.offset and (each.has_changed or (each.is_copy and just_ended))
        ]
        # An original must be known before its copy is looked at.
        for file in sorted(unread, key=lambda each: each.path in self._generations):
            if file.is_copy and not file.has_changed and not any(map(file.begins_like, just_ended)):
                continue
            file.stamp, file.is_copy = None, False
            with self._reading(file):
                file.read_head()
                self._recognise(file)

    def _recognise(self, file: FollowedFile) -> None:
        assert file.status
        if not file.is_followable:
            self._caveats.add(Caveat(Kind.NOT_FOLLOWED, file=file.path))
            file.skip_to_end()
            return
        # Logs that have only begun can be alike without being copies, as by a banner.
        is_rotated = file.path in self._generations
        if not (is_rotated or file.has_whole_head):
            return
        for original in filter(file.begins_like, reversed(self._ended)):
            if file.path == original.name:
                continue
            if file.holds_what_was_read_of(original):
                self._take_over(file, original)
                return
            if is_rotated and file.status.st_size < original.offset and not file.is_archive:
                # The original was read beyond where this copy of it ends.
                self._take_over(file, original)
                file.skip_to_end()
                return
        for original in filter(file.begins_like, self._files.values()):
            if original is file or original.is_copy or file.path == original.name:
                continue
            is_copy = file.is_start_of(original)
            if not original.holds_what_was_read_of(original):
                raise UnreadableError
            if is_copy:
                file.is_copy, file.stamp = True, stamp_of(file.status)
                return

    def _take_over(self, copy: FollowedFile, original: FollowedFile) -> None:
        for name in ("name", "offset", "edge", "backlog", "parser", "held"):
            setattr(copy, name, getattr(original, name))
        self._ended.remove(original)

    def _give_up(self, call: EngineCall, file: FollowedFile, clock: int) -> Batch:
        """For a file that ended, and of which there is no copy."""
        was_finished = file.stamp is not None and (
            file.is_copy
            or file.is_left_behind
            or self._is_rotated(file)
            or (file.status is None and file.stamp[1] < clock - HOUR)
        )
        if not was_finished:
            unseen = Window(min(self._looked, clock - 1), clock)
            self._caveats.add(Caveat(Kind.LOST_TRACK, unseen, file.name))
        parser = file.parser or self._parsers.named(file.name)
        if file.held:
            parser.feed.restore(*file.held)
        file.parser = file.held = None
        parser.feed.end()
        return parser.take(call, flush=True)

    def _read(
        self, call: EngineCall, changed: list[FollowedFile], batches: list[Batch], *, flush: bool
    ) -> bool:
        """Adds to `batches`, and tells whether more is waiting."""
        # Of one log's files, an older one is read to its end before the next is begun.
        changed.sort(key=lambda each: (not self._is_rotated(each), _modified(each)))
        behind: set[str] = set()
        share = _BYTES_OF_A_POLL // max(len(changed[:_FILES_IN_A_POLL]), 2)
        for file in changed[:_FILES_IN_A_POLL]:
            if file.name not in behind:
                with self._reading(file):
                    batches.append(self._read_on(call, file, share))
                    behind |= {file.name} if file.has_changed else set()
        for file in self._files.values():
            if file.held and file.status:
                with self._reading(file):
                    self._parser_of(call, file)
            if (parser := file.parser) and not file.has_changed:
                if self._is_rotated(file) and parser.quiet_seconds > _SECONDS_TO_FINISH_A_LINE:
                    parser.feed.end()
                    batches.append(parser.take(call, flush=True))
                    file.parser = None
                elif parser.is_due or (flush and parser.feed.held):
                    batches.append(parser.take(call, flush=True))
        return bool(behind or changed[_FILES_IN_A_POLL:])

    def _read_on(self, call: EngineCall, file: FollowedFile, most: int) -> Batch:
        assert file.status
        old = max(file.backlog - file.offset, 0)
        if file.status.st_size == file.offset and not file.is_archive:
            file.open()
            file.stamp = stamp_of(file.status)
            return Batch()
        parser = self._parser_of(call, file)
        text, has_more = file.next_text(min(old or most, most))
        parser.push(text)
        if not has_more:
            file.stamp = stamp_of(file.status)
        # The last line of a rotated file must not come after the first of the next.
        is_last = not has_more and self._is_rotated(file)
        flush = is_last or (old > 0 and file.offset >= file.backlog)
        return parser.take(call, flush=flush, start=self._watch.start if old else None)

    def _parser_of(self, call: EngineCall, file: FollowedFile) -> Parser:
        if not file.parser:
            self._read_back(call, file, 0 if file.held else _SAMPLE_BYTES)
        assert file.parser
        if file.held:
            file.parser.feed.restore(*file.held)
            file.held = None
        return file.parser

    def _read_back(self, call: EngineCall, file: FollowedFile, length: int) -> Batch:
        """Gives the file a parser that has seen its start, and the lines just above its offset."""
        parser = self._parsers.named(file.name)
        parser.feed.study(file.decode(file.read(0, min(file.offset, _SAMPLE_BYTES)))[0])
        start = max(file.offset - length, 0)
        text, _ = file.decode(file.read(start, file.offset - start))
        parser.push(text.partition(b"\n")[2] if start else text)
        file.parser = parser
        return parser.take(call, flush=True)

    def _retire(self, listed: _Listing, clock: int) -> None:
        for file in [*self._files.values()]:
            file.is_left_behind = file.identity not in listed and not file.has_changed
            if file.is_left_behind and _modified(file) < clock - _KEPT_AFTER_LAST_WRITE:
                self._files.pop(file.identity).close()
                file.parser = None
                self._ended.append(file)

    def _is_rotated(self, file: FollowedFile) -> bool:
        return file.path != file.name or file.path in self._generations

    @contextmanager
    def _reading(self, file: FollowedFile) -> Iterator[None]:
        """A file that cannot be read now is tried again at the next poll."""
        try:
            yield
        except UnreadableError:
            file.status = None
        except PermissionError:
            file.status = None
            self._caveats.add(Caveat(Kind.FORBIDDEN, file=file.path))
        except OSError as error:
            problem = f"cannot read {file.path}: {error.strerror}"
            raise LogsluiceError("FILE_ERROR", problem) from None
        self._open = {each for each in (*self._open, file) if each.is_open}
        if len(self._open) > _MOST_OPEN:
            file.close()


def _statuses(paths: list[str]) -> _Listing:
    """Each file once, under the first of its names."""
    found: _Listing = {}
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116
            found.setdefault(identity_of(status), (path, status))
    return found


def _stamps(listed: _Listing) -> list[tuple[str, Identity, Stamp]]:
    return [(path, identity, stamp_of(status)) for identity, (path, status) in listed.items()]


def _modified(file: FollowedFile) -> int:
    return file.status.st_mtime_ns if file.status else 0
