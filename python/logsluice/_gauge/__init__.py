"""Measures MCP servers. `engines` decide; `client` and `store` are what they run on."""
