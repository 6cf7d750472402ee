"""Everything that logsluice switches on in a JVM, so that it can undo its own changes alone."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from logsluice._debug.agent.http import AgentHttp, MissingRoute, unreadable
from logsluice._debug.agent.replies import Captures, Contexts, Mode, checked
from logsluice._debug.findings import DebugError, Finding, Json, Notice

CAPTURE = "/logs/capture"
CONTEXT = "/runtime/async-context"
WATCH = "/runtime/watch"
DIAGNOSTICS = "/sql/diagnostics"

_log = logging.getLogger(__name__)
_NOT_OURS = Notice(
    "ALREADY_RUNNING", "Another client started this earlier. logsluice will leave it running."
)


async def current_mode(http: AgentHttp) -> Json:
    try:
        reply = await http.post(DIAGNOSTICS, {"action": "GET_MODE"}, dict)
    except MissingRoute:
        mode = await _mode_word(http, "/getPrintSqlType")
        return {"previousMode": mode, "mode": mode, "scope": "AGENT"}
    return checked(DIAGNOSTICS, reply, Mode).as_json()


async def _change_mode(http: AgentHttp, mode: str) -> Json:
    try:
        return await http.post(DIAGNOSTICS, {"action": "SET_MODE", "mode": mode}, dict)
    except MissingRoute:
        previous = await _mode_word(http, "/getPrintSqlType")
        mode = await _mode_word(http, "/changePrintSqlType", mode)
        return {"previousMode": previous, "mode": mode, "scope": "AGENT"}


async def _mode_word(http: AgentHttp, route: str, word: str | None = None) -> str:
    mode = (await http.text(route, word)).capitalize()
    if mode not in {"Pretty", "Compress", "No"}:
        raise unreadable(route)
    return mode


def _refuse_to_stop(what: str) -> DebugError:
    message = f"Another client started this {what}, so logsluice does not stop it."
    hint = "Leave it running, or stop it from the client that started it."
    return DebugError("INVALID_ARGUMENT", message, hint=hint)


class Changes:
    """Our changes to one run of one JVM. The agent records no owners, and obeys any STOP."""

    def __init__(self, http: AgentHttp, instance_id: str | None) -> None:
        self._http = http
        self.instance_id = instance_id
        self._captures: dict[tuple[str, str], int | None] = {}
        """`startedAt` by loader and framework; None when the reply to START never came."""
        self._contexts: set[str] = set()
        self._watches: set[str] = set()
        self._mode_before: str | None = None
        self._mode_set: str | None = None

    def __bool__(self) -> bool:
        return bool(self._captures or self._contexts or self._watches or self._mode_set)

    async def start_capture(self, loader: str, framework: str) -> Finding:
        is_ours = not await self._is_foreign_capture(loader, framework)
        if is_ours:
            self._captures[loader, framework] = None
        try:
            reply = await self._capture("START", loader, framework)
        except DebugError as error:
            if error.code in {"INVALID_ARGUMENT", "LOG_CAPTURE_UNAVAILABLE"}:
                self._captures.pop((loader, framework), None)
            raise
        if is_ours:
            self._captures[loader, framework] = reply.get("startedAt")
        return Finding(reply, [] if is_ours else [_NOT_OURS])

    async def stop_capture(self, loader: str, framework: str) -> Finding:
        if await self._is_foreign_capture(loader, framework):
            raise _refuse_to_stop("capture")
        reply = await self._capture("STOP", loader, framework)
        self._captures.pop((loader, framework), None)
        return Finding(reply)

    async def _is_foreign_capture(self, loader: str, framework: str) -> bool:
        key = (loader, framework)
        status = await self._http.post(CAPTURE, {"action": "STATUS"}, dict)
        for capture in checked(CAPTURE, status, Captures).sessions:
            if (capture.get("classLoaderIdentity"), capture.get("framework")) == key:
                # With another start time, someone stopped ours and started their own.
                return self._captures.get(key, -1) not in {None, capture.get("startedAt")}
        return False

    async def _capture(self, action: str, loader: str, framework: str) -> Json:
        request = {"action": action, "classLoaderIdentity": loader, "framework": framework}
        return await self._http.post(CAPTURE, request, dict)

    async def set_mode(self, mode: str) -> Finding:
        before = (await current_mode(self._http))["mode"]
        if before != self._mode_set:
            self._mode_before = before
        self._mode_set = mode
        return Finding(await _change_mode(self._http, mode))

    async def async_context(self, request: Json) -> Finding:
        listing = {"action": "LIST", "agentInstanceId": request["agentInstanceId"]}
        listed = checked(CONTEXT, await self._http.post(CONTEXT, listing, dict), Contexts)
        if request["action"] == "LIST":
            return Finding(listed.as_json())
        foreign = {entry.get("contextId") for entry in listed.contexts} - self._contexts
        if request["action"] == "STOP" and request["contextId"] in foreign:
            raise _refuse_to_stop("context")
        reply = await self._http.post(CONTEXT, request, dict)
        if reply.get("contextId") in foreign:
            return Finding(reply, [_NOT_OURS])
        if request["action"] == "START" and "contextId" in reply:
            self._contexts.add(reply["contextId"])
        elif reply.get("state") != "CLEANUP_FAILED":
            self._contexts.discard(request.get("contextId", ""))
        return Finding(reply)

    async def method_watch(self, request: Json) -> Finding:
        reply = await self._http.post(WATCH, request, dict)
        if request["action"] == "START" and "watchId" in reply:
            self._watches.add(reply["watchId"])
        elif reply.get("state") == "RELEASED":
            self._watches.discard(request.get("watchId", ""))
        return Finding(reply)

    async def undo(self) -> None:
        """Tries every step, even after one has failed."""
        ours = {"agentInstanceId": self.instance_id}
        steps: list[Callable[[], Awaitable[object]]] = [self._restore_mode]
        steps += [partial(self.stop_capture, *key) for key in self._captures]
        for context_id in self._contexts:
            request = ours | {"action": "STOP", "contextId": context_id}
            steps.append(partial(self.async_context, request))
        for watch_id in self._watches:
            request = ours | {"action": "RELEASE", "watchId": watch_id}
            steps.append(partial(self.method_watch, request))
        for step in steps:
            try:
                await step()
            except DebugError as error:
                _log.warning("a change to a DebugTools agent was not undone: %s", error.code)

    async def _restore_mode(self) -> None:
        if self._mode_before is None or self._mode_before == self._mode_set:
            return
        if (await current_mode(self._http))["mode"] == self._mode_set:
            await _change_mode(self._http, self._mode_before)
