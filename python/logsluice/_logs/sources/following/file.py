"""One followed file: how far it was read, and whether it still holds what was read."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import zlib
from dataclasses import dataclass, field, fields
from typing import Self

from logsluice._logs.sources.following.base import Saved
from logsluice._logs.sources.following.parser import Parser

Identity = tuple[int, int]
Stamp = tuple[int, int]
"""Size and modification time."""

_HEAD_BYTES = 512
_EDGE_BYTES = 256
_UNPACKERS = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh": bz2.open}
_OTHER_CONTAINERS = (b"\x28\xb5\x2f\xfd", b"PK\x03\x04", b"PAR1")
PACKED_OPENINGS = (*_UNPACKERS, *_OTHER_CONTAINERS)
_UTF16 = {
    codecs.BOM_UTF16_LE: codecs.utf_16_le_decode,
    codecs.BOM_UTF16_BE: codecs.utf_16_be_decode,
}
_NOT_SAVED = {"saved": False}


class UnreadableError(Exception):
    """The file has moved on since it was listed, or is an archive that is not whole."""


def identity_of(status: os.stat_result) -> Identity:
    return status.st_dev, status.st_ino


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns


@dataclass(eq=False)
class FollowedFile:
    identity: Identity
    path: str
    name: str
    """The `filename` of its lines, which renaming does not change."""
    offset: int = 0
    head: bytes = b""
    edge: bytes = b""
    """The bytes just before `offset`."""
    backlog: int = 0
    """How much of it was there before following began."""
    stamp: Stamp | None = None
    """As of when it last had nothing more to give."""
    is_copy: bool = False
    """Whether another file gives all of its lines."""
    is_left_behind: bool = False
    """Whether it was read to its end after it had lost its name."""
    held: tuple[bytes, int] | None = None
    """What an earlier process's parser had not given out."""
    parser: Parser | None = field(default=None, metadata=_NOT_SAVED)
    status: os.stat_result | None = field(default=None, metadata=_NOT_SAVED)
    _raw: io.FileIO | None = field(default=None, metadata=_NOT_SAVED)
    _unpacked: io.BufferedIOBase | None = field(default=None, metadata=_NOT_SAVED)

    def save(self) -> Saved:
        saved = {it.name: getattr(self, it.name) for it in fields(self) if not it.metadata}
        return saved | ({"held": self.parser.feed.save()} if self.parser else {})

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls(**{k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()})  # type: ignore[arg-type]

    @property
    def has_changed(self) -> bool:
        return self.status is not None and stamp_of(self.status) != self.stamp

    @property
    def is_open(self) -> bool:
        return self._raw is not None

    @property
    def is_archive(self) -> bool:
        return self._unpacked is not None

    @property
    def is_followable(self) -> bool:
        return not self.head.startswith(_OTHER_CONTAINERS)

    def open(self) -> io.FileIO:
        """An open file can be read to its end after it was renamed or removed."""
        if not self._raw:
            try:
                raw = io.FileIO(self.path)
            except FileNotFoundError:
                raise UnreadableError from None
            if identity_of(os.fstat(raw.fileno())) != self.identity:
                raw.close()
                raise UnreadableError
            self._raw = raw
        return self._raw

    def close(self) -> None:
        for each in (self._unpacked, self._raw):
            if each:
                each.close()
        self._raw = self._unpacked = None

    def status_by_handle(self) -> os.stat_result | None:
        return os.fstat(self._raw.fileno()) if self._raw else None

    def read(self, start: int, length: int) -> bytes:
        raw = self.open()
        if not self._unpacked:
            raw.seek(0)
            magic = raw.read(8)
            unpack = next((it for key, it in _UNPACKERS.items() if magic.startswith(key)), None)
            raw.seek(0 if unpack else start)
            if not unpack:
                return raw.read(length)
            self._unpacked = unpack(raw)  # type: ignore[operator]
        try:
            assert self._unpacked
            self._unpacked.seek(start)
            return self._unpacked.read(length)
        except (EOFError, OSError, zlib.error, lzma.LZMAError):
            self.close()
            raise UnreadableError from None

    def read_head(self) -> None:
        self.head = self.read(0, _HEAD_BYTES)

    def skip_to_end(self) -> None:
        assert self.status
        self.read_head()
        if self.is_archive or not self.is_followable:
            self.is_copy = True
        else:
            self.edge, self.offset = self._ending(self.status.st_size), self.status.st_size
        self.stamp = stamp_of(self.status)

    def holds_what_was_read_of(self, other: "FollowedFile") -> bool:
        if self is other and self.is_archive:
            return True
        start = other.offset - len(other.edge)
        return (
            self.read(0, len(other.head)) == other.head
            and self.read(start, len(other.edge)) == other.edge
        )

    def begins_like(self, other: "FollowedFile") -> bool:
        shorter, longer = sorted((self.head, other.head), key=len)
        return bool(shorter) and longer.startswith(shorter)

    def is_start_of(self, other: "FollowedFile") -> bool:
        """For files that begin alike. Finding the end of an archive is not worth the time."""
        assert self.status
        size = self.status.st_size
        return self.is_archive or self._ending(size) == other._ending(size)

    @property
    def has_whole_head(self) -> bool:
        return len(self.head) == _HEAD_BYTES

    def next_text(self, most: int) -> tuple[bytes, bool]:
        """The next bytes as UTF-8, and whether more may be there."""
        edge = b"" if self.is_archive else self.edge
        # One read both checks and fetches, so that a truncation cannot come between the two.
        data = self.read(self.offset - len(edge), len(edge) + most)
        if not data.startswith(edge):
            raise UnreadableError
        data = data[len(edge) :]
        if self.offset < _HEAD_BYTES:
            self.head = max(self.head, (self.head[: self.offset] + data)[:_HEAD_BYTES], key=len)
        text, used = self.decode(data)
        self.offset, self.edge = (
            self.offset + used,
            (self.edge + data[:used][-_EDGE_BYTES:])[-_EDGE_BYTES:],
        )
        return text, len(data) == most

    def decode(self, data: bytes) -> tuple[bytes, int]:
        """`data` as UTF-8, and how many of its bytes made whole characters."""
        if decode := _UTF16.get(self.head[:2]):
            text, used = decode(data, "replace", False)
            return text.encode(), used
        # Truncating a file under a writer that does not append leaves zeros in place of its text.
        return data.lstrip(b"\0"), len(data)

    def _ending(self, size: int) -> bytes:
        return self.read(max(size - _EDGE_BYTES, 0), min(size, _EDGE_BYTES))
