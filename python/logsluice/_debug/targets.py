"""Every target, and the rules for choosing the one that a call is about."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace

from logsluice._config.debug import DebugToolsSettings
from logsluice._debug.agent.http import MissingRoute
from logsluice._debug.agent.target import AgentTarget
from logsluice._debug.findings import DebugError, Finding, Json, Notice, Parts
from logsluice._debug.history.layout import HistoryFolders
from logsluice._debug.history.reader import History, HistoryFilter
from logsluice._debug.masking import Secrets
from logsluice._debug.otlp.losses import now_millis
from logsluice._debug.otlp.receiver import Receiver
from logsluice._debug.otlp.service import Service
from logsluice._debug.target import SortKey, Target
from logsluice._errors import quoted

_log = logging.getLogger(__name__)
# How long a loss of an unknown sender is mentioned. A sender that still fails renews it.
_RECENT_LOSS_MILLIS = 120_000
_MOST_FILES_OFFERED = 20
_NOT_CONFIGURED = (
    "No target is configured. Add to connections.json, in ~/.loki-mcp-server or at "
    'LOKI_MCP_CONNECTIONS_FILE: {"debugTools": {"otlp": {"listen": "127.0.0.1:4318"}}} for any '
    'application with OpenTelemetry, or {"debugTools": {"agents": {"NAME": {"url": "..."}}}} for '
    "a DebugTools agent. Then restart this server."
)


@asynccontextmanager
async def open_targets(settings: DebugToolsSettings) -> AsyncIterator["Targets"]:
    targets = Targets(settings)
    try:
        yield targets
    finally:
        closing = asyncio.ensure_future(targets.close())
        try:
            await asyncio.shield(closing)
        except asyncio.CancelledError:
            # Clients close stdin and soon afterwards send SIGTERM, which lands here.
            await closing
            raise


class Targets:
    def __init__(self, settings: DebugToolsSettings) -> None:
        self.secrets = Secrets(settings.masking)
        self._folders = HistoryFolders.of(settings)
        self._agents = {name: AgentTarget(agent) for name, agent in settings.agents.items()}
        self._receiver = None
        if settings.otlp is not None:
            self._receiver = Receiver(settings.otlp, self._folders, self.secrets)
            self._receiver.start()
            for problem in self._receiver.problems.values():
                _log.warning(problem)

    async def close(self) -> None:
        closing = [agent.close() for agent in self._agents.values()]
        if self._receiver is not None:
            closing.append(self._receiver.close())
        await asyncio.gather(*closing)

    async def run(
        self, connection_id: str, operation: Callable[[Target], Awaitable[Finding]]
    ) -> Finding:
        return self._explained(await operation(await self._chosen(connection_id)))

    async def aggregate(
        self, connection_id: str, project_path: str, since: int, limit: int, sort_by: SortKey
    ) -> Finding:
        """An agent that cannot aggregate may still write history files, which are then used."""
        target = await self._chosen(connection_id)
        try:
            return self._explained(await target.aggregate(since, limit, sort_by))
        except MissingRoute as missing:
            assert isinstance(target, AgentTarget)
            history, name = self.history(project_path), await target.application_name()
            group = history.aggregate_application
            if finding := await asyncio.to_thread(group, name, since, limit, sort_by):
                return finding
            raise await asyncio.to_thread(_no_history, missing, name, history) from None

    async def read_requests(
        self,
        connection_id: str,
        read: Callable[[list[Service]], Awaitable[Finding]],
        *,
        across: bool,
    ) -> Finding:
        """Reads the named service, or every service if none is named or `across` is set."""
        services = self._services()
        if connection_id in self._agents or not (connection_id or services):
            await self._chosen(connection_id)
            message = "Requests come from OpenTelemetry, and this connection is a DebugTools agent."
            how = self._how_to_connect() if self._receiver else "Then set debugTools.otlp."
            hint = f"Start the application with OpenTelemetry as well. {how}"
            raise DebugError("CAPABILITY_UNAVAILABLE", message, hint=hint)
        named = await self._services_called(connection_id) if connection_id else services
        return self._explained(await read(list((services if across else named).values())))

    async def connections(self) -> Finding:
        entries = await _describe(self._all(), detailed=True)
        notices = self._recent_notices()
        if not entries and not (self._receiver and not self._receiver.how_to_send()):
            notices.append(Notice("NO_CONNECTION", self._how_to_connect()))

        def keep(count: int) -> Json:
            return {"count": len(entries), "connections": entries[:count]}

        parts = Parts(len(entries), keep, "connections are left out.")
        return Finding(keep(len(entries)), notices, parts)

    def history(self, project_path: str) -> History:
        return History(self._folders, self.secrets, project_path)

    async def narrowed(self, wanted: HistoryFilter, connection_id: str) -> HistoryFilter:
        """Narrows to a service's files. An agent's folder need not bear any name that we know."""
        if not connection_id or connection_id in self._agents:
            return wanted
        service = next(iter((await self._services_called(connection_id)).values()))
        return replace(wanted, application=wanted.application or service.key.name)

    def _services(self) -> dict[str, Service]:
        if self._receiver is None:
            return {}
        # The port may have come free since the last try.
        self._receiver.start()
        return self._receiver.services.by_id(taken=self._agents)

    def _all(self) -> dict[str, Target]:
        return {**self._agents, **self._services()}

    def _recent_notices(self) -> list[Notice]:
        return self._receiver.notices(now_millis() - _RECENT_LOSS_MILLIS) if self._receiver else []

    def _explained(self, finding: Finding) -> Finding:
        """What went wrong for unknown senders matters only where it can explain a silence."""
        codes = {notice.code for notice in finding.notices}
        if "NOTHING_RECEIVED" not in codes:
            return finding
        reasons = [notice for notice in self._recent_notices() if notice.code not in codes]
        return replace(finding, notices=finding.notices + reasons)

    async def _chosen(self, connection_id: str) -> Target:
        return await self._named(connection_id) if connection_id else await self._only_one()

    async def _named(self, connection_id: str) -> Target:
        if connection_id in self._agents:
            return self._agents[connection_id]
        services = await self._services_called(connection_id)
        running = {name: each for name, each in services.items() if not each.has_ended}
        return await _the_one(running or _last_runs(services))

    async def _services_called(self, connection_id: str) -> dict[str, Service]:
        services = self._services()
        if connection_id in services:
            return {connection_id: services[connection_id]}
        # `name` and `name@instance` both stay valid, whichever of them the list shows now.
        matching = {
            name: each
            for name, each in services.items()
            if connection_id in {each.key.name, f"{each.key.name}@{each.key.instance}"}
        }
        if not matching:
            message = f"No connection has the id {quoted(connection_id)}."
            options = _options(await _describe(self._all()))
            hint = self._how_to_connect()
            raise DebugError("CONNECTION_NOT_FOUND", message, hint=hint, options=options)
        return matching

    async def _only_one(self) -> Target:
        targets = self._all()
        entries = await _describe(targets)
        active = {e["connectionId"]: targets[e["connectionId"]] for e in entries if e["active"]}
        if candidates := active or _last_runs(self._services()):
            return await _the_one(candidates)
        raise DebugError(
            "NO_CONNECTION",
            "No connection is active.",
            hint=self._how_to_connect(),
            retryable=bool(self._agents or self._receiver),
            options=_options(entries),
        )

    def _how_to_connect(self) -> str:
        advice = [notice.message for notice in self._receiver.notices()] if self._receiver else []
        if self._receiver and (how := self._receiver.how_to_send()):
            advice.append(how)
        if self._agents:
            advice.append("A DebugTools agent is active while its JVM runs with server=true.")
        return " ".join(advice) or _NOT_CONFIGURED


def _no_history(missing: MissingRoute, application: str, history: History) -> DebugError:
    message = f"{missing.message} No history file of {quoted(application)} is on this machine."
    hint = (
        "Start the agent with printSql=Compress and autoSaveSql=true. Its folder may have another "
        "name: find the file with read_sql_history, and pass it here as historyId."
    )
    options = [
        {"id": file.history_id, "name": file.application or file.history_id, "type": file.layout}
        for file in history.files()[:_MOST_FILES_OFFERED]
    ]
    return DebugError(missing.code, message, hint=hint, options=options)


def _last_runs(ended: dict[str, Service]) -> dict[str, Service]:
    """The latest instance of each service: after a crash, its records are what is wanted."""
    by_age = sorted(ended.items(), key=lambda item: item[1].last_seen)
    return dict({service.key.name: (name, service) for name, service in by_age}.values())


async def _the_one(candidates: Mapping[str, Target]) -> Target:
    if len(candidates) == 1:
        return next(iter(candidates.values()))
    raise DebugError(
        "CONNECTION_AMBIGUOUS",
        f"{len(candidates)} connections could be meant.",
        hint="Pass one of availableOptions as connectionId.",
        options=_options(await _describe(candidates)),
    )


async def _describe(targets: Mapping[str, Target], *, detailed: bool = False) -> list[Json]:
    found = await asyncio.gather(*(each.connection(detailed=detailed) for each in targets.values()))
    return [connection.as_json(name) for name, connection in zip(targets, found, strict=True)]


def _options(entries: list[Json]) -> list[Json]:
    return [
        {
            "id": entry["connectionId"],
            "name": entry["applicationName"] or entry["connectionId"],
            "type": entry["source"],
            "state": entry["state"],
            "hint": entry["remark"],
        }
        for entry in entries
    ]
