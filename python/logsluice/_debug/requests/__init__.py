"""Requests and jobs, put together from the spans, statements and logs of every service."""
