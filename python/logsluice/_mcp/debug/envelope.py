"""The JSON around every reply of the debug tools."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson

from logsluice._debug.budget import fit
from logsluice._debug.findings import DebugError, Finding, Json, Notice, Parts
from logsluice._debug.masking import Secrets
from logsluice._errors import LogsluiceError
from logsluice._mcp.toolset import Reply


@dataclass(frozen=True)
class Envelope:
    secrets: Secrets
    budget: int

    def success(self, finding: Finding) -> Reply:
        def render(data: Any, notices: list[Notice]) -> bytes:
            return _dump({"success": True, "data": data, **_stamp()}, notices)

        return Reply(fit(finding, self.secrets, self.budget, render).decode())

    def bare(self, finding: Finding) -> Reply:
        return Reply(fit(finding, self.secrets, self.budget, _dump).decode())

    def failure(self, error: LogsluiceError) -> Reply:
        known = error if isinstance(error, DebugError) else DebugError(error.code, error.message)

        def keep(count: int) -> Json:
            optional = {"hint": known.hint, "availableOptions": list(known.options[:count])}
            fields = {"code": known.code, "message": known.message, "retryable": known.retryable}
            return fields | {name: value for name, value in optional.items() if value}

        def render(fields: Json, notices: list[Notice]) -> bytes:
            return _dump({"success": False, "error": fields, **_stamp()}, notices)

        count = len(known.options)
        finding = Finding(keep(count), parts=Parts(count, keep, "options are left out."))
        return Reply(fit(finding, self.secrets, self.budget, render).decode(), is_error=True)


def _stamp() -> Json:
    return {"requestId": str(uuid.uuid4()), "timestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}


def _dump(document: Json, notices: list[Notice]) -> bytes:
    if notices:
        document = document | {"notices": [notice.as_json() for notice in notices]}
    return orjson.dumps(document)
