"""The `debugTools` section."""

import ipaddress
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from logsluice._config.connection import BaseUrl, Masking
from logsluice._config.document import (
    NO_CONTROL,
    NOT_BLANK,
    ConfiguredPath,
    ConnectionName,
    Section,
    Substituted,
)


def _host_and_port(listen: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{listen}")
        host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname or ""
        if parts.port and parts.netloc == listen and "@" not in listen:
            return str(ipaddress.ip_address(host)), parts.port
    except ValueError:
        pass
    raise ValueError("write an IP address and a port, such as 127.0.0.1:4318, with no http://")


def _checked_listen(listen: str) -> str:
    _host_and_port(listen.strip())
    return listen.strip()


class AgentSettings(Section):
    url: BaseUrl = Field(repr=False)
    description: Annotated[str, Field(max_length=512)] | None = None
    request_timeout_ms: Annotated[int, Field(gt=0, le=600_000)] = 10_000


class OtlpSettings(Section):
    listen: Annotated[Substituted, AfterValidator(_checked_listen)] = "127.0.0.1:4318"
    token: Annotated[Substituted, NO_CONTROL, NOT_BLANK] | None = Field(default=None, repr=False)
    buffer_records: Annotated[int, Field(ge=1, le=100_000)] = 500
    auto_save_sql: bool = False

    @property
    def address(self) -> tuple[str, int]:
        return _host_and_port(self.listen)

    @model_validator(mode="after")
    def _loopback_or_token(self) -> Self:
        if self.token is None and not ipaddress.ip_address(self.address[0]).is_loopback:
            raise ValueError("listen on a loopback address such as 127.0.0.1, or add a token")
        return self


class DebugToolsSettings(Section):
    agents: Annotated[dict[ConnectionName, AgentSettings], Field(max_length=64)] = {}
    otlp: OtlpSettings | None = None
    project_path: ConfiguredPath | None = None
    sql_history_dir: ConfiguredPath | None = None
    masking: Masking = Field(default_factory=Masking)
    max_response_bytes: Annotated[int, Field(ge=4096, le=16 * 1024 * 1024)] = 65_536
