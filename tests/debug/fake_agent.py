"""A stand-in for the DebugTools Java agent, written from the description of its protocol.

It keeps the awkward parts: the greeting in place of a 404, dropped connections for bad bodies,
captures without owners, and an older version that ignores `invocationId`.
"""

import itertools
import json
import threading
import time
import uuid
from collections import Counter, deque
from http.server import BaseHTTPRequestHandler, HTTPServer

_SINCE_VERSION = {
    "/getApplicationName": "4.2.0",
    "/allClassLoader": "4.2.0",
    "/getPrintSqlType": "4.4.4",
    "/changePrintSqlType": "4.4.4",
    "/classLoader/hasClass": "5.0.0",
    "/logs/recent": "5.3.0",
    "/sql/recent": "5.3.0",
    "/capabilities": "5.3.1",
    "/logs/capture": "5.3.1",
    "/sql/diagnostics": "5.3.1",
    "/runtime/async-context": "5.3.1",
    "/runtime/watch": "5.3.1",
}
_WITHOUT_JSON_BODY = list(_SINCE_VERSION)[:4]
APP_LOADER = "5c1e9a7"


class Refusal(Exception):
    """Status, code and message."""


class FakeAgent:
    def __init__(self):
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.agent = self
        self._ticks = itertools.count(1)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        self.restart()
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def restart(self, version="5.3.1"):
        self.version, self.instance_id = version, str(uuid.uuid4())
        self.logs, self.sql = deque(maxlen=500), deque(maxlen=500)
        self.captures, self.contexts, self.watches = {}, {}, {}
        self.mode, self.can_retransform = "Compress", True
        self.requests = []
        self.broken = {}
        """By route: a status and a body, or None to drop the connection."""
        self.delays = {}

    def log(self, message, **fields):
        record = {"timestamp": next(self._ticks), "level": "INFO", "logger": "app", "thread": "t"}
        if self.version == "5.3.0":
            record |= {"throwable": None}
        else:
            record |= {"throwable": "", "source": "LOGBACK", "invocationId": ""}
        self.logs.append(record | {"message": message} | fields)

    def execute(self, sql, **fields):
        record = {"timestamp": next(self._ticks), "consumeTimeMillis": 2, "dbType": "mysql"}
        record |= {"applicationName": "billing", "invocationId": None}
        self.sql.append(record | {"sql": sql} | fields)

    def answer(self, route, body):
        if _SINCE_VERSION.get(route, "9") > self.version:
            return f"Hello DebugTools {self.version}"
        request = body.decode() if route in _WITHOUT_JSON_BODY else json.loads(body)
        self.requests.append((route, request))
        time.sleep(self.delays.get(route, 0))
        if route.startswith("/runtime/") and request.get("agentInstanceId") != self.instance_id:
            raise Refusal(409, "TARGET_INSTANCE_CHANGED", "Target instance changed")
        handlers = {
            "/getApplicationName": lambda _: "billing-app",
            "/allClassLoader": self._loaders,
            "/getPrintSqlType": lambda _: self.mode,
            "/changePrintSqlType": self._change_mode,
            "/classLoader/hasClass": self._has_class,
            "/logs/recent": lambda asked: self._recent(self.logs, "message", asked),
            "/sql/recent": lambda asked: self._recent(self.sql, "sql", asked),
            "/capabilities": self._capabilities,
            "/logs/capture": self.capture,
            "/sql/diagnostics": self._diagnostics,
            "/runtime/async-context": self.async_context,
            "/runtime/watch": self._watch,
        }
        return handlers[route](request)

    def _loaders(self, _request):
        names = {"ff": "z.Platform", APP_LOADER: "b.Launched", "0a": "a.App"}
        items = [{"name": name, "identity": identity} for identity, name in names.items()]
        return {"defaultIdentity": APP_LOADER, "itemList": items}

    def _has_class(self, request):
        asked = (request["className"], request["classLoaderIdentity"])
        return {"exists": asked == ("shop.Orders", APP_LOADER)}

    def _change_mode(self, word):
        self.mode = {"pretty": "Pretty", "compress": "Compress"}.get(word.lower(), "No")
        return self.mode

    def _recent(self, records, text_field, request):
        found = [
            record
            for record in records
            if record["timestamp"] >= request.get("since", 0)
            and request.get("keyword", "") in record[text_field]
            and request.get("level", "").upper() in {"", record.get("level")}
        ]
        if "invocationId" in request and self.version != "5.3.0":
            found = [r for r in found if (r["invocationId"] or "") == request["invocationId"]]
        return found[-min(max(request["limit"], 1), 200) :]

    def _capabilities(self, _request):
        flags = {"sql.recent": True, "logs.business": bool(self.captures)}
        flags["runtime.watch"] = self.can_retransform
        flags["evidence.selectedExecutorPropagation"] = self.can_retransform
        identity = {"agentInstanceId": self.instance_id, "processId": "4242"}
        return {"agentVersion": self.version, **identity, "capabilities": flags}

    def capture(self, request):
        if request["action"] == "STATUS":
            return {"sessions": list(self.captures.values()), "agentLogsAvailable": True}
        names = {name: request[name] for name in ("classLoaderIdentity", "framework")}
        key = tuple(names.values())
        if request["action"] == "STOP":
            return self.captures.pop(key, names) | {"active": False}
        if key[0] != APP_LOADER:
            raise Refusal(503, "LOG_CAPTURE_UNAVAILABLE", "Unknown class loader")
        started = names | {"active": True, "startedAt": next(self._ticks)}
        return self.captures.setdefault(key, started)

    def _diagnostics(self, request):
        if request["action"] == "AGGREGATE":
            # The real agent groups by shape; the tests need only groups that pass through.
            counts = Counter(r["sql"] for r in self.sql if r["timestamp"] >= request["since"])
            groups = [{"normalizedSql": sql, "count": n} for sql, n in counts.most_common()]
            totals = {"totalGroups": len(groups), "sampleCount": counts.total()}
            return {"groups": groups[: request["limit"]], **totals, "windowCapacity": 500}
        previous = self.mode
        if request["action"] == "SET_MODE":
            self.mode = request["mode"]
        return {"previousMode": previous, "mode": self.mode, "scope": "AGENT", "captureNote": ""}

    def async_context(self, request):
        if request["action"] == "LIST":
            return {"contexts": list(self.contexts.values())}
        if request["action"] == "STOP":
            known = self.contexts.pop(request["contextId"], None)
            state = "STOPPED" if known else "UNKNOWN_OR_STOPPED"
            return {"contextId": request["contextId"], "state": state}
        context_id = f"context-{request['className']}"
        return self.contexts.setdefault(context_id, {"contextId": context_id, "state": "INSTALLED"})

    def _watch(self, request):
        action, watch_id = request.get("action", "READ"), request.get("watchId")
        if action == "LIST":
            return {"watches": [{"watchId": each} for each in self.watches]}
        if action == "START":
            watch_id = f"watch-{next(self._ticks)}"
            self.watches[watch_id] = []
            return {"watchId": watch_id, "state": "INSTALLED", "maxCalls": request["maxCalls"]}
        if watch_id not in self.watches:
            return {"watchId": watch_id, "state": "UNKNOWN_OR_EXPIRED"}
        if action == "READ":
            after = request["afterCursor"]
            events = [e for e in self.watches[watch_id] if e["cursor"] > after][: request["limit"]]
            next_cursor = events[-1]["cursor"] if events else after
            return {"state": "OBSERVING", "events": events, "nextCursor": next_cursor}
        if action == "RELEASE":
            del self.watches[watch_id]
        return {"watchId": watch_id, "state": {"STOP": "STOPPED", "RELEASE": "RELEASED"}[action]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        agent = self.server.agent
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path in agent.broken:
            if agent.broken[self.path]:
                self._send(*agent.broken[self.path])
            return
        try:
            self._send(200, agent.answer(self.path, body))
        except Refusal as refusal:
            status, code, message = refusal.args
            self._send(status, {"code": code, "message": message})
        except (json.JSONDecodeError, ConnectionError):
            self.close_connection = True

    do_GET = do_POST

    def _send(self, status, reply):
        body = (reply if isinstance(reply, str) else json.dumps(reply, indent=4)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
