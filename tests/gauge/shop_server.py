"""A small, correct MCP server, and builds of it that each have one fault. It has no SDK.

shop_server.py [--http] [FAULT]

With --http it listens on a free port of loopback, and prints the port.
"""

import json
import os
import sys
import time

FAULT = next((word for word in sys.argv[1:] if word != "--http"), "")
REVISIONS = ("2025-11-25", "2025-06-18")
PIXEL = "iVBORw0KGgo="
carts, client_offers = set(), {}


class RpcError(Exception):
    pass


def unless(fault, usual, faulty):
    return faulty if fault == FAULT else usual


def schema(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def tool(name, inputs, *, writes=False, **rest):
    about = f"Returns the outcome of {name} in the shop."
    hints = {"readOnlyHint": not writes}
    return {"name": name, "description": about, "inputSchema": inputs, "annotations": hints} | rest


def tools():
    number = {"type": "integer", "description": "An order's id."}
    limit = {"type": unless("misspelt-type", "integer", "int"), "description": "Most orders."}
    limit["default"] = unless("new-default", 9, 5)
    order = schema("id", "total", id={"type": "integer"}, total={"type": "number"})
    cart = {"type": "string", "description": "From open_cart."}
    listed = [
        tool("get_order", schema("id", id=number), outputSchema=order),
        tool("list_orders", schema(*unless("newly-required", [], ["limit"]), limit=limit)),
        tool("get_logo", schema()),
        tool("open_cart", schema(), writes=True),
        tool("show_cart", schema("cart", cart=cart)),
    ]
    if FAULT == "no-input-schema":
        del listed[2]["inputSchema"]
    if FAULT == "tool-removed":
        del listed[1]
    if "elicitation" in client_offers:
        listed.append(tool("sign_in", schema(), writes=True))
    return unless("no-tools", listed, [])


def text(words, **rest):
    return {"content": [{"type": "text", "text": words}], **rest}


def get_order(id):
    order = {
        "id": id,
        "total": {"wrong-total": 99, "total-as-text": "12.5"}.get(FAULT, 12.5),
        "served": {"at": time.time_ns()},
    }
    if FAULT == "field-dropped":
        order["served"] = {}
    return text(json.dumps(order), structuredContent=order)


def list_orders(limit=9):
    if FAULT == "crashing-tool":
        sys.exit("IndexError: no orders")
    if FAULT == "asks-for-input":
        asked = {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}}
        return {"resultType": "input_required", "inputRequests": {"a": asked}}
    return unless("invalid-block", text("1, 2"), {"content": [{"type": "text", "txt": "1, 2"}]})


def get_logo():
    data = unless("not-base64", PIXEL, "b'\\x89PNG'")
    return {"content": [{"type": "image", "mimeType": "image/png", "data": data}]}


def open_cart():
    carts.add(cart := os.urandom(8).hex())
    if witness := os.environ.get("SHOP_WRITES"):
        os.mkdir(witness)  # noqa: PTH102
    return unless("broken-writer", text(json.dumps({"cart_id": cart})), {"content": [cart]})


def show_cart(cart):
    return text(json.dumps({"cart": cart, "items": []}), isError=cart not in carts)


def sign_in():
    form = {"message": "Who is it?", "requestedSchema": schema(name={"type": "string"})}
    send({"id": "who", "method": "elicitation/create", "params": form})
    answer = json.loads(sys.stdin.readline()).get("result", {})
    return text(f"Hello, {answer.get('content', {}).get('name')}")


def call(params):
    listed = {each["name"]: each for each in tools()}.get(params["name"])
    if listed is None:
        return text("Unknown tool.", isError=FAULT != "unknown-tool-succeeds")
    try:
        return globals()[listed["name"]](**params.get("arguments", {}))
    except TypeError:
        return text("Wrong arguments.", isError=True)


def tool_page(params):
    if params.get("cursor") not in (None, "more"):
        raise RpcError(-32602, "Unknown cursor")
    if "cursor" not in params:
        return {"tools": tools()[:2], "nextCursor": "more"}
    rest = {"tools": tools()[unless("overlapping-pages", 2, 1) :]}
    last = {"endless-pages": {"nextCursor": "more"}, "null-cursor": {"nextCursor": None}}
    return rest | last.get(FAULT, {})


def greeting(params):
    client_offers.update(params["capabilities"])
    offered = params["protocolVersion"]
    agreed = offered if offered in REVISIONS or FAULT == "echoes-version" else REVISIONS[0]
    offers = {"tools": {}, "resources": {}} | unless("undeclared-prompts", {"prompts": {}}, {})
    offers |= unless("declares-logging", {}, {"logging": {}})
    named = unless("no-server-info", {"serverInfo": {"name": "shop", "version": "1"}}, {})
    return {"protocolVersion": agreed, "capabilities": offers, **named}


def prompt(params):
    if params["name"] != "apology" or "order" not in params.get("arguments", {}):
        raise RpcError(-32602, "Unknown prompt, or no order")
    words = f"{unless('prompt-changed', 'Apologise', 'Refuse')} for {params['arguments']['order']}."
    content = {"type": "text", "text": words}
    return {"messages": [{"role": unless("system-role", "user", "system"), "content": content}]}


def resource(params):
    if params["uri"] != "shop://terms" or FAULT == "unreadable-resource":
        raise RpcError(-32002, "Resource not found")
    terms = json.dumps({"return_days": unless("resource-changed", 30, 14)})
    return {"contents": [{"uri": params["uri"], "mimeType": "application/json", "text": terms}]}


APOLOGY = {
    "name": "apology",
    "description": "Apologises for an order.",
    "arguments": [{"name": "order", "required": True}],
}
METHODS = {
    "initialize": greeting,
    unless("no-ping", "ping", "pong"): lambda _: {},
    "tools/list": tool_page,
    "tools/call": call,
    "prompts/list": lambda _: {"prompts": unless("prompt-removed", [APOLOGY], [])},
    "prompts/get": prompt,
    "resources/list": lambda _: {"resources": [{"uri": "shop://terms", "name": "terms"}]},
    "resources/templates/list": lambda _: {"resourceTemplates": []},
    "resources/read": resource,
}


def unknown(_params):
    if FAULT == "dies-on-unknown-method":
        sys.exit("KeyError: no such method")
    if FAULT == "unknown-method-succeeds":
        return {}
    raise RpcError(-32601, "Method not found")


def answer(request):
    if "method" not in request or ("id" not in request and FAULT != "answers-notifications"):
        return None
    request_id = unless("ids-as-text", request.get("id"), str(request.get("id")))
    try:
        handle = METHODS.get(request["method"], unknown)
        return {"id": request_id, "result": handle(request.get("params", {}))}
    except RpcError as error:
        return {"id": request_id, "error": {"code": error.args[0], "message": error.args[1]}}


def encoded(message):
    return json.dumps({"jsonrpc": "2.0", **message})


def send(message):
    print(encoded(message), flush=True)


def serve_http():
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            origin = self.headers.get("origin", "//127.0.0.1")
            is_foreign = "//127.0.0.1" not in origin and FAULT != "any-origin"
            reply = None if is_foreign else answer(request)
            self.send_response(403 if is_foreign else 200 if reply else 202)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(encoded(reply).encode() if reply else b"")

        def do_GET(self):
            self.send_error(405)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print("port", server.server_port, flush=True)
    server.serve_forever()


if FAULT == "dies-at-start":
    sys.exit("cannot read shop.toml")
if "--http" in sys.argv:
    serve_http()
if FAULT == "logs-to-stdout":
    print("Shop is open")
for line in sys.stdin:
    if reply := answer(json.loads(line)):
        send(reply)
if FAULT == "lingers":
    time.sleep(60)
