"""The reply of listConnections."""

from collections.abc import Sequence

from logsluice._logs.connection import LogConnection, WindowLimit
from logsluice._logs.replies.document import VERSION, Json
from logsluice._logs.replies.frame import cut, fit_rows, plural, visible
from logsluice._logs.time import SECOND, format_duration

_WINDOWS: dict[str, WindowLimit] = {
    "discover": "max_discovery_interval_seconds",
    "discoverWithMatch": "max_series_interval_seconds",
    "query": "max_interval_seconds",
    "count": "max_count_interval_seconds",
    "countByTime": "max_time_count_interval_seconds",
}


def render_connections(connections: Sequence[LogConnection]) -> str:
    budget = max(connection.limits.text_budget for connection in connections)

    def footer(shown: int) -> list[str]:
        hidden = ", ".join(connection.name for connection in connections[shown:])
        return (
            [cut(f"# Shortened; {len(connections) - shown} more: {hidden}", budget // 4)]
            if hidden
            else []
        )

    header = [f"# {plural(len(connections), 'connection')}"]
    return fit_rows(header, [_describe(each, budget) for each in connections], footer, budget)


def _describe(connection: LogConnection, budget: int) -> str:
    def longest(limit: WindowLimit) -> str:
        length = connection.longest_window(limit)
        return format_duration(length) if length else "any"

    def prose(text: str) -> str:
        return cut(visible(" ".join(text.split())), budget // 8)

    settings, limits = connection.settings, connection.limits
    seconds, rest = divmod(limits.request_timeout_ms, 1000)
    lines = [connection.name + (f": {prose(settings.description)}" if settings.description else "")]
    if settings.hint:
        lines.append(f"  hint: {prose(settings.hint)}")
    if settings.scope:
        lines.append(f"  scope, added to every selector: {prose(settings.scope)}")
    lines.append(
        f"  longest windows: discover {longest('max_discovery_interval_seconds')} "
        f"({longest('max_series_interval_seconds')} with match), "
        f"query {longest('max_interval_seconds')} ({limits.max_entries} lines), "
        f"count {longest('max_count_interval_seconds')} "
        f"({longest('max_time_count_interval_seconds')} by time alone), "
        f"export {longest('max_interval_seconds')}; "
        f"timeout {f'{limits.request_timeout_ms}ms' if rest else f'{seconds}s'}"
    )
    return "\n".join(lines)


def connections_json(connections: Sequence[LogConnection]) -> Json:
    def described(connection: LogConnection) -> Json:
        windows = {name: connection.longest_window(limit) for name, limit in _WINDOWS.items()}
        return {
            "name": connection.name,
            "description": connection.settings.description,
            "hint": connection.settings.hint,
            "scope": connection.settings.scope,
            "timezone": connection.settings.timezone,
            "maxEntries": connection.limits.max_entries,
            "longestWindowSeconds": {name: it and it // SECOND for name, it in windows.items()},
        }

    return {"version": VERSION, "connections": [*map(described, connections)], "caveats": []}
