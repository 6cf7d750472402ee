"""Builds OTLP requests as JSON, and has protobuf's own library make the binary form of them."""

import base64
import json
import re
import urllib.error
import urllib.request
import uuid
from collections import defaultdict

from google.protobuf.json_format import Parse
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

JSON, PROTOBUF = "application/json", "application/x-protobuf"
NOW = 1_804_580_102_000
TRACE_A, TRACE_B = "5b8efff798038103d269b633813fc60c", "0af7651916cd43dd8448eb211c80319c"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def value(plain):
    if isinstance(plain, dict):
        return {"kvlistValue": {"values": pairs(plain)}}
    if isinstance(plain, list):
        return {"arrayValue": {"values": [*map(value, plain)]}}
    if type(plain) is int:
        return {"intValue": str(plain)}
    return {{str: "stringValue", bool: "boolValue", float: "doubleValue"}[type(plain)]: plain}


def pairs(attributes):
    return [{"key": key, "value": value(plain)} for key, plain in attributes.items()]


def log(body, at=NOW, attributes=None, **fields):
    record = {"timeUnixNano": str(at * 10**6), "severityNumber": 9, "body": value(body)}
    return record | {"attributes": pairs(attributes or {})} | fields


def span(sql, millis=2, at=NOW, attributes=None, **fields):
    if attributes is None:
        attributes = {"db.system": "postgresql", "db.statement": sql}
    end = at * 10**6
    times = {"startTimeUnixNano": str(end - round(millis * 10**6)), "endTimeUnixNano": str(end)}
    return {"name": "query", **times, "attributes": pairs(attributes)} | fields


def _resource(service, attributes):
    return {"attributes": pairs({"service.name": service, **(attributes or {})})}


def logs(service, records, resource=None):
    scope = {"scope": {"name": "app.logger"}, "logRecords": records}
    return {"resourceLogs": [{"resource": _resource(service, resource), "scopeLogs": [scope]}]}


def spans(service, records):
    """A record's `scope` names its instrumentation."""
    by_scope = defaultdict(list)
    for record in map(dict, records):
        by_scope[record.pop("scope", "")].append(record)
    scopes = [{"scope": {"name": name}, "spans": own} for name, own in by_scope.items()]
    return {"resourceSpans": [{"resource": _resource(service, None), "scopeSpans": scopes}]}


class Trace:
    """Makes the records of one trace. Spans have numbers as ids, and times count from NOW."""

    def __init__(self):
        self.id = uuid.uuid4().hex

    def span(self, number, parent, start, end, name="work", attributes=None, **fields):
        return {
            "traceId": self.id,
            "spanId": f"{number:016x}",
            "parentSpanId": f"{parent:016x}" if parent else "",
            "startTimeUnixNano": str(NOW * 10**6 + round(start * 10**6)),
            "endTimeUnixNano": str(NOW * 10**6 + round(end * 10**6)),
            "name": name,
            "attributes": pairs(attributes or {}),
        } | fields

    def request(self, number, parent, start, end, route, code=200, attributes=None, **fields):
        http = {"http.request.method": "GET", "http.route": route, "url.path": route}
        http |= {"http.response.status_code": code, **(attributes or {})}
        return self.span(number, parent, start, end, "GET", http, kind=2, **fields)

    def sql(self, number, parent, start, end, text, system="postgresql", **fields):
        attributes = {"db.system.name": system, "db.query.text": text}
        return self.span(number, parent, start, end, "query", attributes, kind=3, **fields)

    def log(self, parent, at, body, attributes=None, **fields):
        return log(body, NOW + at, attributes, traceId=self.id, spanId=f"{parent:016x}", **fields)


def exception(kind, message, stack=""):
    return {"exception.type": kind, "exception.message": message, "exception.stacktrace": stack}


def thrown(*parts):
    """The fields of a span that an exception ended."""
    event = {"name": "exception", "attributes": pairs(exception(*parts))}
    return {"status": {"code": 2}, "events": [event]}


def encode(document, media_type):
    text = json.dumps(document)
    if media_type == JSON:
        return text.encode()
    text = re.sub(
        r'(?<=Id": ")\w+', lambda id: base64.b64encode(bytes.fromhex(id[0])).decode(), text
    )
    request = ExportLogsServiceRequest if "resourceLogs" in document else ExportTraceServiceRequest
    return Parse(text, request()).SerializeToString()


def post(port, path, body, media_type=JSON, headers=None):
    """The status and the body of the reply."""
    headers = {"Content-Type": media_type, **(headers or {})}
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body, headers)
    try:
        with _DIRECT.open(request, timeout=60) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.code, refusal.read()


def send(port, document, media_type=PROTOBUF, headers=None):
    path = "/v1/logs" if "resourceLogs" in document else "/v1/traces"
    status, reply = post(port, path, encode(document, media_type), media_type, headers)
    assert status == 200, reply
    return reply
