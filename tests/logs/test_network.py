import base64
import gzip
import ssl

import pytest
import trustme

from tests.stand import Response, Stand
from tests.support.process import call_error, call_text
from tests.support.records import steady, window

FLAGS = [f"--{name}={value}" for name, value in window().items()]
QUERY = '{app="a"}'
LOGIN_PAGE = Response(200, "<html>Sign in, private-page-text</html>", "text/html")


@pytest.mark.parametrize(
    ("response", "code", "words"),
    [
        (Response(400, "parse error\nat line 1"), "UPSTREAM_BAD_REQUEST", "parse error at line 1"),
        (Response.json({"status": "error", "error": "no"}), "UPSTREAM_QUERY_ERROR", "reports: no"),
        (Response(401, "no org id"), "UPSTREAM_UNAUTHORIZED", "Set tenant"),
        (Response(401, "private-page-text"), "UPSTREAM_UNAUTHORIZED", "Grafana Cloud"),
        (Response(403, "private-page-text"), "UPSTREAM_FORBIDDEN", "numeric id"),
        (Response(404, "private-page-text"), "ENDPOINT_UNAVAILABLE", "base address"),
        (Response(429), "UPSTREAM_RATE_LIMITED", "maxConcurrentRequests"),
        (Response(502, "private-page-text"), "UPSTREAM_UNAVAILABLE", "502"),
        (Response(504), "UPSTREAM_TIMEOUT", "shorter window"),
        (Response(302, headers={"Location": "/login"}), "UPSTREAM_HTTP_ERROR", "login page"),
        (Response(418), "UPSTREAM_HTTP_ERROR", "418"),
        (LOGIN_PAGE, "UPSTREAM_INVALID_RESPONSE", "login page"),
        (Response.json({"status": "success", "data": 1}), "UPSTREAM_INVALID_RESPONSE", ""),
        (Response(200, b" " * 9_000_000), "UPSTREAM_RESPONSE_TOO_LARGE", "maxHttpResponseBytes"),
        (
            Response(200, gzip.compress(b" " * 50_000_000), headers={"Content-Encoding": "gzip"}),
            "UPSTREAM_RESPONSE_TOO_LARGE",
            "maxHttpResponseBytes",
        ),
    ],
)
def test_each_failure_has_its_code_and_advice(newest_loki, response, code, words):
    newest_loki.stand.hook = lambda _: response
    message = newest_loki.error("queryLogs", **window())
    assert message.startswith(f"Error {code}: ")
    assert words in message
    assert "private-page-text" not in message
    assert len(newest_loki.stand.requests) <= 5


def test_passing_failures_are_retried_on_kept_connections(newest_loki):
    newest_loki.push(steady(5))
    stand = newest_loki.stand
    stand.requests.clear()
    stand.faults.next_statuses = [429, 503]
    stand.faults.cut_next_bodies = 1
    assert "5 lines, complete" in newest_loki.call("queryLogs", **window())
    assert len({request.connection for request in stand.requests}) == 2


def test_a_long_query_falls_back_to_post(newest_loki):
    newest_loki.push(steady(5))
    newest_loki.stand.faults.max_url_length = 8000
    query = f'{newest_loki.selector} != "{"x" * 20_000}"'
    assert "5 lines, complete" in newest_loki.call("queryLogs", **window(), query=query)


def test_a_query_too_long_for_an_old_loki_is_explained(loki):
    loki.stand.limits.max_query_bytes = 5120
    query = f'{loki.selector} != "{"x" * 6000}"'
    assert "Shorten the query" in loki.error("queryLogs", **window(), query=query)


async def test_credentials_reach_loki_and_nothing_else(product):
    basic = base64.b64encode("user-7731:pässword-4410".encode()).decode()
    headers = {"Authorization": f"Basic {basic}", "X-Api-Key": "key-5521"}
    prefix = "/api/datasources/proxy/uid/uid-9917"
    options = {"tenant": "tenant-3388", "prefix": prefix, "compress": True}
    with Stand(steady(5), required_headers=headers, **options) as stand:
        product.env["KEY"] = "key-5521"
        auth = {"type": "BASIC", "username": "user-7731", "password": "pässword-4410"}
        prod = {"url": stand.url, "tenant": "tenant-3388", "headers": {"X-Api-Key": "${KEY}"}}
        product.configure({"connections": {"prod": prod | {"auth": auth}}})
        call = {"connection": "prod", "query": QUERY, **window()}
        async with product.serve() as client:
            said = [
                await call_text(client, "listConnections"),
                await call_text(client, "queryLogs", **call),
                await call_text(client, "exportLogs", **call),
                await call_error(client, "queryLogs", **call | {"connection": stand.url}),
            ]
            assert "5 lines, complete" in said[1]
            stand.hook = lambda request: Response(400, f"{stand.url} {request.headers.values()}")
            said.append(await call_error(client, "countLogs", **call))
        said.append(product.run("doctor").stdout)
    diagnostics = (product.data_dir / "logs" / "loki-mcp-server.log").read_text()
    assert "tool=queryLogs connection='prod'" in diagnostics
    assert "connection=prod path=query_range outcome=ok" in diagnostics
    assert "line-000001" not in diagnostics
    said += [diagnostics, product.stderr_path.read_text()]
    said += [path.read_text() for path in product.data_dir.glob("exports/*.json")]
    for secret in (
        "user-7731",
        "word-4410",
        basic,
        "key-5521",
        "uid-9917",
        "tenant-3388",
        "127.0.",
    ):
        assert secret not in "\n".join(said)


def test_two_tenants(product):
    with Stand(steady(2), tenant="a") as stand:
        stand.add(steady(3), tenant="b")
        stand.hook = lambda request: Response(500) if request.endpoint == "labels" else None
        product.configure({"connections": {"both": {"url": stand.url, "tenant": "a|b"}}})
        assert "5 lines, complete" in product.run("query", "both", QUERY, *FLAGS).stdout


def test_a_private_ca_with_a_client_certificate_and_a_token(product):
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    mine = authority.issue_cert("client.test")
    bearer = {"Authorization": "Bearer t"}
    with Stand(steady(3), ssl_context=context, required_headers=bearer) as stand:
        base = {"url": stand.url, "auth": {"type": "BEARER", "token": "t"}}
        tls = {"caFile": "ca.pem", "certFile": "me.pem", "keyFile": "me.key"}
        product.configure({"connections": {"full": base | {"tls": tls}, "bare": base}})
        authority.cert_pem.write_to_path(product.data_dir / "ca.pem")
        mine.cert_chain_pems[0].write_to_path(product.data_dir / "me.pem")
        mine.private_key_pem.write_to_path(product.data_dir / "me.key")
        assert "total: 3 lines" in product.run("count", "full", QUERY, *FLAGS).stdout
        result = product.run("doctor")
    assert result.returncode == 1
    assert "ok    full: Loki answers" in result.stdout
    assert "FAIL  bare: UPSTREAM_CONNECTION_ERROR" in result.stdout
    assert "tls.caFile" in result.stdout


def test_proxy_variables(product):
    """A stand takes a request meant for a proxy as its own, so its lines show who answered."""
    with Stand(steady(3)) as direct, Stand(steady(7)) as proxy:
        product.configure({"connections": {"prod": {"url": direct.url}}})
        product.env["HTTP_PROXY"] = proxy.url
        assert "total: 7 lines" in product.run("count", "prod", QUERY, *FLAGS).stdout
        assert product.run("export", "prod", QUERY, *FLAGS, "--output=-").stdout.count("\n") == 7
        product.env["NO_PROXY"] = "127.0.0.1"
        assert "total: 3 lines" in product.run("count", "prod", QUERY, *FLAGS).stdout
