"""Builds of shop_server.py that have one fault each, and what must report it."""

# The fault, the one check that fails, and words from its finding.
FOUND_BY_CHECK = [
    ("dies-at-start", "handshake", "cannot read shop.toml"),
    ("no-server-info", "handshake", "serverInfo: Field required"),
    ("echoes-version", "version", "agreed to '1999-01-01'"),
    ("no-ping", "ping", "error -32601"),
    ("endless-pages", "paging", "repeats its nextCursor"),
    ("overlapping-pages", "paging", "'list_orders' on more than one page"),
    ("undeclared-prompts", "capabilities", "prompts is not declared"),
    ("declares-logging", "capabilities", "logging/setLevel is not found"),
    ("no-input-schema", "listings", "tools[0].inputSchema: Field required"),
    ("null-cursor", "listings", "nextCursor: it is null"),
    ("misspelt-type", "listings", "list_orders, inputSchema.properties.limit.type"),
    ("invalid-block", "tool list_orders", "content[0].text: Field required"),
    ("not-base64", "tool get_logo", "content[0]: the data is not base64"),
    ("total-as-text", "tool get_order", "breaks the output schema at $.total"),
    ("crashing-tool", "tool list_orders", "IndexError: no orders"),
    ("unknown-tool-succeeds", "unknown-tool", "does not exist succeeded"),
    ("system-role", "prompts", "messages[0].role"),
    ("unreadable-resource", "resources", "shop://terms: it is listed, but"),
    ("unknown-method-succeeds", "unknown-method", "answered with a result"),
    ("dies-on-unknown-method", "unknown-method", "exited with code 1"),
    ("ids-as-text", "messages", "must come back with its type"),
    ("answers-notifications", "messages", "Was a notification answered?"),
    ("logs-to-stdout", "stray-output", "'Shop is open'"),
]

# The fault, the first case that fails, and words from it.
FOUND_BY_REPLAY = [
    ("wrong-total", "call 1: get_order", "total: 12.5 became 99 (--ignore-field total)"),
    ("field-dropped", "call 1: get_order", "became absent (--ignore-field 'served.at?')"),
    ("tool-removed", "call 2: list_orders", "tool_removed"),
    ("asks-for-input", "call 2: list_orders", "asked for sampling/createMessage"),
    ("newly-required", "schemas", "(parameters.limit): The parameter is now required."),
    ("prompt-changed", "call 3: prompts/get apology", '"Apologise for 7." became "Refuse for 7."'),
    ("prompt-removed", "schemas", "The prompt was removed."),
    ("resource-changed", "call 4: resources/read shop://terms", "return_days: 30 became 14"),
]
