"""Loki's read API for one call: typed requests, with retries and pacing."""

import asyncio
import random
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import orjson

from logsluice._core import Batch, parse_streams
from logsluice._errors import LogsluiceError
from logsluice._logs.caveats import Caveat, Caveats, Kind
from logsluice._logs.sources.base import Series
from logsluice._logs.sources.loki import failures
from logsluice._logs.sources.loki.client import LokiClient
from logsluice._logs.sources.loki.failures import LokiError, Remedy
from logsluice._logs.sources.loki.pacing import Throttle
from logsluice._logs.time import MILLISECOND, SECOND, Window

_T = TypeVar("_T")

_ATTEMPTS = 5
_ATTEMPTS_ONCE_UNDER_WAY = 8
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 10.0
_MOST_WARNINGS = 8
# A smaller body is read in less time than it takes to hand it to a thread.
_THREADED_FROM_BYTES = 256 * 1024
_CATEGORIZE = {"X-Loki-Response-Encoding-Flags": "categorize-labels"}


@dataclass(frozen=True)
class Page:
    """One reply to a log query. When it is full it may have gaps; see docs/exports.md."""

    batch: Batch
    """The entries inside the window that was asked for."""
    received: Batch
    """With those from the nanosecond before it."""
    is_full: bool
    body_bytes: int


class LokiApi:
    def __init__(self, client: LokiClient, *, metadata_apart: bool) -> None:
        self.client = client
        self.caveats = Caveats()
        self._log_headers = _CATEGORIZE if metadata_apart else {}
        self._throttle = Throttle(client.limits.max_concurrent_requests)
        self._attempts = _ATTEMPTS

    def be_patient(self) -> None:
        """A long read that is under way has more to lose by giving up than by waiting."""
        self._attempts = _ATTEMPTS_ONCE_UNDER_WAY

    async def fetch(self, query: str, window: Window, limit: int, *, newest: bool = False) -> Page:
        """Asks for `limit` entries, or for as many as Loki's entry cap turns out to allow."""
        # Loki 3 omits a chunk's last line when it lies on a `start` that is a whole millisecond.
        start = window.start - (window.start % MILLISECOND == 0)
        direction = "backward" if newest else "forward"
        params = {"query": query, "direction": direction, **_bounds(Window(start, window.end))}

        def decode(body: bytes) -> Page:
            received, warnings = parse_streams(body, newest_first=newest)
            self._pass_on(warnings)
            inside = received.count_within(window.start, window.end) == len(received)
            batch = received if inside else Batch.merge([received], window.start, window.end)
            return Page(batch, received, len(received) >= limit, len(body))

        while True:
            limit = min(limit, self.client.entry_cap)
            try:
                return await self._get(
                    "query_range", params | {"limit": str(limit)}, decode, self._log_headers
                )
            except LokiError:
                if self.client.entry_cap >= limit:
                    raise

    async def try_entry_cap(self, query: str, moment: int, wanted: int) -> None:
        """Learns whether Loki allows `wanted` entries, from a window that is all but empty."""
        params = {"query": query, "limit": str(wanted), **_bounds(Window(moment, moment + 1))}
        try:
            await self._get("query_range", params, parse_streams)
        except LokiError as error:
            if error.code != "UPSTREAM_BAD_REQUEST":
                raise
        else:
            self.client.entry_cap = wanted
        self.client.cap_is_known = True

    async def instant(self, query: str, moment: int) -> list[Series]:
        return await self._get_json("query", {"query": query, "time": _time(moment)}, _series)

    async def range(self, query: str, window: Window, step: int) -> list[Series]:
        """Both ends of `window` are evaluation times."""
        seconds = str(step // SECOND) if step % SECOND == 0 else f"{step / SECOND:.3f}"
        params = {"query": query, "step": seconds, **_bounds(window)}
        return await self._get_json("query_range", params, _series)

    async def names(self, path: str, window: Window) -> list[str]:
        return await self._get_json(path, _bounds(window), lambda data: [*map(_text, _list(data))])

    async def label_sets(self, selector: str, window: Window) -> list[dict[str, str]]:
        params = {"match[]": selector, **_bounds(window)}
        return await self._get_json("series", params, lambda data: [*map(_labels, _list(data))])

    async def version(self) -> tuple[int, int] | None:
        """None when a gateway hides it, or the build does not carry a release number."""
        try:
            async with self._throttle.slot():
                body = await self.client.request("status/buildinfo", {}, {})
        except LokiError:
            return None
        found = re.search(rb'"version"\s*:\s*"v?([0-9]{1,3})\.([0-9]{1,3})\.', body)
        return (int(found[1]), int(found[2])) if found else None

    async def _get_json(
        self, path: str, params: Mapping[str, str], read: Callable[[Any], _T]
    ) -> _T:
        def decode(body: bytes) -> _T:
            document = orjson.loads(body)
            if document["status"] != "success":
                raise ValueError("not a success")
            self._pass_on([*map(_text, _list(document.get("warnings")))])
            return read(document.get("data"))

        return await self._get(path, params, decode)

    async def _get(
        self,
        path: str,
        params: Mapping[str, str],
        decode: Callable[[bytes], _T],
        headers: Mapping[str, str] | None = None,
    ) -> _T:
        attempt = 0
        while True:
            try:
                body = await self._attempt(path, params, headers or {})
                return await self._decode(body, decode, wanted_logs="limit" in params)
            except LokiError as error:
                attempt += 1
                if error.remedy is not Remedy.RETRY:
                    raise
                if attempt >= self._attempts:
                    # A reply that is cut off every time is too long for something on its way.
                    if error.code == "UPSTREAM_INVALID_RESPONSE":
                        error.remedy = Remedy.ASK_FOR_LESS
                    raise
                pause = _FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.25, 0.5)
                await asyncio.sleep(min(max(pause, error.retry_after), _LONGEST_PAUSE_SECONDS))

    async def _attempt(
        self, path: str, params: Mapping[str, str], headers: Mapping[str, str]
    ) -> bytes:
        async with self._throttle.slot() as allowed:
            started = time.monotonic()
            try:
                body = await self.client.request(path, params, headers)
            except LokiError as error:
                if error.code in {
                    "UPSTREAM_RATE_LIMITED",
                    "UPSTREAM_UNAVAILABLE",
                    "UPSTREAM_TIMEOUT",
                }:
                    self._throttle.overloaded(allowed)
                raise
            self._throttle.answered(time.monotonic() - started)
            return body

    async def _decode(self, body: bytes, decode: Callable[[bytes], _T], *, wanted_logs: bool) -> _T:
        try:
            if len(body) < _THREADED_FROM_BYTES:
                return decode(body)
            return await asyncio.to_thread(decode, body)
        except (LogsluiceError, ValueError, TypeError, LookupError, AttributeError, OverflowError):
            raise failures.for_unreadable_body(
                body, self.client.scrub, wanted_logs=wanted_logs
            ) from None

    def _pass_on(self, warnings: list[str]) -> None:
        for warning in warnings[:_MOST_WARNINGS]:
            self.caveats.add(
                Caveat(Kind.LOKI_WARNING, facts={"detail": self.client.scrub(warning)})
            )


def _time(moment: int) -> str:
    """Loki takes a number of up to ten characters for seconds."""
    return f"{moment:019}"


def _bounds(window: Window) -> dict[str, str]:
    return {"start": _time(window.start), "end": _time(window.end)}


def _list(data: Any) -> list[Any]:
    if not isinstance(data, list | None):
        raise TypeError("not a list")
    return data or []


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("not a string")
    return value


def _labels(data: Any) -> dict[str, str]:
    return {name: _text(value) for name, value in (data or {}).items()}


def _series(data: Any) -> list[Series]:
    kind = data["resultType"]
    result = [{"value": data["result"]}] if kind == "scalar" else _list(data["result"])
    if kind not in {"vector", "matrix", "scalar"}:
        raise ValueError("not a metric result")
    return [
        Series(
            _labels(each.get("metric")),
            [
                (round(seconds * 1000) * MILLISECOND, float(value))
                for seconds, value in (each["values"] if kind == "matrix" else [each["value"]])
            ],
        )
        for each in result
    ]
