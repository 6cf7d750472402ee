"""Serves generated shop logs as Loki would, on loopback, until it is stopped.

It prints its URL once the lines are loaded. GET /stand/requests tells how many requests it has had.
A million lines take about 750 MB of memory, besides the remembered replies.
"""

import argparse
import contextlib
import sys
import threading

from tests.stand import VERSIONS, Faults, Stand
from tests.support import shop_logs


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.stand", description=__doc__)
    parser.add_argument("--lines", type=int, default=100_000)
    parser.add_argument("--hours", type=float, default=6)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pods", type=int, default=3, help="streams for each service")
    parser.add_argument("--version", choices=VERSIONS, default=VERSIONS[-1])
    parser.add_argument("--latency-ms", type=float, default=0)
    parser.add_argument("--cache-mb", type=int, default=1024, help="room for remembered replies")
    parser.add_argument("--gzip", action="store_true")
    parser.add_argument("--real-faults", action="store_true", help="those of the real server")
    parser.add_argument("--until-eof", action="store_true", help="stop when stdin is closed")
    args = parser.parse_args()
    faults = Faults.real(args.version) if args.real_faults else Faults()
    faults.latency = args.latency_ms / 1000
    stand = Stand(
        shop_logs.records(args.lines, args.hours, args.seed, args.pods),
        version=args.version,
        faults=faults,
        compress=args.gzip,
        cache_bytes=args.cache_mb << 20,
        transcribe=True,
    )
    with stand, contextlib.suppress(KeyboardInterrupt):
        print(stand.url, flush=True)
        if args.until_eof:
            sys.stdin.read()
        else:
            threading.Event().wait()


if __name__ == "__main__":
    main()
