"""`logsluice doctor`."""

from logsluice._cli.common import JSON, to_json
from logsluice._cli.exit_codes import ExitCode
from logsluice._cli.parsing import command


@command(JSON)
def doctor(as_json: bool) -> None:
    """Check each connection and debug target, and say what to fix."""
    import asyncio

    checks = asyncio.run(_check_everything())
    if as_json:
        from logsluice._logs.replies.document import VERSION

        rows = [{"name": name, "ok": ok, "found": found} for name, ok, found in checks]
        print(to_json({"version": VERSION, "checks": rows, "caveats": []}))
    else:
        for name, is_healthy, found in checks:
            print(f"{'ok' if is_healthy else 'FAIL':4}  {name}: {found}")
    if not all(is_healthy for _, is_healthy, _ in checks):
        raise SystemExit(ExitCode.FAILED)


async def _check_everything() -> list[tuple[str, bool, str]]:
    from logsluice._config.settings import load_settings
    from logsluice._logs.catalog import Catalog
    from logsluice._logs.operations.doctor import check_connections

    settings = load_settings()
    async with Catalog(settings) as catalog:
        checks = [("configuration", True, f"Read from {settings.origin}.")]
        checks += await check_connections(catalog)
    if settings.debug_tools:
        from logsluice._debug.doctor import check_targets

        checks += await check_targets(settings.debug_tools)
    return checks
