"""An MCP server over stdio that misbehaves on request. It starts quickly, having no SDK.

unruly_server.py [--tools FILE] [--greeting TEXT] [--fault NAME]
"""

import argparse
import json
import os
import subprocess
import sys
import threading
import time

parser = argparse.ArgumentParser()
parser.add_argument("--tools", help="a JSON file with the tools to list in place of its own")
parser.add_argument("--greeting", default="hello")
parser.add_argument("--fault", default="")
options, _ = parser.parse_known_args()

turn = threading.Lock()
cancellations = []
COUNT = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


def send(**message):
    with turn:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words, **rest):
    return {"content": [{"type": "text", "text": words}], **rest}


def crash(_request, last_words="out of cheese"):
    print("starting up\n" * 500 + last_words, file=sys.stderr, flush=True)
    os._exit(7)


def spawn(_request):
    """Starts a child, and a child that leaves the session and ignores SIGTERM."""
    stubborn = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); "
    pids = [os.getpid()]
    for prelude in ("", stubborn):
        command = [sys.executable, "-S", "-c", prelude + "import time; print(); time.sleep(120)"]
        child = subprocess.Popen(
            [command[0], "-u", *command[1:]],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=bool(prelude),
        )
        child.stdout.readline()
        pids.append(child.pid)
    return text(json.dumps(pids))


def hang(request):
    steps(request, count=1)
    time.sleep(120)


def steps(request, count=2):
    token = request["params"].get("_meta", {}).get("progressToken")
    for done in range(1, count + 1):
        progress = {"progressToken": token, "progress": done, "total": count, "message": "working"}
        send(method="notifications/progress", params=progress)
    return text("done")


def slow(_request, seconds):
    time.sleep(seconds)
    return text("at last")


def raw(request, line):
    """Writes Latin-1, so that any byte can be asked for."""
    with turn:
        sys.stdout.buffer.write(line.replace("$ID", json.dumps(request["id"])).encode("latin-1"))
        sys.stdout.buffer.flush()


TOOLS = {
    "echo": lambda _, **given: text(" ".join(map(str, given.values()))),
    "greet": lambda _, **given: text(options.greeting),
    "write": lambda _, **given: text("written"),
    "fail": lambda _, **given: text("no such thing", isError=True),
    "refuse": lambda request: send(id=request["id"], error={"code": -32050, "message": "never"}),
    "give": lambda _, **result: result,
    "count": lambda _, **result: text("counted", **result),
    "big": lambda _, size, tail="": text("x" * size + tail),
    "getenv": lambda _, name: text(os.environ.get(name, "")),
    "whereabouts": lambda _: text(json.dumps([os.getcwd(), sys.argv])),  # noqa: PTH109
    "cancellations": lambda _: text(str(len(cancellations))),
    **{tool.__name__: tool for tool in (crash, spawn, hang, steps, slow, raw)},
}


def listing():
    if options.tools:
        with open(options.tools, encoding="utf-8") as file:  # noqa: PTH123
            return json.load(file)
    return [
        {
            "name": name,
            "description": f"Returns whatever {name} leads to.",
            "inputSchema": {"type": "object"},
            "annotations": {"readOnlyHint": name != "write"},
            **({"outputSchema": COUNT} if name == "count" else {}),
        }
        for name in TOOLS
    ]


def page(cursor):
    start, tools = int(cursor or 0), listing()
    if options.fault == "circular-pages":
        return {"tools": [], "nextCursor": "0"}
    more = {"nextCursor": str(start + 5)} if start + 5 < len(tools) else {}
    return {"tools": tools[start : start + 5], **more}


def call(request):
    name = request["params"]["name"]
    tool = TOOLS.get(name if options.fault != f"{name}-fails" else "fail", TOOLS["fail"])
    if (result := tool(request, **request["params"].get("arguments", {}))) is not None:
        send(id=request["id"], result=result)


if options.fault == "dies-at-start":
    crash(None, "cannot read config.toml")
if options.fault == "chatty":
    print("Listening on stdio", flush=True)

for line in sys.stdin.buffer:
    request = json.loads(line)
    match request.get("method"):
        case _ if options.fault == "mute":
            pass
        case "initialize":
            hello = {
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "unruly", "version": "1"},
            }
            send(id=request["id"], result=hello)
        case "tools/list":
            send(id=request["id"], result=page(request.get("params", {}).get("cursor")))
        case "tools/call":
            finishes = request["params"]["name"] != "hang"
            threading.Thread(target=call, args=[request], daemon=not finishes).start()
        case "notifications/cancelled":
            cancellations.append(request)
        case str() if "id" in request:
            send(id=request["id"], error={"code": -32601, "message": "Method not found"})

if options.fault == "stays":
    time.sleep(120)
