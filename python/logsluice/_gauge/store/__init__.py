"""Traces in SQLite."""
