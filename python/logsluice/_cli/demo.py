"""`logsluice demo`."""

from logsluice._cli.parsing import command


@command()
def demo() -> None:
    """Investigate the built-in sample's outage through the MCP server, and export it."""
    import asyncio

    from logsluice._mcp.demo import investigate

    asyncio.run(investigate())
