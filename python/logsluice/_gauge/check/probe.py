"""What the checks share: a client that is replaced when it breaks, and their findings."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from logsluice._gauge.check.framing import Framing
from logsluice._gauge.client.declaration import (
    CAPABLE,
    STATELESS_REVISION,
    Declaration,
    decline,
)
from logsluice._gauge.client.failure import Kind, RequestError
from logsluice._gauge.client.mcp_client import McpClient
from logsluice._gauge.client.target import Target
from logsluice._gauge.connecting import describe_failure
from logsluice._gauge.masking import Secrets
from logsluice._gauge.protocol.methods import TOOLS, Listing
from logsluice._gauge.protocol.shapes import result_fault
from logsluice._gauge.settings import Settings
from logsluice._gauge.wire import Json

MAX_FINDINGS = 20
"""Of one check, the worst first."""

_SHOWN_CHARACTERS = 500
_STDERR_CHARACTERS = 300
_STATUSES = {"error": "failed", "warning": "warning", "info": "passed", "untested": "untested"}


class Finding(NamedTuple):
    severity: str
    message: str


Findings = AsyncIterator[Finding]


def error(message: str) -> Finding:
    """A client may fail on this."""
    return Finding("error", message)


def warning(message: str) -> Finding:
    """The protocol advises against this, but clients cope."""
    return Finding("warning", message)


def info(message: str) -> Finding:
    return Finding("info", message)


def untested(message: str) -> Finding:
    return Finding("untested", message)


class Probe:
    def __init__(self, target: Target, settings: Settings, revision: str | None) -> None:
        self.target = target
        self.settings = settings
        self.asked_revision = revision
        self.is_greeted = False
        self.reports: list[Json] = []
        self.entries: dict[Listing, list[Any]] = defaultdict(list)
        self.framings: list[Framing] = []
        self._declared = CAPABLE
        if revision:
            stateless = revision >= STATELESS_REVISION
            self._declared = replace(CAPABLE, protocol_version=revision, stateless=stateless)
        self._secrets = Secrets(target)
        self.client = self._new_client()
        self._is_stuck = False

    async def run(
        self, name: str, check: Callable[["Probe"], Findings], *, connected: bool = True
    ) -> None:
        """A request that fails within `check` fails the check, and the next gets a new client."""
        found: list[Finding] = []
        try:
            if connected and self.is_greeted and (self._is_stuck or self.client.channel.lost):
                await self._reconnect()
            async for finding in check(self):
                found.append(finding)
        except RequestError as failure:
            self._is_stuck = failure.kind in (Kind.TIMEOUT, Kind.CONNECTION_LOST)
            found.append(error(self.words(failure)))
        order = list(_STATUSES)
        found = sorted(dict.fromkeys(found), key=lambda finding: order.index(finding.severity))
        if len(found) > MAX_FINDINGS:
            found[MAX_FINDINGS:] = [info(f"{len(found) - MAX_FINDINGS} more are not shown.")]
        self.reports.append(
            {
                "name": self.masked(name),
                "status": _STATUSES[found[0].severity] if found else "passed",
                "findings": [{"severity": s, "message": self.masked(said)} for s, said in found],
            }
        )

    async def ask(self, method: str, params: Json) -> Json | RequestError:
        """The result, or the server's JSON-RPC error. Any other ending is raised."""
        try:
            async with self.client.within(self.settings.connect_seconds, method):
                return await self.client.request(method, params)
        except RequestError as refusal:
            if refusal.rpc_code is None:
                raise
            return refusal

    async def call(self, method: str, name: str, arguments: Json) -> Json | RequestError:
        """As `ask`. A server that wants input which Gauge cannot give is not at fault either."""
        self._secrets.learn(arguments)
        try:
            return await self.client.call(name, arguments, self.settings.call_seconds, None, method)
        except RequestError as refusal:
            if refusal.rpc_code is None and refusal.kind is not Kind.INPUT_REQUIRED:
                raise
            return refusal

    def faults(self, method: str, result: Json, about: str = "") -> Iterator[Finding]:
        if fault := result_fault(method, result, self.client.revision):
            yield error(about + fault)

    def other_client(self, target: Target, declared: Declaration | None = None) -> McpClient:
        return McpClient(target, declared or self._declared, decline)

    def words(self, failure: RequestError) -> str:
        said = describe_failure(failure, self._secrets)
        message: str = said["message"][: _SHOWN_CHARACTERS - _STDERR_CHARACTERS // 2]
        if "stderr" in said and failure.rpc_code is None:
            return f"{message} Its stderr ends: {said['stderr'][-_STDERR_CHARACTERS:]}"
        return message

    def masked(self, text: str) -> str:
        text = self._secrets.value(text)
        most = _SHOWN_CHARACTERS + _STDERR_CHARACTERS
        return text if len(text) <= most else f"{text[:most]}…"

    async def close(self) -> None:
        await self.client.close()

    async def _reconnect(self) -> None:
        await self.client.close()
        self.client = self._new_client()
        await self.client.greet(self.settings.connect_seconds)
        self.client.tools, self._is_stuck = self.entries[TOOLS], False

    def _new_client(self) -> McpClient:
        client = self.other_client(self.target)
        self.framings.append(Framing(client))
        return client
