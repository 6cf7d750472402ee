"""A place in a query's result, as a short text that needs no memory of earlier calls."""

import base64
import struct
import zlib
from dataclasses import dataclass

from logsluice._errors import invalid_argument
from logsluice._logs.time import LATEST, Window

_VERSION = 1
_LAYOUT = struct.Struct(">BqqqI")
_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class Cursor:
    window: Window
    newest: bool
    time: int
    """The timestamp that paging has reached."""
    skip: int
    """How many entries on that timestamp were already shown."""

    @classmethod
    def at_start(cls, window: Window, *, newest: bool) -> "Cursor":
        return cls(window, newest, window.end - 1 if newest else window.start, 0)

    @property
    def rest(self) -> Window:
        if self.newest:
            return Window(self.window.start, self.time + 1)
        return Window(self.time, self.window.end)

    def encode(self, scope: str) -> str:
        """`scope` names the connection and the query, so that no other one accepts the cursor."""
        head = _VERSION << 1 | self.newest
        payload = _LAYOUT.pack(head, self.window.start, self.window.end, self.time, self.skip)
        return base64.urlsafe_b64encode(payload + _checksum(payload, scope)).decode()

    @classmethod
    def decode(cls, text: str, scope: str) -> "Cursor":
        try:
            raw = base64.urlsafe_b64decode(text.strip().removeprefix("cursor=").strip('"'))
            payload, checksum = raw[:-_CHECKSUM_BYTES], raw[-_CHECKSUM_BYTES:]
            head, start, end, time, skip = _LAYOUT.unpack(payload)
            is_ours = head >> 1 == _VERSION and checksum == _checksum(payload, scope)
            if is_ours and -LATEST <= start <= time < end <= LATEST:
                return cls(Window(start, end), bool(head & 1), time, skip)
        except (ValueError, struct.error):
            pass
        raise invalid_argument(
            "cursor is damaged, or belongs to another connection or query. "
            "Repeat the earlier call with its cursor unchanged, or leave cursor out."
        )


def _checksum(payload: bytes, scope: str) -> bytes:
    return zlib.crc32(payload + scope.encode(errors="replace")).to_bytes(_CHECKSUM_BYTES)
