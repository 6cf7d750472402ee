"""Finds requests, or one request's records, in what the services have sent."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from logsluice._debug.findings import DebugError, Finding, Notice, page
from logsluice._debug.masking import Secrets
from logsluice._debug.otlp.records import AnySpan, LogRecord
from logsluice._debug.otlp.service import DELAY, Service
from logsluice._debug.requests.request import Request
from logsluice._debug.requests.timeline import timeline
from logsluice._debug.requests.tree import Node, link, walk
from logsluice._debug.target import RequestOrder, RequestSelection
from logsluice._errors import quoted

_Snapshots = dict[Service, list[LogRecord | AnySpan]]
_RANKS: dict[RequestOrder, Callable[[Request], int]] = {
    "TIME": lambda request: request.span.start,
    "DURATION": lambda request: request.span.nanos,
    "SQL_COUNT": lambda request: len(request.statements),
}
_UNFINISHED_IDS_NAMED = 3


async def list_requests(services: Sequence[Service], wanted: RequestSelection) -> Finding:
    snapshots = {service: service.traced.snapshot() for service in services}
    evicted_until = {service: service.traced.evicted_until for service in services}
    notices = _notices(services, wanted.since)

    def search() -> Finding:
        matches: list[tuple[Request, Service]] = []
        unfinished: list[Node] = []
        held = 0
        for roots in map(link, _traces(snapshots)):
            for node in walk(roots):
                held += node.is_request
                if node.is_request and _matches(request := Request.of(node), wanted):
                    matches.append((request, node.service))
            unfinished += [root for root in roots if _awaits_its_request(root, wanted.since)]
        rank = _RANKS[wanted.sort_by]
        matches.sort(key=lambda match: (rank(match[0]), match[0].span.start), reverse=True)
        rows = [
            request.as_json(evicted_until[service])
            for request, service in matches[wanted.offset : wanted.offset + wanted.limit]
        ]
        if not held:
            message = f"No request or job has come. Is the web framework instrumented? {DELAY}"
            notices.append(Notice("NOTHING_RECEIVED", message))
        elif not matches:
            message = f"None of the requests that are held passes the filters. {DELAY}"
            notices.append(Notice("NO_MATCH", message, held))
        return page(rows, wanted.offset, len(matches), notices + _unfinished_notices(unfinished))

    return await asyncio.to_thread(search)


async def show_request(
    services: Sequence[Service], invocation_id: str, offset: int, limit: int, secrets: Secrets
) -> Finding:
    trace_id = invocation_id.strip().lower()
    nodes = [
        Node(record, service)
        for service in services
        for record in service.traced.latest_arrivals()
        if record.trace_id == trace_id
    ][::-1]
    if not nodes:
        hint = f"{DELAY} Old requests are evicted. Leave out invocationId to list those still held."
        message = f"No record has the invocationId {quoted(invocation_id)}."
        raise DebugError("REQUEST_NOT_FOUND", message, hint=hint, retryable=True)
    start = min(node.record.start for node in nodes)
    notices = _notices(dict.fromkeys(node.service for node in nodes), start // 1_000_000)
    return await asyncio.to_thread(timeline, nodes, offset, limit, secrets, notices)


def _traces(snapshots: _Snapshots) -> Iterable[list[Node]]:
    traces: dict[str, list[Node]] = defaultdict(list)
    for service, records in snapshots.items():
        for record in records:
            traces[record.trace_id].append(Node(record, service))
    return traces.values()


def _matches(request: Request, wanted: RequestSelection) -> bool:
    span, route = request.span, wanted.route.strip().casefold()
    method = span.name.partition(" ")[0]
    return (
        span.timestamp >= wanted.since
        and span.nanos >= wanted.min_millis * 1_000_000
        and (request.has_failed or not wanted.failed_only)
        and (route in span.name.casefold() or route in f"{method} {span.url}".casefold())
    )


def _awaits_its_request(root: Node, since: int) -> bool:
    return bool(root.record.parent_id) and not root.is_request and root.record.timestamp >= since


def _unfinished_notices(roots: list[Node]) -> list[Notice]:
    newest_first = sorted(roots, key=lambda root: -root.record.end)
    ids = list(dict.fromkeys(root.record.trace_id for root in newest_first))
    message = (
        "Some invocations have records but are not listed: they are still running, their process "
        "died, or their span was not sampled or has not come yet. Pass one as invocationId: "
        + ", ".join(ids[:_UNFINISHED_IDS_NAMED])
    )
    return [Notice("REQUESTS_UNFINISHED", message, len(ids))] if ids else []


def _notices(services: Iterable[Service], since: int) -> list[Notice]:
    return [
        Notice(notice.code, f"{service.key.name}: {notice.message}", notice.count)
        for service in services
        for notice in (
            *service.traced.eviction_notices(since),
            *service.gaps("spans", since),
            *service.gaps("logs", since),
        )
    ]
