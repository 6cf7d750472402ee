"""Measures MCP servers.

`check`, `lint`, `recording`, `replay` and `traces` each do one job and return plain data.
They share `client`, which talks to a server, `protocol`, which reads its messages, and `store`.
"""
