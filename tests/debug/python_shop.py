"""A shop with an N+1 query, on `logging` and sqlite3. Run it with `opentelemetry-instrument`."""

import logging
import sqlite3
import threading

from opentelemetry import trace

log = logging.getLogger("shop.orders")


def audit(database):
    log.warning("Auditing", extra={"api_key": "k-81c2a77e90"})
    database.cursor().execute("insert into audit (note) values ('orders listed')")


def list_orders(database):
    log.info("Listing orders")
    for order in range(3):
        database.cursor().execute(f"select count(*) from items where order_id = {order}")
    worker = threading.Thread(target=audit, args=[database])
    worker.start()
    worker.join()
    try:
        database.cursor().execute("select * from receipts")
    except sqlite3.OperationalError:
        log.exception("Receipt not sent")


def main():
    log.setLevel(logging.INFO)
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.cursor().execute("create table items (order_id)")
    database.cursor().execute("create table audit (note)")
    for _ in range(2):
        # A web framework's instrumentation would open this span.
        with trace.get_tracer("shop").start_as_current_span("GET /orders") as request:
            list_orders(database)
            print(trace.format_trace_id(request.get_span_context().trace_id))


if __name__ == "__main__":
    main()
