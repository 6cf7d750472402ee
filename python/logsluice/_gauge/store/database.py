"""Reads and writes traces. Several processes, and threads, may use one file."""

import json
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from logsluice._gauge.client.declaration import Declaration
from logsluice._gauge.client.target import Target
from logsluice._gauge.errors import GaugeError
from logsluice._gauge.store.owners import Owners
from logsluice._gauge.store.rows import Call, Exchange, Size, Step, Tally, Trace
from logsluice._gauge.store.schema import migrate
from logsluice._gauge.wire import Json, dumps, loads

_BUSY_SECONDS = 30
_TRACE = """id, transport_type, server_command, server_args, server_url, server_name, scenario_id,
    status, started_at, finished_at, task_success, tool_list_bytes, tool_list_tokens, replay_of"""
_COUNTS = (
    "total_calls",
    "unique_tools",
    "error_count",
    "redundant_calls",
    "total_duration_ms",
    "recovery_steps",
)


def now() -> str:
    return datetime.now(UTC).isoformat()


class Store:
    """Opens the file when it is first needed. It masks nothing: the recorder does."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._owners = Owners(path)
        self._turn = threading.RLock()
        self._db: sqlite3.Connection | None = None

    def close(self) -> None:
        with self._turn:
            if self._db:
                self._db.close()
                self._db = None
            self._owners.release()

    def begin(self, target: Target, scenario_id: str | None) -> str:
        trace_id = str(uuid.uuid4())
        with self._using() as db:
            # The command is "" for a URL, because the oldest files forbid NULL there.
            db.execute(
                """INSERT INTO trace_sessions (id, server_command, server_args, transport_type,
                    server_url, scenario_id, status, started_at, owner)
                VALUES (?, ?, ?, ?, ?, ?, 'running', ?, ?)""",
                (
                    trace_id,
                    target.command,
                    json.dumps(list(target.arguments)),
                    target.transport,
                    target.url,
                    scenario_id,
                    now(),
                    self._owners.claim(),
                ),
            )
        return trace_id

    def set_server_name(self, trace_id: str, name: str) -> None:
        self._run("UPDATE trace_sessions SET server_name = ? WHERE id = ?", name, trace_id)

    def set_replay_of(self, trace_id: str, baseline_id: str) -> None:
        self._run("UPDATE trace_sessions SET replay_of = ? WHERE id = ?", baseline_id, trace_id)

    def set_tools(self, trace_id: str, tools: list[Any], size: Size) -> None:
        self._run(
            """UPDATE trace_sessions SET tools = ?, tool_list_bytes = ?, tool_list_tokens = ?
            WHERE id = ?""",
            *(dumps(tools), *size, trace_id),
        )

    def set_listings(self, trace_id: str, listings: Json) -> None:
        self._run("UPDATE trace_sessions SET listings = ? WHERE id = ?", dumps(listings), trace_id)

    def set_client(self, trace_id: str, client: Declaration) -> None:
        text = dumps(asdict(client))
        self._run("UPDATE trace_sessions SET client = ? WHERE id = ?", text, trace_id)

    def add_exchange(self, trace_id: str, exchange: Exchange) -> None:
        text = dumps(asdict(exchange))
        self._run(
            "INSERT INTO trace_exchanges (session_id, exchange) VALUES (?, ?)", trace_id, text
        )

    def add_call(self, trace_id: str, call: Call, size: Size, *, redundant: bool) -> None:
        self._run(
            """INSERT INTO trace_records (id, session_id, sequence, tool_name, arguments,
                arguments_masked, result, is_error, duration_ms, timestamp, redundant,
                response_bytes, response_tokens, method)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            *(str(uuid.uuid4()), trace_id, call.sequence, call.tool_name, dumps(call.arguments)),
            *(call.arguments_masked, dumps(call.result), call.is_error, call.duration_ms),
            *(call.timestamp, redundant, *size, call.method),
        )

    def finish(self, trace: Trace, summary: Json) -> None:
        """Saves how `trace` ended together with its summary."""
        measures = dict(summary)
        counts = [measures.pop(name) for name in _COUNTS]
        names = measures.pop("tool_call_sequence")
        with self._using() as db, db:
            db.execute("BEGIN IMMEDIATE")
            db.execute(
                """UPDATE trace_sessions SET status = ?, finished_at = ?, task_success = ?
                WHERE id = ?""",
                (trace.status, trace.finished_at, trace.task_success, trace.id),
            )
            db.execute(
                f"""INSERT OR REPLACE INTO trace_summaries
                    (session_id, {", ".join(_COUNTS)}, tool_call_sequence, measures)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                (trace.id, *counts, dumps(names), dumps(measures)),
            )

    def trace(self, trace_id: str) -> Trace | None:
        rows = self._run(f"SELECT {_TRACE} FROM trace_sessions WHERE id = ?", trace_id)
        return _trace(rows[0]) if rows else None

    def traces(self, scenario_id: str | None, offset: int, limit: int) -> list[Trace]:
        """Newest first."""
        rows = self._run(
            f"""SELECT {_TRACE} FROM trace_sessions WHERE ? IS NULL OR scenario_id = ?
            ORDER BY started_at DESC, id LIMIT ? OFFSET ?""",
            *(scenario_id, scenario_id, limit, offset),
        )
        return [_trace(row) for row in rows]

    def tools(self, trace_id: str) -> list[Any] | None:
        tools: list[Any] | None = self._document("tools", trace_id)
        return tools

    def listings(self, trace_id: str) -> dict[str, list[Any]]:
        """The lists of prompts, resources and templates that the client read, by method."""
        return self._document("listings", trace_id) or {}

    def client(self, trace_id: str) -> Declaration | None:
        stored = self._document("client", trace_id)
        return Declaration(**stored) if stored else None

    def exchanges(self, trace_id: str) -> list[Exchange]:
        query = "SELECT exchange FROM trace_exchanges WHERE session_id = ? ORDER BY id"
        return [Exchange(**json.loads(text)) for (text,) in self._run(query, trace_id)]

    def calls(self, trace_id: str, offset: int = 0, limit: int = -1) -> list[Call]:
        rows = self._run(
            """SELECT sequence, tool_name, arguments, arguments_masked, result, is_error,
                duration_ms, timestamp, method
            FROM trace_records WHERE session_id = ? ORDER BY sequence LIMIT ? OFFSET ?""",
            *(trace_id, limit, offset),
        )
        return [
            Call(number, tool, json.loads(given), bool(masked), loads(result), bool(failed), *rest)
            for number, tool, given, masked, result, failed, *rest in rows
        ]

    def steps(self, trace_id: str) -> list[Step] | None:
        """The tool calls. None for those of MCP Gauge 0.1.0, which stored too little."""
        where = "FROM trace_records WHERE session_id = ? AND method = 'tools/call'"
        if self._run(f"SELECT 1 {where} AND redundant IS NULL LIMIT 1", trace_id):
            return None
        rows = self._run(f"SELECT {', '.join(Step._fields)} {where} ORDER BY sequence", trace_id)
        return list(map(Step._make, rows))

    def tally(self, trace_id: str) -> Tally:
        [row] = self._run(
            """SELECT count(*) FILTER (WHERE method = 'tools/call'),
                count(*) FILTER (WHERE method = 'tools/call' AND is_error),
                count(*) FILTER (WHERE method != 'tools/call'), max(timestamp)
            FROM trace_records WHERE session_id = ?""",
            trace_id,
        )
        return Tally(*row)

    def summary(self, trace_id: str) -> Json | None:
        rows = self._run(
            f"""SELECT {", ".join(_COUNTS)}, tool_call_sequence, measures
            FROM trace_summaries WHERE session_id = ?""",
            trace_id,
        )
        if not rows:
            return None
        *counts, names, measures = rows[0]
        summary = dict(zip(_COUNTS, counts, strict=True))
        return {**summary, "tool_call_sequence": json.loads(names), **json.loads(measures or "{}")}

    def abandoned(self) -> list[str]:
        """The traces that have no summary, and no process left to write one."""
        unfinished = """SELECT id, owner FROM trace_sessions
            WHERE id NOT IN (SELECT session_id FROM trace_summaries)"""
        with self._using():
            owners = {owner for _, owner in self._run(unfinished)}
            gone = set(filter(self._owners.is_gone, owners))
            # Read again: an owner may have finished its trace just before it went.
            return [trace_id for trace_id, owner in self._run(unfinished) if owner in gone]

    def _document(self, column: str, trace_id: str) -> Any:
        [(text,)] = self._run(f"SELECT {column} FROM trace_sessions WHERE id = ?", trace_id)
        return json.loads(text) if text else None

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._using() as db:
            return db.execute(statement, values).fetchall()

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._turn:
                self._db = self._db or self._open()
                yield self._db
        except (sqlite3.Error, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            problem = f"The trace database {self._path} cannot be used: {reason}."
            advice = "Check the file and its disk, or name another in MCP_GAUGE_DB_PATH."
            raise GaugeError("gauge_error", problem, advice) from None

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._owners.opening():
            if not self._path.exists():
                self._path.touch(mode=0o600)
            db = sqlite3.connect(
                self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                migrate(db)
                # A commit survives the death of the process without waiting for the disk.
                db.execute("PRAGMA synchronous = NORMAL")
            except BaseException:
                db.close()
                raise
        return db


def _trace(row: tuple[Any, ...]) -> Trace:
    trace_id, transport, command, arguments, url, name, scenario, status, *rest = row
    started, finished, success, list_bytes, list_tokens, replay_of = rest
    return Trace(
        id=trace_id,
        target=Target(transport, command or "", json.loads(arguments or "null") or [], url),
        server_name=name,
        scenario_id=scenario,
        status=status,
        started_at=started,
        finished_at=finished,
        task_success=None if success is None else bool(success),
        tool_list=None if list_bytes is None else Size(list_bytes, list_tokens),
        replay_of=replay_of,
    )
