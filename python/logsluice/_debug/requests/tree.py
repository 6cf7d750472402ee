"""The records of one trace, each under the span within which it happened."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from logsluice._debug.otlp.records import (
    CLOCK_ERROR_NANOS,
    AnySpan,
    LogRecord,
    SpanRecord,
    SqlRecord,
)
from logsluice._debug.otlp.service import Service


@dataclass(slots=True, eq=False)
class Node:
    record: LogRecord | AnySpan
    service: Service
    children: list["Node"] = field(default_factory=list)
    is_request: bool = False
    """Whether the service began its work on a request or a job with this span."""
    clock_offset: int = 0
    """Nanoseconds to add to the record's times, to bring them to its caller's clock."""

    @property
    def start(self) -> int:
        return self.record.start + self.clock_offset

    @property
    def end(self) -> int:
        return self.record.end + self.clock_offset


def by_start(nodes: Iterable[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: (node.start, -node.end))


def walk(nodes: list[Node], *, into_requests: bool = True) -> Iterator[Node]:
    """The nodes and all below them."""
    pending = nodes[::-1]
    while pending:
        node = pending.pop()
        if into_requests or not node.is_request:
            yield node
            pending += node.children[::-1]


def link(nodes: list[Node]) -> list[Node]:
    """Fills in `children` and `is_request`, and returns the nodes that have no parent here."""
    nodes = by_start(nodes)
    spans = {
        node.record.span_id: node
        for node in nodes
        if not isinstance(node.record, LogRecord) and node.record.span_id
    }
    parents = {node: _parent(node, spans) for node in nodes}
    for node, parent in parents.items():
        node.is_request = _is_request(node, parent)
    requests: dict[Service, list[Node]] = defaultdict(list)
    for node in nodes:
        if node.is_request:
            requests[node.service].append(node)
    roots: list[Node] = []
    for node in nodes:
        parent = parents[node] = parents[node] or _request_around(node, requests[node.service])
        (parent.children if parent else roots).append(node)
    # Spans that name each other as parents hang from no root, and would be left out.
    reached = set(walk(roots))
    for node, parent in parents.items():
        if parent and node not in reached:
            parent.children.remove(node)
            roots.append(node)
            reached.update(walk([node]))
    return by_start(roots)


def _parent(node: Node, spans: dict[str, Node]) -> Node | None:
    parent = spans.get(node.record.parent_id)
    # An ORM's span over several of its driver's was merged with one of them. They are siblings.
    if parent and isinstance(parent.record, SqlRecord) and isinstance(node.record, SqlRecord):
        return spans.get(parent.record.parent_id)
    return parent


def _is_request(node: Node, parent: Node | None) -> bool:
    span = node.record
    if not isinstance(span, SpanRecord):
        return False
    if parent is None:
        return span.starts_request
    if parent.service is not node.service:
        return True
    if not isinstance(parent.record, SpanRecord):
        return span.starts_request
    # A server and the framework inside it may each open a span for the same request.
    is_second = parent.record.kind == span.kind
    return (span.starts_request and not is_second) or _is_background_job(span, parent.record)


def _is_background_job(span: SpanRecord, parent: SpanRecord) -> bool:
    """Work that a request left behind. Its failure would hide under a request that went well."""
    if span.kind != "INTERNAL" or parent.kind != "SERVER":
        return False
    fails_later = span.error is not None and parent.error is None and span.end > parent.end
    return fails_later or (span.start >= parent.end and span.end > parent.end + CLOCK_ERROR_NANOS)


def _request_around(node: Node, requests: list[Node]) -> Node | None:
    """For a record whose parent is missing: the request that its service was then serving."""
    if node.is_request:
        return None
    for request in reversed(requests):
        if request.start <= node.start <= request.end:
            return request
    return None
