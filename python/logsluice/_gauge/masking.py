"""Takes secrets out of what is stored or reported."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from logsluice._core import Masker
from logsluice._gauge.client.target import Target
from logsluice._gauge.wire import dumps

MASK = "[masked]"

# A shorter value is too likely to be an ordinary word or number as well.
_SHORTEST_KNOWN_SECRET = 8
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
        given = set(_credentials(target)) if target else set()
        known = [value for value in given if len(value) >= _SHORTEST_KNOWN_SECRET]
        self._known = sorted(known, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, MASK)
        return _masker.mask(text)[0]

    def value(self, value: Any, *, secret: bool = False) -> Any:
        """A copy of a JSON value. All that lies under a key such as `password` is masked."""
        if isinstance(value, dict):
            # Headers and variables often travel as {"name": ..., "value": ...}.
            label = value.get("name", value.get("key"))
            pair = isinstance(label, str) and _names_a_secret(label)
            return {
                self.text(key): self.value(
                    item, secret=secret or _names_a_secret(key) or (pair and key == "value")
                )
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
            yield from (value, value.rpartition(" ")[2])
    for _, secret in _with_secret_endings(target.arguments):
        yield from (secret, secret.rpartition(" ")[2])
    if target.url:
        parts = urlsplit(target.url)
        yield unquote(parts.password or "")
        yield from _TOKEN_IN_PATH.findall(parts.path)
        for name, value in parse_qsl(parts.query):
            if _names_a_secret(name) or name == "key":
                yield value
    else:
        for name, value in os.environ.items():
            if name not in _FOLDER_VARIABLES and _names_a_secret(name):
                yield value
