"""`logsluice serve`."""

from argparse import ArgumentTypeError

from logsluice._cli.parsing import command, option

_TOOLSETS = ("logs", "debug", "gauge")


def _toolset(name: str) -> str:
    if name not in _TOOLSETS:
        raise ArgumentTypeError(f"{name!r} is not one of {', '.join(_TOOLSETS)}")
    return name


@command(
    option(
        "toolsets",
        nargs="*",
        type=_toolset,
        metavar="TOOLSET",
        help=f"Toolsets to offer, of {', '.join(_TOOLSETS)}. Default: logs.",
    )
)
def serve(toolsets: list[str]) -> None:
    """Serve MCP over stdio."""
    import asyncio

    from logsluice._mcp import server

    asyncio.run(server.serve(list(dict.fromkeys(toolsets or ["logs"]))))
