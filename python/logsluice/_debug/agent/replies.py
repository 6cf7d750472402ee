"""The parts of the agent's replies that logsluice relies on. Other fields pass through."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from logsluice._debug.agent.http import unreadable
from logsluice._debug.findings import Json
from logsluice._debug.text import without_ansi

# Agent 5.3.0 writes null where later ones write "".
_Text = Annotated[str, BeforeValidator(lambda text: text or ""), AfterValidator(without_ansi)]


class Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", strict=True)

    def as_json(self) -> Json:
        return self.model_dump(by_alias=True)


class LogRecord(Reply):
    timestamp: int
    level: _Text = ""
    logger: _Text = ""
    thread: _Text = ""
    message: _Text
    throwable: _Text = ""
    source: _Text = "DEBUG_TOOLS"
    invocation_id: _Text = ""


class SqlRecord(Reply):
    timestamp: int
    sql: _Text
    consume_time_millis: int | float = 0
    db_type: _Text = ""
    application_name: str | None = None
    invocation_id: str | None = None


class Capabilities(Reply):
    agent_instance_id: str
    capabilities: dict[str, Any]


class Loader(Reply):
    identity: str
    name: str


class Loaders(Reply):
    default_identity: str | None = None
    item_list: list[Loader]


class ClassCheck(Reply):
    exists: bool


class Captures(Reply):
    sessions: list[Json]


class Contexts(Reply):
    contexts: list[Json]


class Mode(Reply):
    mode: str


class Aggregate(Reply):
    groups: list[Json]
    sample_count: int


_ReplyT = TypeVar("_ReplyT", bound=Reply)


def checked(route: str, document: Any, model: type[_ReplyT]) -> _ReplyT:
    try:
        return model.model_validate(document)
    except ValidationError:
        raise unreadable(route) from None
