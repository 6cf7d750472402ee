"""A program that prints logs, such as kubectl or journalctl, as a source."""
