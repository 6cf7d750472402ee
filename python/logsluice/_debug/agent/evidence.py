"""Reads the agent's buffers, and works out why they hold nothing when they do."""

from contextlib import suppress
from dataclasses import replace

from logsluice._debug.agent.changes import DIAGNOSTICS, current_mode
from logsluice._debug.agent.http import AgentHttp, MissingRoute
from logsluice._debug.agent.replies import Aggregate, LogRecord, SqlRecord, checked
from logsluice._debug.aggregation import executions, with_repeats
from logsluice._debug.findings import DebugError, Finding, Json, Notice
from logsluice._debug.target import Selection, SortKey

_MOST_PER_CALL = 200
_BUFFER_RECORDS = 500
_MOST_INVOCATIONS_FETCHED = 25
_HOOK_MESSAGE = "bytecode enhancement successful"


def cannot_filter_by_invocation() -> DebugError:
    message = "This agent ignores invocationId, and would return the records of every invocation."
    hint = "Filter with since and keyword instead, or upgrade the agent to 5.3.1."
    return DebugError("CAPABILITY_UNAVAILABLE", message, hint=hint)


async def recent_logs(http: AgentHttp, selection: Selection) -> list[Json]:
    records = []
    for level in selection.levels or [""]:
        records += await _recent(http, "/logs/recent", LogRecord, replace(selection, level=level))
    if len(selection.levels) > 1:
        records.sort(key=lambda record: record["timestamp"])
    return records[-selection.limit :]


async def recent_sql(http: AgentHttp, selection: Selection) -> list[Json]:
    return await _recent(http, "/sql/recent", SqlRecord, selection)


async def _recent(
    http: AgentHttp, route: str, model: type[LogRecord | SqlRecord], selection: Selection
) -> list[Json]:
    # An empty invocationId would be a filter, so unused fields are left out.
    filters = {
        "level": selection.level,
        "keyword": selection.keyword,
        "invocationId": selection.invocation_id,
    }
    request: Json = {"limit": selection.limit, "since": selection.since}
    request |= {name: value for name, value in filters.items() if value}
    reply = await http.post(route, request, list)
    records = [checked(route, record, model).as_json() for record in reply]
    wanted = selection.invocation_id
    if wanted and any(record["invocationId"] != wanted for record in records):
        raise cannot_filter_by_invocation()
    return records


async def sql_gaps(http: AgentHttp) -> list[Notice]:
    """Reasons why statements may be missing. No route tells whether JDBC is hooked."""
    notices = []
    with suppress(MissingRoute):
        if (await current_mode(http))["mode"] == "No":
            message = "The SQL mode is No, so nothing is recorded. Change it with SET_MODE."
            notices.append(Notice("CAPTURE_OFF", message))
    with suppress(MissingRoute):
        hook_record = Selection(limit=1, keyword=_HOOK_MESSAGE)
        if await recent_sql(http, Selection(limit=1)) or await recent_logs(http, hook_record):
            return notices
    message = (
        "Nothing shows that JDBC is hooked, so no record does not mean that no SQL ran. The agent "
        "hooks it only at JVM start, with printSql=Compress, printSql=Pretty or traceSql=true; "
        "SET_MODE cannot. H2, SQLite and the MariaDB driver are never hooked."
    )
    return [*notices, Notice("SQL_HOOK_UNCONFIRMED", message)]


async def aggregate(http: AgentHttp, since: int, limit: int, sort_by: SortKey) -> Finding:
    request = {"action": "AGGREGATE", "since": since, "limit": limit, "sortBy": sort_by}
    summary = checked(DIAGNOSTICS, await http.post(DIAGNOSTICS, request, dict), Aggregate)
    if not summary.sample_count:
        return with_repeats(summary.as_json(), [], limit, await sql_gaps(http))
    records = await recent_sql(http, Selection(_MOST_PER_CALL, since))
    if summary.sample_count > len(records):
        records = await _with_earlier_statements(http, records, since)
    notices = []
    if summary.sample_count >= _BUFFER_RECORDS:
        message = "The agent's buffer of 500 statements is full, so it has probably evicted some."
        notices.append(Notice("RECORDS_EVICTED", message))
    if (unseen := summary.sample_count - len(records)) > 0:
        message = (
            "The agent returns 200 statements a call, so older ones count in groups but were not "
            "searched for repeatedStatements."
        )
        notices.append(Notice("REPEATS_INCOMPLETE", message, unseen))
    return with_repeats(summary.as_json(), executions(records), limit, notices)


async def _with_earlier_statements(http: AgentHttp, newest: list[Json], since: int) -> list[Json]:
    """Adds the older statements of the first invocations in `newest`, which the limit cut off."""
    seen = dict.fromkeys(record["invocationId"] for record in newest if record["invocationId"])
    oldest = list(seen)[:_MOST_INVOCATIONS_FETCHED]
    records = []
    for invocation_id in oldest:
        selection = Selection(_MOST_PER_CALL, since, invocation_id=invocation_id)
        records += await recent_sql(http, selection)
    return records + [record for record in newest if record["invocationId"] not in oldest]
