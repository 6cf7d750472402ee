"""Checks each configured target for `logsluice doctor`. It changes nothing."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import httpx

from logsluice._config.debug import AgentSettings, DebugToolsSettings
from logsluice._debug.agent.http import MissingRoute
from logsluice._debug.agent.target import AgentTarget
from logsluice._debug.findings import DebugError
from logsluice._debug.history.layout import HistoryFolders
from logsluice._debug.history.reader import History
from logsluice._debug.masking import Secrets
from logsluice._debug.otlp.receiver import NEEDS_GRPC, SERVER_HEADER, explain, listen
from logsluice._debug.target import Selection, is_loopback
from logsluice._errors import LogsluiceError, quoted

_Address = tuple[str, int]
Check = tuple[str, bool, str]
"""A name, whether it is healthy, and what was found or what to fix."""


async def check_targets(settings: DebugToolsSettings) -> list[Check]:
    try:
        secrets = Secrets(settings.masking)
    except LogsluiceError as error:
        return [("debugTools.masking", False, error.message)]
    folders = HistoryFolders.of(settings)
    history = History(folders, secrets, "")
    pending = [
        _check_agent(name, agent, secrets, history) for name, agent in settings.agents.items()
    ]
    otlp = settings.otlp
    if otlp is not None:
        pending.append(_check_port("otlp", "listen", otlp.address, _is_logsluice))
    if otlp is not None and otlp.grpc_address:
        pending.append(_check_grpc(otlp.grpc_address))
    checks = await asyncio.gather(*pending)
    if otlp is not None and otlp.auto_save_sql:
        checks.append(_check_folder("sql history", "Statements", folders.root, "sqlHistoryDir"))
    if otlp is not None and otlp.save_logs:
        checks.append(_check_folder("saved logs", "Logs", otlp.save_logs, "otlp.saveLogs"))
    return checks


async def _check_agent(
    name: str, settings: AgentSettings, secrets: Secrets, history: History
) -> Check:
    target = AgentTarget(settings)
    try:
        is_healthy, found = True, await _examine(target, history)
    except DebugError as error:
        is_healthy, found = False, f"{error.message} {error.hint or ''}".strip()
    finally:
        await target.close()
    return name, is_healthy, secrets.mask(found)[0]


async def _examine(target: AgentTarget, history: History) -> str:
    agent = await target.identify()
    if isinstance(agent, MissingRoute):
        found = [
            f"DebugTools {agent.version} answers. Upgrade to 5.3.1 for application logs, "
            "watches and invocationId.",
            _history_advice(history, await target.application_name()),
        ]
    else:
        found = [f"DebugTools {agent.as_json().get('agentVersion')} answers."]
    with suppress(MissingRoute):
        notices = (await target.sql(Selection(limit=1))).notices
        found += [notice.message for notice in notices if notice.code != "LIMIT_REACHED"]
    if not is_loopback((await target.connection()).host):
        found.append("Its ports have no authentication: whoever reaches them controls the JVM.")
    return " ".join(found)


def _history_advice(history: History, application: str) -> str:
    tools = "read_sql_history and aggregate_sql_statements"
    if files := history.files_of(application):
        return f"{tools} work from its history files; the newest is {files[0].history_id}."
    return (
        f"{tools} work once it runs with printSql=Compress and autoSaveSql=true; no history file "
        f"here has the name {quoted(application)}."
    )


async def _check_grpc(address: _Address) -> Check:
    try:
        from logsluice._debug.otlp.grpc_endpoint import is_logsluice
    except ImportError:
        return "otlp grpc", False, NEEDS_GRPC
    return await _check_port("otlp grpc", "grpc", address, is_logsluice)


async def _check_port(
    name: str, setting: str, address: _Address, is_ours: Callable[[_Address], Awaitable[bool]]
) -> Check:
    host, port = address
    try:
        listen(address).close()
    except OSError as error:
        if await is_ours(({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)):
            return name, True, f"A running logsluice receives on port {port}; a second cannot."
        return name, False, explain(setting, port, error)
    return name, True, f"Port {port} is free; 'logsluice serve debug' will receive OTLP on it."


async def _is_logsluice(address: _Address) -> bool:
    host, port = address
    try:
        async with httpx.AsyncClient(timeout=2, trust_env=False) as client:
            response = await client.head(httpx.URL(scheme="http", host=host, port=port))
    except httpx.HTTPError:
        return False
    return bool(response.headers.get("server") == SERVER_HEADER)


def _check_folder(name: str, contents: str, folder: Path, setting: str) -> Check:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return name, True, f"{contents} are saved under {folder}."
    fix = f"Make it a writable folder, or set debugTools.{setting}."
    return name, False, f"Nothing can be saved under {nearest}. {fix}"
