"""Takes secrets out of what is stored or reported."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from logsluice._core import Masker
from logsluice._gauge.client.target import Target
from logsluice._gauge.wire import dumps, loads

MASK = "[masked]"

# A shorter value is too likely to be an ordinary word or number as well.
_SHORTEST_KNOWN_SECRET = 8
_MOST_LEARNT_SECRETS = 256
_TOKEN_IN_PATH = re.compile(r"(?<=/)(?=[^/]*\d)(?=[^/]*[A-Za-z])[^/]{20,}")
_VALUE_KEYWORDS = {"default", "const", "examples"}
_HEADER_FLAGS = {"-H", "--header", "--headers"}
_PUBLIC_HEADERS = {"accept", "accept-encoding", "content-type", "host", "origin", "user-agent"}
# Shells keep the working folder in these.
_FOLDER_VARIABLES = {"PWD", "OLDPWD"}
_masker = Masker()


@lru_cache(maxsize=4096)
def _names_a_secret(name: str) -> bool:
    """Asks the masker, so that the product has one list of such names."""
    return _masker.mask(dumps({name: "s4mple-Value"}))[0].endswith(f'{MASK}"}}')


class Secrets:
    """Masks what looks like a secret, and the credentials given to `target` wherever they recur."""

    def __init__(self, target: Target | None = None) -> None:
        self._given = list(_credentials(target)) if target else []
        self._learnt: list[str] = []
        self._known = _spellings(self._given)

    def learn(self, value: Any) -> None:
        """Remembers the secrets that `value` names, since they may recur without the name."""
        if found := list(_named_secrets(value)):
            self._learnt = [*dict.fromkeys(found + self._learnt)][:_MOST_LEARNT_SECRETS]
            self._known = _spellings(self._given + self._learnt)

    def text(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, MASK)
        return _masker.mask(text)[0]

    def value(self, value: Any, *, secret: bool = False) -> Any:
        """A copy of a JSON value. All that lies under a key such as `password` is masked."""
        if isinstance(value, dict):
            return {
                self.text(key): self.value(item, secret=secret or _is_secret_in(value, key))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.value(item, secret=secret) for item in value]
        if secret and not isinstance(value, bool) and value not in (None, ""):
            return MASK
        return self.text(value) if isinstance(value, str) else value

    def listing(self, value: Any, *, secret: bool = False) -> Any:
        """A copy of a tool list, where a key such as `password` only names a parameter."""
        if isinstance(value, dict):
            return {
                key: self.value(item, secret=True)
                if secret and key in _VALUE_KEYWORDS
                else self.listing(item, secret=_names_a_secret(key))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.listing(item, secret=secret) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def target(self, target: Target) -> Target:
        """The target as it may be stored: masked, and without its headers."""
        arguments = [
            argument.removesuffix(secret) + MASK if secret else self._argument(argument)
            for argument, secret in _with_secret_endings(target.arguments)
        ]
        url = target.url and self._url(target.url)
        return Target(target.transport, self.text(target.command), arguments, url)

    def _argument(self, argument: str) -> str:
        is_url = argument.startswith(("http://", "https://"))
        return self._url(argument) if is_url else self.text(argument)

    def _url(self, url: str) -> str:
        address, mark, query = url.partition("#")[0].partition("?")
        scheme, _, rest = address.partition("://")
        authority, slash, path = rest.partition("/")
        _, at, host = authority.rpartition("@")
        address = f"{scheme}://{at and MASK + at}{host}{_TOKEN_IN_PATH.sub(MASK, slash + path)}"
        query = re.sub(r"([^&=]*=)?[^&]+", lambda found: (found[1] or "") + MASK, query)
        return self.text(address) + mark + query


def _is_secret_in(holder: dict[str, Any], key: str) -> bool:
    # Headers and variables often travel as {"name": ..., "value": ...}.
    label = holder.get("name", holder.get("key")) if key == "value" else key
    return isinstance(label, str) and _names_a_secret(label)


def _named_secrets(value: Any, *, in_text: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str) and _is_secret_in(value, key):
                yield from _with_bare_token(item)
            else:
                yield from _named_secrets(item, in_text=in_text)
    elif isinstance(value, list):
        for item in value:
            yield from _named_secrets(item, in_text=in_text)
    # Most tools return JSON as text. Parsing it pays only where the masker finds something.
    elif not in_text and isinstance(value, str) and value[:1] in "{[" and _masker.mask(value)[1]:
        with suppress(ValueError):
            yield from _named_secrets(loads(value), in_text=True)


def _with_bare_token(secret: str) -> tuple[str, str]:
    """`Bearer abc` may recur as `abc`."""
    return secret, secret.rpartition(" ")[2]


def _spellings(secrets: Sequence[str]) -> list[str]:
    """Each as it is and as JSON escapes it, longest first, since one may contain another."""
    usable = [secret for secret in secrets if len(secret) >= _SHORTEST_KNOWN_SECRET]
    spelt = {*usable, *(json.dumps(secret)[1:-1] for secret in usable)} - {MASK}
    return sorted(spelt, key=len, reverse=True)


def _with_secret_endings(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each command-line argument, with the end of it that a flag or a name marks as secret."""
    for before, argument in zip(["", *arguments], arguments, strict=False):
        name, _, value = argument.partition("=")
        flag = before.lstrip("-") if before.startswith("-") and "=" not in before else ""
        if before in _HEADER_FLAGS:
            yield argument, argument.partition(":")[2].strip()
        elif flag and _names_a_secret(flag) and not argument.startswith("--"):
            yield argument, argument
        else:
            yield argument, value if _names_a_secret(name.lstrip("-")) else ""


def _credentials(target: Target) -> Iterator[str]:
    for name, value in target.headers.items():
        if name.lower() not in _PUBLIC_HEADERS:
            yield from _with_bare_token(value)
    for argument, secret in _with_secret_endings(target.arguments):
        yield from _with_bare_token(secret)
        with suppress(ValueError):
            yield from _credentials_in_url(argument)
    if target.url:
        yield from _credentials_in_url(target.url)
    else:
        for name, value in os.environ.items():
            if name not in _FOLDER_VARIABLES and _names_a_secret(name):
                yield value


def _credentials_in_url(url: str) -> Iterator[str]:
    parts = urlsplit(url)
    yield unquote(parts.password or "")
    if parts.scheme in {"http", "https"}:
        yield from _TOKEN_IN_PATH.findall(parts.path)
    for name, value in parse_qsl(parts.query):
        if _names_a_secret(name) or name == "key":
            yield value
