"""Checks each configured target for `logsluice doctor`. It changes nothing."""

import asyncio
import os

import httpx

from logsluice._config.debug import AgentSettings, DebugToolsSettings, OtlpSettings
from logsluice._debug.agent.http import MissingRoute
from logsluice._debug.agent.target import AgentTarget
from logsluice._debug.findings import DebugError
from logsluice._debug.history.layout import HistoryFolders
from logsluice._debug.masking import Secrets
from logsluice._debug.otlp.receiver import SERVER_HEADER, explain, listen
from logsluice._debug.target import Selection, is_loopback
from logsluice._errors import LogsluiceError

Check = tuple[str, bool, str]
"""A name, whether it is healthy, and what was found or what to fix."""


async def check_targets(settings: DebugToolsSettings) -> list[Check]:
    try:
        secrets = Secrets(settings.masking)
    except LogsluiceError as error:
        return [("debugTools.masking", False, error.message)]
    pending = [_check_agent(name, agent, secrets) for name, agent in settings.agents.items()]
    if settings.otlp is not None:
        pending.append(_check_receiver(settings.otlp))
    checks = await asyncio.gather(*pending)
    if settings.otlp is not None and settings.otlp.auto_save_sql:
        checks.append(_check_history(HistoryFolders.of(settings)))
    return checks


async def _check_agent(name: str, settings: AgentSettings, secrets: Secrets) -> Check:
    target = AgentTarget(settings)
    try:
        is_healthy, found = True, await _examine(target)
    except DebugError as error:
        is_healthy, found = False, f"{error.message} {error.hint or ''}".strip()
    finally:
        await target.close()
    return name, is_healthy, secrets.mask(found)[0]


async def _examine(target: AgentTarget) -> str:
    agent = await target.identify()
    notices = (await target.sql(Selection(limit=1))).notices
    if isinstance(agent, MissingRoute):
        found = [
            f"DebugTools {agent.version} answers. Upgrade to 5.3.1 for application logs, "
            "aggregation, watches and invocationId."
        ]
    else:
        found = [f"DebugTools {agent.as_json().get('agentVersion')} answers."]
    found += [notice.message for notice in notices if notice.code != "LIMIT_REACHED"]
    if not is_loopback((await target.connection()).host):
        found.append("Its ports have no authentication: whoever reaches them controls the JVM.")
    return " ".join(found)


async def _check_receiver(settings: OtlpSettings) -> Check:
    port = settings.address[1]
    try:
        listen(settings).close()
    except OSError as error:
        if await _is_logsluice(settings):
            return "otlp", True, f"A running logsluice receives on port {port}; a second cannot."
        return "otlp", False, explain(settings, error)
    return "otlp", True, f"Port {port} is free; 'logsluice serve debug' will receive OTLP on it."


async def _is_logsluice(settings: OtlpSettings) -> bool:
    host, port = settings.address
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    try:
        async with httpx.AsyncClient(timeout=2, trust_env=False) as client:
            response = await client.head(httpx.URL(scheme="http", host=host, port=port))
    except httpx.HTTPError:
        return False
    return bool(response.headers.get("server") == SERVER_HEADER)


def _check_history(folders: HistoryFolders) -> Check:
    nearest = next(path for path in (folders.root, *folders.root.parents) if path.exists())
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return "sql history", True, f"Statements are saved under {folders.root}."
    fix = "Make it a writable folder, or set debugTools.sqlHistoryDir."
    return "sql history", False, f"Nothing can be saved under {nearest}. {fix}"
