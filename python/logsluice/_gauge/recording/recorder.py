"""Writes one trace. Everything that is stored passes through here, and is masked on the way."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from logsluice._gauge.client.declaration import Declaration
from logsluice._gauge.client.failure import Kind, RequestError
from logsluice._gauge.client.target import Target
from logsluice._gauge.connecting import describe_failure
from logsluice._gauge.masking import Secrets
from logsluice._gauge.protocol.methods import TOOL_CALL, TOOLS, Listing, without_meta
from logsluice._gauge.protocol.results import as_strings, response_size, shortened, size_of
from logsluice._gauge.protocol.validation import ResultChecker
from logsluice._gauge.store.database import Store, now
from logsluice._gauge.store.rows import Call, Exchange, Size
from logsluice._gauge.traces.lookup import find_trace
from logsluice._gauge.traces.metrics import Attempt, is_redundant, summarize
from logsluice._gauge.wire import Json, dumps


class Recorder:
    """Use it from one thread at a time."""

    def __init__(self, store: Store, target: Target, scenario_id: str | None) -> None:
        self._store = store
        self._secrets = Secrets(target)
        self._checker = ResultChecker()
        self._previous: Attempt | None = None
        self._recorded = 0
        self._listings: Json = {}
        label = scenario_id and self._secrets.text(scenario_id)
        self.trace_id = store.begin(self._secrets.target(target), label)

    def note_server(self, info: Json) -> None:
        name = " ".join(str(info[key]) for key in ("name", "version") if info.get(key))
        self._store.set_server_name(self.trace_id, self._secrets.text(name)[:200])

    def note_baseline(self, baseline_id: str) -> None:
        self._store.set_replay_of(self.trace_id, self._secrets.text(baseline_id))

    def note_client(self, declared: Declaration) -> None:
        self._store.set_client(
            self.trace_id, Declaration(**self._secrets.listing(asdict(declared)))
        )

    def note_listing(self, listing: Listing, entries: list[Any]) -> None:
        masked = self._secrets.listing(entries)
        if listing is TOOLS:
            self._checker = ResultChecker(entries)
            self._store.set_tools(self.trace_id, masked, size_of(dumps(entries)))
        else:
            self._listings[listing.method] = masked
            self._store.set_listings(self.trace_id, self._listings)

    def note_exchange(
        self, method: str, params: Json, answer: Json | None, *, during_call: bool
    ) -> None:
        self._secrets.learn(answer)
        masked = self._secrets.value(answer)
        asked = self._secrets.value(without_meta(params))
        name = self._secrets.text(method)
        exchange = Exchange(self._recorded, during_call, name, asked, masked, masked != answer)
        self._store.add_exchange(self.trace_id, exchange)

    def note_played(self, exchanges: Iterable[Exchange], during_call: bool) -> None:
        """Those of another trace, which a replay has just repeated."""
        after_call = self._recorded - during_call
        for each in exchanges:
            placed = replace(each, after_call=after_call, during_call=during_call)
            self._store.add_exchange(self.trace_id, placed)

    def record(
        self,
        name: str,
        arguments: Any,
        outcome: Json | RequestError,
        duration_ms: float,
        method: str = TOOL_CALL,
    ) -> tuple[Call, Size]:
        """Commits the call. If Gauge judged it failed, its result holds a `failure`."""
        self._secrets.learn(arguments)
        result, size = self._result_to_store(name, outcome, method)
        masked = self._secrets.value(arguments)
        call = Call(
            sequence=self._recorded + 1,
            tool_name=self._secrets.text(name),
            arguments=masked,
            arguments_masked=masked != arguments,
            result=result,
            is_error=result["is_error"],
            duration_ms=duration_ms,
            timestamp=now(),
            method=method,
        )
        # Judged on the real arguments: two different passwords look alike once masked.
        attempt = Attempt(name, arguments, call.is_error) if method == TOOL_CALL else None
        redundant = attempt is not None and is_redundant(self._previous, attempt)
        self._store.add_call(self.trace_id, call, size, redundant=redundant)
        self._previous, self._recorded = attempt or self._previous, call.sequence
        return call, size

    def finish(self, *, completed: bool, task_success: bool | None = None) -> Json:
        trace = replace(
            find_trace(self._store, self.trace_id),
            status="completed" if completed else "failed",
            finished_at=now(),
            task_success=task_success,
        )
        summary = summarize(trace, self._store.steps(self.trace_id) or [])
        self._store.finish(trace, summary)
        return summary

    def _result_to_store(
        self, name: str, outcome: Json | RequestError, method: str
    ) -> tuple[Json, Size]:
        if isinstance(outcome, RequestError):
            failure = describe_failure(outcome, self._secrets)
            # Only a JSON-RPC error is something that the server sent.
            size = size_of(outcome.message if outcome.kind is Kind.PROTOCOL_ERROR else "")
            return {"content": [], "is_error": True, "failure": failure}, size
        plain = as_strings(outcome, method)
        self._secrets.learn(plain)
        # Masked before it is cut, so that no cut leaves half a secret.
        result = shortened(self._secrets.value(plain))
        if fault := self._checker.fault_in(name, outcome, method):
            result |= {"is_error": True, "failure": describe_failure(fault, self._secrets)}
        return result, response_size(outcome, method)
