"""Notes what a strict client would refuse in a server's output, which Gauge's own forgives."""

from collections.abc import Iterator

from logsluice._gauge.client.mcp_client import McpClient
from logsluice._gauge.protocol.shapes import message_fault
from logsluice._gauge.wire import Json, as_object, messages_in

_MOST_FAULTS = 100


class Framing:
    def __init__(self, client: McpClient) -> None:
        self.faults: dict[str, None] = {}
        self.first_stray_line = ""
        self.client = client
        self._answered: set[int] = set()
        client.channel.overhear = self._read

    def _read(self, text: str) -> None:
        messages = messages_in(text)
        if not messages:
            self.first_stray_line = self.first_stray_line or text.strip()
        elif text.startswith("\ufeff"):
            self.faults["A message begins with a byte order mark."] = None
        for message in messages:
            if len(self.faults) < _MOST_FAULTS:
                self.faults |= dict.fromkeys(self._faults_in(message))

    def _faults_in(self, message: Json) -> Iterator[str]:
        if message.get("jsonrpc") != "2.0":
            yield 'A message lacks "jsonrpc": "2.0".'
        elif "method" not in message:
            yield from self._faults_in_answer(message)
        elif not isinstance(message["method"], str):
            yield "A message's method is not a string."
        elif fault := message_fault(message, self.client.revision):
            yield fault

    def _faults_in_answer(self, answer: Json) -> Iterator[str]:
        request_id = answer["id"]
        if request_id is None:
            yield "An answer has a null id. Was a notification answered?"
        elif type(request_id) is not int or not 0 < request_id <= self.client.channel.requests_sent:
            yield "An answer's id is not that of a request. An id must come back with its type."
        elif request_id in self._answered:
            yield "A request was answered twice."
        else:
            self._answered.add(request_id)
        if ("result" in answer) == ("error" in answer):
            yield "An answer must hold either result or error, and not both."
        elif "error" in answer:
            code, said = map(as_object(answer["error"]).get, ("code", "message"))
            if type(code) is not int or not isinstance(said, str):
                yield "An error lacks an integer code or a string message."
