"""Follows the messages between a client and a server, and records the tool calls among them."""

import time
from dataclasses import dataclass
from typing import Any

from logsluice._gauge.client.failure import RequestError, result_of
from logsluice._gauge.client.mcp_client import SERVER_INFO_KEY
from logsluice._gauge.recording.recorder import Recorder
from logsluice._gauge.wire import Json, as_list, as_object, dumps


@dataclass(frozen=True)
class _Request:
    method: str
    params: Json
    started: float


class Observer:
    """Use it from one thread at a time."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        # Ids are keyed by their JSON, because 1 and "1" are different requests.
        self._requests: dict[str, _Request] = {}
        self._tasks: dict[str, _Request] = {}
        self._tools: list[Any] = []

    def from_client(self, message: Json) -> None:
        method, params = message.get("method"), as_object(message.get("params"))
        if method == "notifications/cancelled":
            request = self._requests.pop(dumps(params.get("requestId")), None)
            if request and request.method == "tools/call":
                self._record(request, RequestError.cancelled())
        elif isinstance(method, str) and "id" in message:
            self._requests[dumps(message["id"])] = _Request(method, params, time.perf_counter())

    def from_server(self, message: Json) -> None:
        if "method" in message or not (request := self._requests.pop(dumps(message["id"]), None)):
            return
        result = as_object(message.get("result"))
        match request.method:
            case "tools/call" if task := as_object(result.get("task")):
                self._tasks[dumps(task.get("taskId"))] = request
            case "tools/call" if result.get("resultType") == "input_required":
                pass  # The client repeats the call with its answers, and that one is recorded.
            case "tools/call":
                self._record(request, _ending(message))
            case "tasks/result" | "tasks/cancel" as method:
                if call := self._tasks.pop(dumps(request.params.get("taskId")), None):
                    cancelled = method == "tasks/cancel"
                    self._record(call, RequestError.cancelled() if cancelled else _ending(message))
            case "tools/list" if result:
                earlier = self._tools if request.params.get("cursor") is not None else []
                self._tools = earlier + as_list(result.get("tools"))
                self._recorder.note_tools(self._tools)
            case "initialize" | "server/discover" if result:
                stamp = as_object(result.get("_meta")).get(SERVER_INFO_KEY)
                self._recorder.note_server(as_object(result.get("serverInfo", stamp)))

    def awaits_answers(self) -> bool:
        return bool(self._requests)

    def end(self, error: RequestError) -> None:
        """Records the calls that will never be answered."""
        for request in (*self._requests.values(), *self._tasks.values()):
            if request.method == "tools/call":
                self._record(request, error)
        self._requests, self._tasks = {}, {}

    def _record(self, call: _Request, ending: Json | RequestError) -> None:
        duration_ms = (time.perf_counter() - call.started) * 1000
        name, arguments = call.params.get("name", ""), call.params.get("arguments")
        self._recorder.record(
            str(name), {} if arguments is None else arguments, ending, duration_ms
        )


def _ending(response: Json) -> Json | RequestError:
    try:
        return result_of(response)
    except RequestError as error:
        return error
