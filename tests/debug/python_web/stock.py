"""A Flask service on sqlite3 that `store.py` calls. It is slow, and one of its pages crashes.

Run it with `opentelemetry-instrument`, and give it a port; 0 picks a free one.
"""

import logging
import sqlite3
import sys
import time

from flask import Flask
from werkzeug.serving import make_server

log = logging.getLogger("stock")
app = Flask("stock")


@app.get("/stock/<int:item>")
def reserve(item):
    sqlite3.connect(":memory:").cursor().execute("select ?", [item])
    log.warning("Waiting for the warehouse with password=correct-horse-7")
    time.sleep(1.5)
    return "reserved"


@app.get("/average")
def average():
    return str(10 / 0)


if __name__ == "__main__":
    server = make_server("127.0.0.1", int(sys.argv[1]), app)
    print("Listening on port", server.port, flush=True)
    server.serve_forever()
