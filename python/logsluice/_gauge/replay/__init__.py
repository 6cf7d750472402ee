"""Repeats a trace against a build of the server, and says what changed."""
