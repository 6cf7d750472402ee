"""A shop with an N+1 query, on `logging` and sqlite3. It takes the receiver's base URL."""

import contextvars
import logging
import sqlite3
import sys
import threading

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.sqlite3 import SQLite3Instrumentor
from opentelemetry.sdk._logs import LoggerProvider, LoggingHandler
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

log = logging.getLogger("shop.orders")


def export_to(url):
    resource = Resource({"service.name": "python-shop"})
    traces, logs = TracerProvider(resource=resource), LoggerProvider(resource=resource)
    traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter(f"{url}/v1/logs")))
    trace.set_tracer_provider(traces)
    log.setLevel(logging.INFO)
    log.addHandler(LoggingHandler(logger_provider=logs))
    SQLite3Instrumentor().instrument()


def audit(database):
    log.warning("Auditing", extra={"api_key": "k-81c2a77e90"})
    database.cursor().execute("insert into audit (note) values ('orders listed')")


def list_orders(database):
    log.info("Listing orders")
    for order in range(3):
        database.cursor().execute(f"select count(*) from items where order_id = {order}")
    worker = threading.Thread(target=contextvars.copy_context().run, args=[audit, database])
    worker.start()
    worker.join()
    try:
        database.cursor().execute("select * from receipts")
    except sqlite3.OperationalError:
        log.exception("Receipt not sent")


def main():
    export_to(sys.argv[1])
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.cursor().execute("create table items (order_id)")
    database.cursor().execute("create table audit (note)")
    for _ in range(2):
        with trace.get_tracer("shop").start_as_current_span("GET /orders") as request:
            list_orders(database)
            print(trace.format_trace_id(request.get_span_context().trace_id))


if __name__ == "__main__":
    main()
