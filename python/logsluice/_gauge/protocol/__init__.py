"""Reads what servers send: results, listings and JSON Schemas, however malformed."""
