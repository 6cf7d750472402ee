"""The tools against the fake DebugTools agent."""

import json

import pytest

from tests.debug.fake_agent import APP_LOADER
from tests.debug.session import column, notices, serving

LOGS, SQL = "read_target_application_logs", "get_last_sql_statements"
LOGBACK = {"classLoaderIdentity": APP_LOADER, "framework": "LOGBACK"}
POOL = {"classLoaderIdentity": APP_LOADER, "className": "shop.Pool"}
METHOD = POOL | {"methodName": "run", "descriptor": "(J)Z"}


@pytest.fixture(scope="module")
async def debug(agent_server, stopped_agent_url, tmp_path_factory):
    agents = {
        "billing": {"url": agent_server.url, "description": "Invoices"},
        "down": {"url": stopped_agent_url},
    }
    async with serving(tmp_path_factory.mktemp("home"), agents=agents) as session:
        yield session.on("billing")


async def test_the_list_has_no_envelope_and_shows_each_state(debug, agent):
    listing = await debug.listing()
    assert set(listing) == {"count", "connections"}
    billing, down = listing["connections"]
    assert billing == {
        "connectionId": "billing",
        "applicationName": "billing-app",
        "pid": "4242",
        "source": "LOCAL",
        "host": "127.0.0.1",
        "port": None,
        "httpPort": agent.port,
        "remark": "Invoices",
        "state": "CONNECTED",
        "active": True,
        "defaultClassLoader": None,
        "headers": {},
        "printSqlType": "Compress",
    }
    assert (down["state"], down["active"]) == ("DISCONNECTED", False)
    assert "/allClassLoader" not in dict(agent.requests), "asking early freezes the agent's list"


async def test_the_only_active_connection_needs_no_id(debug, agent):
    agent.log("hello")
    assert column(await debug.logs(connectionId=None), "message") == ["hello"]
    assert (await debug.error(LOGS, connectionId="down"))["code"] == "CONNECTION_INACTIVE"
    unknown = await debug.error(LOGS, connectionId="biling")
    assert unknown["code"] == "CONNECTION_NOT_FOUND"
    assert [option["id"] for option in unknown["availableOptions"]] == ["billing", "down"]


async def test_unused_filters_are_not_sent_and_the_limit_is_clamped(debug, agent):
    agent.log("tagged", invocationId="i-1")
    reply = await debug.logs(invocationId="", level="", keyword="", limit=9999, since=10**30)
    assert reply["data"] == []
    assert agent.requests[-1] == ("/logs/recent", {"limit": 200, "since": 2**63 - 1})
    agent.log("untagged")
    assert column(await debug.logs(invocationId=""), "message") == ["tagged", "untagged"]
    assert column(await debug.logs(invocationId="i-1"), "message") == ["tagged"]


@pytest.mark.parametrize("level", ["WARN", "warning"])
async def test_both_spellings_of_warn_are_one_level(debug, agent, level):
    for number, spelling in enumerate(["WARN", "WARNING", "INFO", "WARN", "WARNING"]):
        agent.log(str(number), level=spelling)
    reply = await debug.logs(level=level, limit=3)
    assert column(reply, "message") == ["1", "3", "4"]
    assert "LIMIT_REACHED" in notices(reply)


async def test_colour_codes_go_before_secrets_are_masked(debug, agent):
    agent.log("\x1b[32mINFO\x1b[0m password=\x1b[31mhunter2\x1b[0m", source="DEBUG_TOOLS")
    reply = await debug.logs()
    assert column(reply, "message") == ["INFO password=[masked]"]
    assert notices(reply)["SECRETS_MASKED"]["count"] == 1


async def test_a_reply_that_is_not_valid_json_is_an_error_that_says_why(debug, agent):
    agent.log("cut \ud83d")
    error = await debug.error(LOGS)
    assert error["code"] == "LOGS_UNAVAILABLE"
    assert "surrogate" in error["message"]


async def test_an_older_agent_is_read_but_never_filtered_by_invocation(debug, agent):
    agent.restart("5.3.0")
    for tool in (LOGS, SQL):
        assert (await debug.error(tool, invocationId="i"))["code"] == "CAPABILITY_UNAVAILABLE"
    agent.log("old")
    [record] = (await debug.logs())["data"]
    assert (record["throwable"], record["source"]) == ("", "DEBUG_TOOLS")


async def test_a_filter_that_the_agent_ignored_is_noticed_in_its_reply(debug, agent):
    agent.log("of another request", invocationId="other")
    agent.broken["/logs/recent"] = (200, list(agent.logs))
    assert (await debug.error(LOGS, invocationId="mine"))["code"] == "CAPABILITY_UNAVAILABLE"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        (LOGS, {}),
        (SQL, {}),
        ("manage_business_log_capture", {}),
        ("aggregate_sql_statements", {}),
        ("get_agent_capabilities", {}),
        ("find_class_loaders", {"className": "shop.Orders"}),
        ("manage_async_context", {"agentInstanceId": "x"}),
        ("manage_method_watch", {"agentInstanceId": "x"}),
    ],
)
async def test_the_greeting_means_a_missing_capability(debug, agent, tool, arguments):
    agent.restart("4.4.4")
    error = await debug.error(tool, **arguments)
    assert error["code"] == "CAPABILITY_UNAVAILABLE"
    assert "4.4.4" in error["message"]
    assert "read_sql_history" in error["hint"]


async def test_an_agent_has_no_requests(debug, agent):
    for arguments in ({}, {"invocationId": "i"}, {"connectionId": None}):
        error = await debug.error("read_requests", **arguments)
        assert error["code"] == "CAPABILITY_UNAVAILABLE"
        assert "OpenTelemetry" in error["hint"]


async def test_an_older_agent_changes_its_mode_through_the_older_routes(debug, agent):
    agent.restart("4.4.4")
    data = (await debug.mode(action="SET_MODE", mode="Pretty"))["data"]
    assert (data["previousMode"], data["mode"], agent.mode) == ("Compress", "Pretty", "Pretty")


@pytest.mark.parametrize("reply", [None, (200, "<html>"), (200, {}), (200, [7]), (500, "no")])
async def test_a_broken_reply_is_an_error_and_never_an_empty_list(debug, agent, reply):
    agent.broken = dict.fromkeys(["/logs/recent", "/sql/recent", "/allClassLoader"], reply)
    errors = [await debug.error(tool) for tool in (LOGS, SQL, "find_class_loaders")]
    codes = [error["code"] for error in errors]
    assert codes == ["LOGS_UNAVAILABLE", "SQL_HISTORY_UNAVAILABLE", "HTTP_UNAVAILABLE"]
    assert "127.0.0.1" not in json.dumps(errors)


async def test_empty_sql_says_whether_jdbc_may_be_unhooked(debug, agent):
    agent.mode = "No"
    for reply in (await debug.sql(), await debug.aggregate()):
        assert {"CAPTURE_OFF", "SQL_HOOK_UNCONFIRMED"} <= set(notices(reply))
    switched_on = await debug.mode(action="SET_MODE", mode="Compress")
    assert set(notices(switched_on)) == {"SQL_HOOK_UNCONFIRMED"}
    agent.log("mysql bytecode enhancement successful")
    assert not notices(await debug.sql())
    agent.logs.clear()
    agent.execute("select 1;")
    assert not notices(await debug.sql(keyword="absent"))


async def test_a_restart_is_reported_once_and_old_ids_are_refused(debug, agent):
    old_id = (await debug.call("get_agent_capabilities"))["data"]["agentInstanceId"]
    agent.restart()
    error = await debug.error("manage_method_watch", agentInstanceId=old_id)
    assert error["code"] == "TARGET_INSTANCE_CHANGED"
    assert "get_agent_capabilities" in error["hint"]
    assert "TARGET_RESTARTED" in notices(await debug.logs())
    assert "TARGET_RESTARTED" not in notices(await debug.logs())


async def test_our_capture_starts_and_stops(debug, agent):
    assert "CAPTURE_OFF" in notices(await debug.logs())
    for _ in range(2):
        assert (await debug.capture(action="START", **LOGBACK))["data"]["active"]
    assert not notices(await debug.logs())
    assert len((await debug.capture())["data"]["sessions"]) == 1
    assert not (await debug.capture(action="STOP", **LOGBACK))["data"]["active"]
    assert not agent.captures


async def test_the_capture_of_another_client_is_never_stopped(debug, agent):
    agent.capture({"action": "START", **LOGBACK})
    assert "ALREADY_RUNNING" in notices(await debug.capture(action="START", **LOGBACK))
    error = await debug.error("manage_business_log_capture", action="STOP", **LOGBACK)
    assert "Another client" in error["message"]
    assert agent.captures


async def test_a_capture_that_another_client_restarted_is_no_longer_ours(debug, agent):
    await debug.capture(action="START", **LOGBACK)
    agent.capture({"action": "STOP", **LOGBACK})
    agent.capture({"action": "START", **LOGBACK})
    await debug.error("manage_business_log_capture", action="STOP", **LOGBACK)
    assert agent.captures


async def test_the_agents_refusal_is_passed_on(debug, agent):
    wrong = LOGBACK | {"classLoaderIdentity": "gone"}
    error = await debug.error("manage_business_log_capture", action="START", **wrong)
    assert (error["code"], error["message"]) == ("LOG_CAPTURE_UNAVAILABLE", "Unknown class loader")


async def test_class_loaders_are_sorted_before_paging(debug, agent):
    first = await debug.call("find_class_loaders", className="shop.Orders", limit=2)
    assert first["data"] == {
        "items": [
            {"identity": "0a", "name": "a.App", "canLoadClass": False},
            {"identity": APP_LOADER, "name": "b.Launched", "canLoadClass": True},
        ],
        "total": 3,
        "nextOffset": 2,
    }
    last = (await debug.call("find_class_loaders", offset=2))["data"]
    assert ([item["identity"] for item in last["items"]], last["nextOffset"]) == (["ff"], None)
    assert (await debug.connections())["billing"]["defaultClassLoader"]["identity"] == APP_LOADER


async def test_repeats_are_counted_beyond_the_agents_page_of_200(debug, agent):
    for number in range(150):
        agent.execute(f"select * from items where id = {number};", invocationId="early")
    for number in range(120):
        agent.execute(f"select * from users where id = {number};", invocationId=f"i-{number}")
    reply = await debug.aggregate(limit=3)
    assert (len(reply["data"]["groups"]), reply["data"]["sampleCount"]) == (3, 270)
    [repeat] = reply["data"]["repeatedStatements"]
    assert (repeat["invocationId"], repeat["count"], repeat["totalMillis"]) == ("early", 150, 300)
    assert "REPEATS_INCOMPLETE" not in notices(reply)


async def test_aggregation_says_what_it_could_not_search(debug, agent):
    for _ in range(501):
        agent.execute("select 1;")
    found = notices(await debug.aggregate())
    assert found["REPEATS_INCOMPLETE"]["count"] == 300
    assert {"NO_INVOCATION_IDS", "RECORDS_EVICTED"} <= set(found)


async def test_watch_events_page_without_a_gap_when_the_reply_is_cut(debug, agent):
    async def watch(**arguments):
        return await debug.call(
            "manage_method_watch", agentInstanceId=agent.instance_id, **arguments
        )

    watch_id = (await watch(action="START", **METHOD))["data"]["watchId"]
    assert (await watch())["data"]["watches"] == [{"watchId": watch_id}]
    agent.watches[watch_id] += [{"cursor": n, "arguments": ["x" * 1024] * 4} for n in range(1, 41)]
    reply = await watch(action="READ", watchId=watch_id)
    assert "REPLY_CUT" in notices(reply)
    cursors = []
    while events := reply["data"]["events"]:
        cursors += [event["cursor"] for event in events]
        after = reply["data"]["nextCursor"]
        reply = await watch(action="READ", watchId=watch_id, afterCursor=after)
    assert cursors == list(range(1, 41))
    assert (await watch(action="RELEASE", watchId=watch_id))["data"]["state"] == "RELEASED"


async def test_only_our_async_contexts_are_stopped(debug, agent):
    tool, run = "manage_async_context", {"agentInstanceId": agent.instance_id}
    theirs = agent.async_context({"action": "START", "className": "their.Pool"})["contextId"]
    ours = (await debug.call(tool, action="START", **run, **POOL))["data"]["contextId"]
    assert len((await debug.call(tool, **run))["data"]["contexts"]) == 2
    await debug.error(tool, action="STOP", contextId=theirs, **run)
    await debug.call(tool, action="STOP", contextId=ours, **run)
    assert list(agent.contexts) == [theirs]


@pytest.mark.parametrize("tool", ["manage_async_context", "manage_method_watch"])
async def test_a_jvm_that_cannot_retransform_lacks_the_capability(debug, agent, tool):
    agent.can_retransform = False
    error = await debug.error(tool, agentInstanceId=agent.instance_id)
    assert error["code"] == "CAPABILITY_UNAVAILABLE"


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("manage_sql_capture", {"action": "SET_MODE"}, "mode"),
        ("manage_sql_capture", {"action": "SET_MODE", "mode": "pretty"}, "Pretty"),
        ("manage_business_log_capture", {"action": "START"}, "classLoaderIdentity"),
        ("manage_method_watch", {}, "agentInstanceId"),
        ("manage_method_watch", {"agentInstanceId": "x", "action": "READ"}, "watchId"),
        ("aggregate_sql_statements", {"limit": 101}, "limit"),
        ("read_sql_history", {"date": "09/03/2027"}, "yyyy-MM-dd"),
        (LOGS, {"invocation_id": "i"}, "invocationId"),
    ],
)
async def test_a_bad_argument_is_named_and_reaches_no_agent(debug, agent, tool, arguments, named):
    error = await debug.error(tool, **arguments)
    assert error["code"] == "INVALID_ARGUMENT"
    assert named in error["message"]
    assert not agent.requests


async def test_a_slow_agent_is_a_timeout(agent, tmp_path):
    agent.delays["/capabilities"] = 0.6
    async with serving(tmp_path, agents={"a": {"url": agent.url, "requestTimeoutMs": 50}}) as debug:
        assert (await debug.connections())["a"]["state"] == "RECONNECTING"
        agent.delays["/capabilities"] = 0.2
        error = await debug.error(LOGS)
    assert (error["code"], error["retryable"]) == ("TIMEOUT", True)
