"""Writes traces, of an agent that calls through Gauge or of a client behind the proxy."""
