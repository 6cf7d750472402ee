"""One connection's requests, and what it has learned about its Loki."""

import asyncio
import logging
import ssl
import time
from collections.abc import Mapping
from urllib.parse import quote, urlencode

import httpx

from logsluice._config.connection import ConnectionSettings
from logsluice._core import Masker, gunzip
from logsluice._errors import LogsluiceError
from logsluice._logs.sources.loki import failures
from logsluice._logs.sources.loki.failures import LokiError, Remedy
from logsluice._logs.sources.loki.learned import Learned
from logsluice._logs.sources.loki.pool import Pool
from logsluice._logs.sources.loki.redaction import Scrubber
from logsluice._logs.sources.loki.scope import Scope
from logsluice._logs.sources.loki.tenants import HEADER

_log = logging.getLogger(__name__)

_LONGEST_URL_QUERY = 60_000
_LARGEST_ERROR_BODY = 64 * 1024
# Loki drops the connection of a query that outlasts its write timeout, 30 s by default. So a
# failure this late is a timeout, which the same request would meet again.
_LATE_FAILURE_SECONDS = 20.0


class LokiClient:
    def __init__(self, name: str, settings: ConnectionSettings, masker: Masker | None) -> None:
        self.limits = settings.limits
        self.scrub = Scrubber(settings, masker)
        self.scope = Scope(settings.scope)
        self.learned = self._nothing_learned()
        self._masker = masker
        given = settings.tenant or httpx.Headers(settings.headers, "utf-8").get(HEADER, "")
        self.tenants = [name.strip() for name in given.split("|")]
        self._name = name
        self._base = f"{settings.url}/loki/api/v1/"
        self._slots = asyncio.Semaphore(self.limits.max_concurrent_requests)
        self._pool = Pool(settings)

    def forget_if_expired(self) -> None:
        if self.learned.has_expired:
            self.learned = self._nothing_learned()

    def _nothing_learned(self) -> Learned:
        if "max_entries" in self.limits.given:
            return Learned(entry_cap=self.limits.max_entries, cap_is_known=True)
        return Learned()

    def mask(self, text: str) -> str:
        return self._masker.mask(text)[0] if self._masker else text

    async def close(self) -> None:
        await self._pool.close()

    async def request(
        self, path: str, params: Mapping[str, str], headers: Mapping[str, str]
    ) -> bytes:
        """One attempt. Returns the body of a 200, and raises `LokiError` for anything else."""
        async with self._slots:
            started = time.perf_counter()
            outcome, body = "OPERATION_CANCELLED", b""
            try:
                response, body = await self._exchange(path, params, headers)
                if response.status_code != 200:
                    raise self._refusal(response, body, params)
                outcome = "ok"
                return body
            except LokiError as error:
                outcome = error.code
                is_late = time.perf_counter() - started > _LATE_FAILURE_SECONDS
                if is_late and error.remedy is Remedy.RETRY:
                    raise failures.timed_out() from None
                raise
            finally:
                elapsed = (time.perf_counter() - started) * 1000
                line = "connection=%s path=%s outcome=%s bytes=%d ms=%.0f"
                _log.info(line, self._name, path, outcome, len(body), elapsed)

    async def _exchange(
        self, path: str, params: Mapping[str, str], headers: Mapping[str, str]
    ) -> tuple[httpx.Response, bytes]:
        url, form = self._base + path, urlencode(params, quote_via=quote)
        try:
            async with (
                self._pool.lend() as http,
                asyncio.timeout(self.limits.request_timeout_ms / 1000),
            ):
                # GET comes first, because Loki 2.6.1 loses the form of a POST.
                if len(form) < _LONGEST_URL_QUERY:
                    target = f"{url}?{form}" if form else url
                    async with http.stream("GET", target, headers=headers) as reply:
                        if reply.status_code != 414:
                            return reply, await self._read(reply)
                async with http.stream("POST", url, data=params, headers=headers) as reply:
                    return reply, await self._read(reply)
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            # The cause is dropped: its text may hold the URL.
            raise _transport_failure(error) from None

    async def _read(self, response: httpx.Response) -> bytes:
        is_result = response.status_code == 200
        limit = self.limits.max_http_response_bytes if is_result else _LARGEST_ERROR_BODY
        chunks, size = [], 0
        try:
            async for chunk in response.aiter_raw():
                chunks.append(chunk)
                size += len(chunk)
                if size > limit:
                    break
        except httpx.TransportError:
            raise failures.cut_off() from None
        body = b"".join(chunks)
        if size <= limit and response.headers.get("content-encoding", "").lower() == "gzip":
            try:
                body = await asyncio.to_thread(gunzip, body, limit)
            except LogsluiceError:
                raise failures.cut_off() from None
        if is_result and len(body) > limit:
            raise failures.too_large()
        return body

    def _refusal(
        self, response: httpx.Response, body: bytes, params: Mapping[str, str]
    ) -> LokiError:
        limit = int(params.get("limit", 0))
        error = failures.for_status(response.status_code, body, self.scrub, limit)
        if (wait := response.headers.get("retry-after", "")).isdecimal():
            error.retry_after = float(wait)
        return error


def _transport_failure(error: Exception) -> LokiError:
    if isinstance(error, httpx.ConnectTimeout):
        advice = "Connecting timed out. Check url, the network and any proxy."
        return LokiError("UPSTREAM_TIMEOUT", advice, Remedy.WAIT)
    if isinstance(error, TimeoutError | httpx.TimeoutException):
        return failures.timed_out()
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        advice = "The server's certificate is not trusted or names another host. Set tls.caFile."
        return LokiError("UPSTREAM_CONNECTION_ERROR", advice)
    if cause is not None and not isinstance(cause, ssl.SSLEOFError | ssl.SSLWantReadError):
        advice = "TLS failed. Check http against https in url, and tls.certFile and tls.keyFile."
        return LokiError("UPSTREAM_CONNECTION_ERROR", advice)
    advice = (
        "Loki could not be reached, or the connection broke. Check url, the network, "
        "HTTP_PROXY and NO_PROXY, and whether the server wants a client certificate (tls)."
    )
    return LokiError("UPSTREAM_CONNECTION_ERROR", advice, Remedy.RETRY)
