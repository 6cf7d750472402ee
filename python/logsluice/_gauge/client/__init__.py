"""An MCP client that keeps messages as plain JSON, so that it can talk to broken servers."""
