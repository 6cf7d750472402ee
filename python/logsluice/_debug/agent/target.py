"""One configured agent."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from logsluice._config.debug import AgentSettings
from logsluice._debug.agent import evidence
from logsluice._debug.agent.changes import CAPTURE, Changes, current_mode
from logsluice._debug.agent.http import AgentHttp, MissingRoute, timed_out
from logsluice._debug.agent.replies import Capabilities, ClassCheck, Loaders, checked
from logsluice._debug.findings import (
    DebugError,
    Finding,
    Json,
    Notice,
    Parts,
    newest_records,
    page_of,
)
from logsluice._debug.target import CaptureAction, ConnectionEntry, Selection, SortKey, SqlMode
from logsluice._errors import invalid_argument

_PROBE_SECONDS = 3
_CLEANUP_SECONDS = 5
_log = logging.getLogger(__name__)


class AgentTarget:
    def __init__(self, settings: AgentSettings) -> None:
        self._settings = settings
        self._http = AgentHttp(settings)
        self._changes = Changes(self._http, None)
        self._changing = asyncio.Lock()
        self._default_loader: Json | None = None
        self._was_seen = False
        self._has_restarted = False

    async def identify(self) -> Capabilities | MissingRoute:
        """Asks which run of the JVM is there. An agent before 5.3.1 cannot say."""
        found: Capabilities | MissingRoute
        try:
            reply = await self._http.post("/capabilities", {}, dict)
            found = checked("/capabilities", reply, Capabilities)
        except MissingRoute as missing:
            found = missing
        instance_id = found.agent_instance_id if isinstance(found, Capabilities) else None
        if self._changes.instance_id != instance_id:
            self._changes, self._default_loader = Changes(self._http, instance_id), None
            self._has_restarted = self._was_seen
        self._was_seen = True
        return found

    async def connection(self, *, detailed: bool = False) -> ConnectionEntry:
        url = urlsplit(self._settings.url)
        port = url.port or (443 if url.scheme == "https" else 80)
        remark = self._settings.description or ""
        entry = ConnectionEntry(None, url.hostname or "", port, "CONNECTED", remark)
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                agent = await self.identify()
                return await self._with_details(entry, agent) if detailed else entry
        except TimeoutError:
            problem = timed_out()
        except DebugError as error:
            problem = error
        # A paused JVM stays active. Otherwise a call without an id would go to another target.
        return replace(
            entry,
            state="RECONNECTING" if problem.code == "TIMEOUT" else "DISCONNECTED",
            remark=f"{problem.message} {problem.hint or ''}".strip(),
        )

    async def _with_details(
        self, entry: ConnectionEntry, agent: Capabilities | MissingRoute
    ) -> ConnectionEntry:
        # The class loaders are not asked for: the agent lists them once and for good, so asking
        # while the application starts would hide its loader.
        if isinstance(agent, Capabilities):
            entry = replace(entry, pid=agent.as_json().get("processId"))
        with suppress(MissingRoute):
            entry = replace(entry, application_name=await self.application_name())
            entry = replace(entry, sql_mode=(await current_mode(self._http))["mode"])
        return replace(entry, default_class_loader=self._default_loader)

    async def application_name(self) -> str:
        return await self._http.text("/getApplicationName")

    async def logs(self, selection: Selection) -> Finding:
        agent = await self._identify_for(selection)
        records = await evidence.recent_logs(self._http, selection)
        notices = _limit_notices(records, selection)
        if not (isinstance(agent, Capabilities) and agent.capabilities.get("logs.business")):
            message = (
                "No capture is active, so the application's own new logs are missing. Start one "
                "with manage_business_log_capture, which needs agent 5.3.1."
            )
            notices.append(Notice("CAPTURE_OFF", message))
        return self._noting_restart(newest_records(records, notices))

    async def sql(self, selection: Selection) -> Finding:
        await self._identify_for(selection)
        records = await evidence.recent_sql(self._http, selection)
        notices = _limit_notices(records, selection) + await evidence.sql_gaps(self._http)
        return self._noting_restart(newest_records(records, notices))

    async def _identify_for(self, selection: Selection) -> Capabilities | MissingRoute:
        agent = await self.identify()
        if selection.invocation_id and isinstance(agent, MissingRoute):
            raise evidence.cannot_filter_by_invocation()
        return agent

    async def aggregate(self, since: int, limit: int, sort_by: SortKey) -> Finding:
        await self.identify()
        return self._noting_restart(await evidence.aggregate(self._http, since, limit, sort_by))

    async def log_capture(self, action: CaptureAction, loader: str, framework: str) -> Finding:
        if action != "STATUS" and not (loader and framework):
            raise invalid_argument(
                f"{action} needs classLoaderIdentity, from find_class_loaders, and framework."
            )
        await self.identify()
        if action == "STATUS":
            status = await self._http.post(CAPTURE, {"action": action}, dict)
            return self._noting_restart(Finding(status))
        step = Changes.start_capture if action == "START" else Changes.stop_capture
        return await self._change(lambda changes: step(changes, loader, framework))

    async def sql_mode(self, new_mode: SqlMode | None) -> Finding:
        await self.identify()
        if new_mode is None:
            finding = self._noting_restart(Finding(await current_mode(self._http)))
        else:
            finding = await self._change(lambda changes: changes.set_mode(new_mode))
        return replace(finding, notices=finding.notices + await evidence.sql_gaps(self._http))

    async def capabilities(self) -> Finding:
        agent = await self.identify()
        if isinstance(agent, MissingRoute):
            raise agent
        return self._noting_restart(Finding(agent.as_json()))

    async def class_loaders(self, class_name: str, offset: int, limit: int) -> Finding:
        await self.identify()
        loaders = checked("/allClassLoader", await self._http.get("/allClassLoader"), Loaders)
        items: list[Json] = []
        for loader in sorted(loaders.item_list, key=lambda each: (each.name, each.identity)):
            item = {"identity": loader.identity, "name": loader.name}
            if loader.identity == loaders.default_identity:
                self._default_loader = item
            items.append({**item, "canLoadClass": None})
        for entry in items[offset : offset + limit] if class_name else []:
            route = "/classLoader/hasClass"
            request = {"className": class_name, "classLoaderIdentity": entry["identity"]}
            reply = await self._http.post(route, request, dict)
            entry["canLoadClass"] = checked(route, reply, ClassCheck).exists
        return self._noting_restart(page_of(items, offset, limit, []))

    async def async_context(self, request: Json) -> Finding:
        await self._require("evidence.selectedExecutorPropagation")
        return await self._change(lambda changes: changes.async_context(request))

    async def method_watch(self, request: Json) -> Finding:
        await self._require("runtime.watch")
        finding = await self._change(lambda changes: changes.method_watch(request))
        return replace(finding, parts=_first_events(finding.data))

    async def _require(self, capability: str) -> None:
        agent = await self.identify()
        if isinstance(agent, Capabilities) and agent.capabilities.get(capability) is False:
            message = f"This JVM cannot retransform classes, so it lacks {capability}."
            hint = "Start the JVM with the agent as a -javaagent."
            raise DebugError("CAPABILITY_UNAVAILABLE", message, hint=hint)

    async def _change(self, step: Callable[[Changes], Awaitable[Finding]]) -> Finding:
        async def alone() -> Finding:
            async with self._changing:
                return await step(self._changes)

        # A cancelled call still takes effect in the JVM, so it must still be recorded.
        return self._noting_restart(await asyncio.shield(alone()))

    def _noting_restart(self, finding: Finding) -> Finding:
        if not self._has_restarted:
            return finding
        self._has_restarted = False
        message = (
            "The JVM has restarted since the last call. Its records, captures, watches and class "
            "loader identities from before are gone."
        )
        return replace(finding, notices=[Notice("TARGET_RESTARTED", message), *finding.notices])

    async def close(self) -> None:
        """Undoes our changes, unless the JVM that had them is gone."""
        try:
            async with asyncio.timeout(_CLEANUP_SECONDS), self._changing:
                if self._changes:
                    await self.identify()
                    await self._changes.undo()
        except (DebugError, TimeoutError):
            _log.warning("a DebugTools agent did not answer, so changes to it were not undone")


def _limit_notices(records: list[Json], selection: Selection) -> list[Notice]:
    message = "The limit was reached, so the agent may hold older matches."
    return [Notice("LIMIT_REACHED", message)] if len(records) >= selection.limit else []


def _first_events(reply: Json) -> Parts | None:
    events = reply.get("events")
    if not events:
        return None
    events = sorted(events, key=lambda event: event["cursor"])

    def keep(count: int) -> Json:
        return reply | {"events": events[:count], "nextCursor": events[count - 1]["cursor"]}

    return Parts(len(events), keep, "events are left out. Pass nextCursor as afterCursor.")
