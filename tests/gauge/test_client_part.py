"""A replay declares what the recorded client did, and gives that client's answers."""

import json
import sys

from mcp import Client, StdioServerParameters, types

from tests.gauge.driving import Wire, stored_bytes, through_proxy
from tests.gauge.servers import HERE, shop
from tests.support.process import EXECUTABLE, call_text


def sign_in(product, **form):
    with through_proxy(product, shop()) as process:
        wire = Wire(process, elicitation={})
        question = wire.request("tools/call", name="sign_in")
        wire.send(id=question["id"], result={"action": "accept", "content": form})
        assert wire.receive()["result"]["content"][0]["text"] == "Hello, Ann"
        cart = wire.call("open_cart")["cart_id"]
        wire.call("show_cart", cart=cart)


FLAGS = ("--allow-tool", "*", "--ignore-field", "cart_id", "--json")


def test_answers_and_ids_carry_over_and_a_replay_can_be_replayed(product, commands):
    sign_in(product, name="Ann")
    for _ in range(2):
        found = json.loads(commands.run("replay", "latest", *FLAGS).stdout)
        assert (found["passed"], found["counts"]["same"], found["other_changes"]) == (True, 3, [])


def test_a_secret_answer_is_neither_stored_nor_sent(product, commands):
    sign_in(product, name="Ann", password="hunter2hunter2")
    done = commands.run("replay", "latest", *FLAGS)
    assert (done.exit_code, json.loads(done.stdout)["calls"][0]["reason"]) == (3, "masked_answer")
    assert b"hunter2" not in stored_bytes(product)


async def test_without_a_handshake_the_answers_travel_with_the_call(product, commands):
    async def agree(_context, _params):
        return types.ElicitResult(action="accept", content={"name": "Ann"})

    arguments = ["gauge", "proxy", "--", sys.executable, str(HERE / "asking_server.py")]
    server = StdioServerParameters(command=EXECUTABLE, args=arguments, env=product.env)
    async with Client(server, mode="auto", elicitation_callback=agree) as client:
        assert await call_text(client, "greet") == "Hello, Ann"
    trace = json.loads(commands.run("show", "latest", "--json").stdout)
    assert (trace["client"]["stateless"], len(trace["calls"])) == (True, 1)
    found = json.loads(commands.run("replay", "latest", "--json").stdout)
    assert (found["passed"], found["counts"]["same"]) == (True, 1)
