"""The one interface in front of both kinds of target."""

import ipaddress
from dataclasses import dataclass
from typing import Literal, Protocol

from logsluice._debug.findings import Finding, Json

SqlMode = Literal["Pretty", "Compress", "No"]
SortKey = Literal["TOTAL", "MAX", "COUNT"]
RequestOrder = Literal["TIME", "DURATION", "SQL_COUNT"]
CaptureAction = Literal["STATUS", "START", "STOP"]


@dataclass(frozen=True)
class Selection:
    """The last `limit` records that pass every filter. An empty text is no filter."""

    limit: int
    since: int = 0
    keyword: str = ""
    invocation_id: str = ""
    level: str = ""

    @property
    def levels(self) -> tuple[str, ...]:
        """The spellings of `level`: frameworks write WARN, and the agent itself WARNING."""
        level = self.level.strip().upper()
        if level in {"WARN", "WARNING"}:
            return ("WARN", "WARNING")
        return (level,) if level else ()


@dataclass(frozen=True)
class RequestSelection:
    """A page of the requests that pass every filter, the highest by `sort_by` first."""

    offset: int
    limit: int
    since: int
    failed_only: bool
    min_millis: int
    route: str
    sort_by: RequestOrder


@dataclass(frozen=True)
class ConnectionEntry:
    """An entry of the connection list, without its id."""

    application_name: str | None
    host: str
    http_port: int
    state: Literal["CONNECTED", "RECONNECTING", "DISCONNECTED"]
    remark: str
    pid: str | None = None
    default_class_loader: Json | None = None
    sql_mode: str | None = None

    @property
    def active(self) -> bool:
        return self.state != "DISCONNECTED"

    def as_json(self, connection_id: str) -> Json:
        return {
            "connectionId": connection_id,
            "applicationName": self.application_name,
            "pid": self.pid,
            "source": "LOCAL" if is_loopback(self.host) else "REMOTE",
            "host": self.host,
            "port": None,
            "httpPort": self.http_port,
            "remark": self.remark,
            "state": self.state,
            "active": self.active,
            "defaultClassLoader": self.default_class_loader,
            "headers": {},
            "printSqlType": self.sql_mode,
        }


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Target(Protocol):
    """A running application. `request` holds a tool's arguments under the agent's own names."""

    async def connection(self, *, detailed: bool = False) -> ConnectionEntry: ...
    async def logs(self, selection: Selection) -> Finding: ...
    async def log_capture(self, action: CaptureAction, loader: str, framework: str) -> Finding: ...
    async def sql(self, selection: Selection) -> Finding: ...
    async def sql_mode(self, new_mode: SqlMode | None) -> Finding: ...
    async def aggregate(self, since: int, limit: int, sort_by: SortKey) -> Finding: ...
    async def capabilities(self) -> Finding: ...
    async def class_loaders(self, class_name: str, offset: int, limit: int) -> Finding: ...
    async def async_context(self, request: Json) -> Finding: ...
    async def method_watch(self, request: Json) -> Finding: ...
