"""The database's format, and the steps from every older one.

`PRAGMA user_version` holds the version; MCP Gauge 0.1.0 left it at 0. A step only adds tables,
indexes and optional columns, so rows are never rewritten, and rows that an older program adds
later stay readable.
"""

import sqlite3

from logsluice._gauge.errors import GaugeError

_ORIGINAL_TABLES = (
    """CREATE TABLE IF NOT EXISTS trace_sessions (
        id TEXT PRIMARY KEY,
        server_command TEXT,
        server_args TEXT,
        transport_type TEXT NOT NULL DEFAULT 'stdio',
        server_url TEXT,
        scenario_id TEXT,
        status TEXT NOT NULL DEFAULT 'running',
        started_at TEXT NOT NULL,
        finished_at TEXT,
        task_success INTEGER
    )""",
    """CREATE TABLE IF NOT EXISTS trace_records (
        id TEXT PRIMARY KEY,
        session_id TEXT NOT NULL REFERENCES trace_sessions(id),
        sequence INTEGER NOT NULL,
        tool_name TEXT NOT NULL,
        arguments TEXT NOT NULL,
        result TEXT NOT NULL,
        is_error INTEGER NOT NULL DEFAULT 0,
        duration_ms REAL NOT NULL,
        timestamp TEXT NOT NULL
    )""",
    """CREATE TABLE IF NOT EXISTS trace_summaries (
        session_id TEXT PRIMARY KEY REFERENCES trace_sessions(id),
        total_calls INTEGER NOT NULL,
        unique_tools INTEGER NOT NULL,
        error_count INTEGER NOT NULL,
        redundant_calls INTEGER NOT NULL,
        total_duration_ms REAL NOT NULL,
        recovery_steps INTEGER NOT NULL,
        tool_call_sequence TEXT NOT NULL
    )""",
    "CREATE INDEX IF NOT EXISTS idx_records_session ON trace_records(session_id)",
)

_VERSION_1_COLUMNS = {
    "trace_sessions": {
        # Files from before 0.1.0 lack these two.
        "transport_type": "TEXT NOT NULL DEFAULT 'stdio'",
        "server_url": "TEXT",
        "owner": "TEXT",
        "server_name": "TEXT",
        "tool_list_bytes": "INTEGER",
        "tool_list_tokens": "INTEGER",
        "tools": "TEXT",
    },
    "trace_records": {
        "arguments_masked": "INTEGER",
        "redundant": "INTEGER",
        "response_bytes": "INTEGER",
        "response_tokens": "INTEGER",
    },
    "trace_summaries": {"measures": "TEXT"},
}
_VERSION_2_COLUMNS = {
    "trace_sessions": {"client": "TEXT", "listings": "TEXT", "replay_of": "TEXT"},
    "trace_records": {"method": "TEXT NOT NULL DEFAULT 'tools/call'"},
}


def _to_version_1(db: sqlite3.Connection) -> None:
    for statement in _ORIGINAL_TABLES:
        db.execute(statement)
    _add_columns(db, _VERSION_1_COLUMNS)
    db.execute(
        "CREATE INDEX IF NOT EXISTS idx_records_order ON trace_records(session_id, sequence)"
    )


def _to_version_2(db: sqlite3.Connection) -> None:
    """Adds what a replay needs beyond tool calls: prompts, resources and the client's part."""
    _add_columns(db, _VERSION_2_COLUMNS)
    db.execute(
        """CREATE TABLE IF NOT EXISTS trace_exchanges (
            id INTEGER PRIMARY KEY,
            session_id TEXT NOT NULL REFERENCES trace_sessions(id),
            exchange TEXT NOT NULL
        )"""
    )
    db.execute("CREATE INDEX IF NOT EXISTS idx_exchanges_session ON trace_exchanges(session_id)")


def _add_columns(db: sqlite3.Connection, tables: dict[str, dict[str, str]]) -> None:
    """Some may be there already: a file restored from an SQL dump has lost its version."""
    for table, columns in tables.items():
        present = {row[1] for row in db.execute(f"PRAGMA table_info({table})")}
        for name, declaration in columns.items():
            if name not in present:
                db.execute(f"ALTER TABLE {table} ADD COLUMN {name} {declaration}")


_STEPS = (_to_version_1, _to_version_2)


def migrate(db: sqlite3.Connection) -> None:
    """Brings a new or older file up to date, whole or not at all."""
    [version] = db.execute("PRAGMA user_version").fetchone()
    if version > len(_STEPS):
        problem = f"The trace database has format {version}; this logsluice reads {len(_STEPS)}."
        advice = "Upgrade logsluice, or name another file in MCP_GAUGE_DB_PATH."
        raise GaugeError("gauge_error", problem, advice)
    db.execute("PRAGMA journal_mode = WAL")
    if version < len(_STEPS):
        with db:
            db.execute("BEGIN IMMEDIATE")
            for step in _STEPS[version:]:
                step(db)
            db.execute(f"PRAGMA user_version = {len(_STEPS)}")
