"""Reads stored traces, and judges them: summaries, criteria, comparisons and reports."""
