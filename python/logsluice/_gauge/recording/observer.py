"""Follows the messages between a client and a server, and records what a replay needs of them."""

import time
from dataclasses import dataclass
from typing import Any

from logsluice._gauge.client.declaration import Declaration, server_info_in
from logsluice._gauge.client.failure import RequestError, result_of
from logsluice._gauge.protocol.methods import LISTINGS, NAME_KEYS, Listing, needs_input
from logsluice._gauge.recording.recorder import Recorder
from logsluice._gauge.wire import Json, as_list, as_object, as_text, dumps


@dataclass(frozen=True)
class _Request:
    method: str
    params: Json
    started: float

    @property
    def subject(self) -> tuple[str, str]:
        return self.method, str(self.params.get(NAME_KEYS[self.method], ""))


@dataclass(frozen=True)
class _Question:
    method: str
    params: Json
    during_call: bool = True


@dataclass(frozen=True)
class _Paused:
    """A call whose result was `input_required`. The client sends it again with its answers."""

    call: _Request
    questions: dict[str, _Question]
    state: Any


class Observer:
    """Use it from one thread at a time."""

    def __init__(self, recorder: Recorder) -> None:
        self.has_seen_answer = False
        self._recorder = recorder
        # Ids are keyed by their JSON, because 1 and "1" are different requests.
        self._requests: dict[str, _Request] = {}
        self._questions: dict[str, _Question] = {}
        self._tasks: dict[str, _Request] = {}
        self._paused: list[_Paused] = []
        self._listed: dict[Listing, list[Any]] = {}
        self._knows_client = False

    def from_client(self, message: Json) -> None:
        method, params = message.get("method"), as_object(message.get("params"))
        if method is None:
            if question := self._questions.pop(dumps(message.get("id")), None):
                key = "error" if "error" in message else "result"
                self._note_answer(question, {key: message.get(key)})
        elif method == "notifications/cancelled":
            request = self._requests.pop(dumps(params.get("requestId")), None)
            if request and request.method in NAME_KEYS:
                self._record(request, RequestError.cancelled())
        elif method == "notifications/roots/list_changed":
            self._recorder.note_exchange(method, params, None, during_call=False)
        elif isinstance(method, str) and "id" in message:
            request = self._requests[dumps(message["id"])] = _Request(
                method, params, time.perf_counter()
            )
            if method in NAME_KEYS and params.keys() & {"inputResponses", "requestState"}:
                self._resume(request)

    def from_server(self, message: Json) -> None:
        if "method" in message:
            if "id" in message and (method := as_text(message["method"])) != "ping":
                busy = bool(self._open_calls())
                params = as_object(message.get("params"))
                self._questions[dumps(message["id"])] = _Question(method, params, busy)
        elif request := self._requests.pop(dumps(message["id"]), None):
            self.has_seen_answer = True
            self._follow(request, message)

    def awaits_answers(self) -> bool:
        return bool(self._requests)

    def end(self, error: RequestError) -> None:
        """Records the calls that will never be answered."""
        calls, paused = self._open_calls(), self._paused
        self._requests, self._tasks, self._paused = {}, {}, []
        for each in paused:
            asked = (question.method for question in each.questions.values())
            self._record(each.call, RequestError.unanswered(asked))
        for call in calls:
            self._record(call, error)

    def _follow(self, request: _Request, response: Json) -> None:
        method, result = request.method, as_object(response.get("result"))
        if "result" in response:
            self._note_client(request)
        if method in NAME_KEYS:
            if task := as_object(result.get("task")):
                self._tasks[dumps(task.get("taskId"))] = request
            elif needs_input(result):
                self._pause(request, result)
            else:
                self._record(request, _ending(response))
        elif method in ("tasks/result", "tasks/cancel"):
            if call := self._tasks.pop(dumps(request.params.get("taskId")), None):
                cancelled = method == "tasks/cancel"
                self._record(call, RequestError.cancelled() if cancelled else _ending(response))
        elif result and (listing := LISTINGS.get(method)):
            is_later_page = request.params.get("cursor") is not None
            earlier = self._listed.get(listing, []) if is_later_page else []
            self._listed[listing] = earlier + as_list(result.get(listing.key))
            self._recorder.note_listing(listing, self._listed[listing])
        elif result and method in ("initialize", "server/discover"):
            self._recorder.note_server(server_info_in(result))

    def _note_client(self, accepted: _Request) -> None:
        """A client may try `server/discover` and then shake hands; the handshake is what holds."""
        if self._knows_client and accepted.method != "initialize":
            return
        if declared := Declaration.in_request(accepted.method, accepted.params):
            self._knows_client = True
            self._recorder.note_client(declared)

    def _pause(self, call: _Request, result: Json) -> None:
        asked = {
            key: as_object(each) for key, each in as_object(result.get("inputRequests")).items()
        }
        questions = {
            key: _Question(as_text(each.get("method")), as_object(each.get("params")))
            for key, each in asked.items()
        }
        self._paused.append(_Paused(call, questions, result.get("requestState")))

    def _resume(self, call: _Request) -> None:
        for paused in self._paused:
            if (paused.call.subject, paused.state) == (
                call.subject,
                call.params.get("requestState"),
            ):
                self._paused.remove(paused)
                for key, result in as_object(call.params.get("inputResponses")).items():
                    if key in paused.questions:
                        self._note_answer(paused.questions[key], {"result": result})
                return

    def _note_answer(self, question: _Question, answer: Json) -> None:
        self._recorder.note_exchange(
            question.method, question.params, answer, during_call=question.during_call
        )

    def _open_calls(self) -> list[_Request]:
        requests = (*self._requests.values(), *self._tasks.values())
        return [request for request in requests if request.method in NAME_KEYS]

    def _record(self, call: _Request, ending: Json | RequestError) -> None:
        duration_ms = (time.perf_counter() - call.started) * 1000
        (method, name), arguments = call.subject, call.params.get("arguments")
        arguments = {} if arguments is None else arguments
        self._recorder.record(name, arguments, ending, duration_ms, method)


def _ending(response: Json) -> Json | RequestError:
    try:
        return result_of(response)
    except RequestError as error:
        return error
