"""The HTTP connections to one Loki: credentials, TLS, and keeping them open."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http.cookiejar import CookieJar

import certifi
import httpx

from logsluice._config.connection import ConnectionSettings, Tls
from logsluice._core import VERSION
from logsluice._errors import LogsluiceError
from logsluice._logs.sources.loki.redaction import authorization


class Pool:
    """Each request has a client to itself, which is closed unless the request ends well.

    A shared httpx client keeps for ever the socket of a request that is cancelled as it connects.
    """

    def __init__(self, settings: ConnectionSettings) -> None:
        self._headers = _headers(settings)
        self._cookies = CookieJar()
        self._timeout = httpx.Timeout(None, connect=settings.limits.connect_timeout_ms / 1000)
        # Loading the trusted certificates is slow, and plain HTTP needs none.
        if (settings.url or "").lower().startswith("https"):
            self._tls = _tls_context(settings.tls or Tls())
        else:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # The first is made now, so that a wrong proxy setting shows at once.
        self._idle = [self._new_client()]

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[httpx.AsyncClient]:
        client = self._idle.pop() if self._idle else self._new_client()
        try:
            yield client
        except BaseException:
            await client.aclose()
            raise
        self._idle.append(client)

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    def _new_client(self) -> httpx.AsyncClient:
        try:
            return httpx.AsyncClient(
                headers=self._headers,
                cookies=self._cookies,
                verify=self._tls,
                timeout=self._timeout,
            )
        except (ValueError, ImportError, httpx.InvalidURL):
            advice = (
                "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY is malformed, or names a SOCKS "
                "proxy. Give an HTTP proxy."
            )
            raise LogsluiceError("CONFIGURATION_ERROR", advice) from None


def _headers(settings: ConnectionSettings) -> httpx.Headers:
    headers = httpx.Headers(
        {
            "Accept-Encoding": "gzip",
            "Cache-Control": "no-cache",
            "User-Agent": f"logsluice/{VERSION}",
        },
        "utf-8",
    )
    given = {"X-Scope-OrgID": settings.tenant, "Authorization": authorization(settings)}
    for name, value in [*settings.headers.items(), *given.items()]:
        if value is not None:
            headers[name] = value.strip()
    return headers


def _tls_context(tls: Tls) -> ssl.SSLContext:
    key = "caFile"
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        if tls.ca_file is None:
            context.load_verify_locations(certifi.where())
        key = "certFile and tls.keyFile"
        if tls.cert_file:
            # Without a password, OpenSSL would ask for one on the protocol's own stdin.
            context.load_cert_chain(tls.cert_file, tls.key_file, password="")
    except OSError:
        advice = f"tls.{key}: name readable PEM files; a key must not be encrypted"
        raise LogsluiceError("CONFIGURATION_ERROR", advice) from None
    return context
