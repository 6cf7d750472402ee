"""The services that have reported, and what became of records that none of them holds."""

import asyncio
import time
from collections import Counter
from collections.abc import Container

from logsluice._config.debug import OtlpSettings
from logsluice._debug.findings import Notice
from logsluice._debug.history.layout import HistoryFolders
from logsluice._debug.history.writer import append_statements
from logsluice._debug.otlp.records import Attributes, Export, LogRecord, SqlRecord
from logsluice._debug.otlp.service import Service, ServiceKey

MAX_SERVICES = 64
IDLE_SECONDS = 600
TOO_MANY_SERVICES = f"More than {MAX_SERVICES} services are reporting; the newest are refused."


class Services:
    def __init__(self, settings: OtlpSettings, history: HistoryFolders) -> None:
        self._settings = settings
        self._history = history
        self._services: dict[ServiceKey, Service] = {}
        self._losses: dict[str, Notice] = {}

    def by_id(self, taken: Container[str]) -> dict[str, Service]:
        """An id is the service's name, with `@instance` where the name alone would not do."""
        instances = Counter(key.name for key in self._services)
        named: dict[str, Service] = {}
        for key, service in self._services.items():
            is_unique = instances[key.name] == 1 and key.name not in taken
            connection_id = key.name if is_unique else f"{key.name}@{key.instance}"
            while connection_id in named:
                connection_id += "+"
            named[connection_id] = service
        return named

    def notices(self) -> list[Notice]:
        return list(self._losses.values())

    def note_loss(self, code: str, message: str, count: int = 1) -> None:
        """Keeps a running count, and the latest message, for each code."""
        earlier = self._losses[code].count if code in self._losses else None
        self._losses[code] = Notice(code, message, (earlier or 0) + count)

    async def add_logs(self, exports: list[Export[LogRecord]], sender: str) -> int:
        """Returns how many records were refused; likewise `add_statements`."""
        refused = 0
        for export in exports:
            if service := self._service_for(export.resource, sender):
                service.add_logs(export.records)
            else:
                refused += len(export.records)
        return self._noting_refused(refused)

    async def add_statements(self, exports: list[Export[SqlRecord]], sender: str) -> int:
        refused = 0
        for export in exports:
            service = self._service_for(export.resource, sender)
            if service is None:
                refused += len(export.records)
            elif service.add_statements(export.records) and self._settings.auto_save_sql:
                await self._save(service.key.name, export.records)
        return self._noting_refused(refused)

    def _noting_refused(self, count: int) -> int:
        if count:
            self.note_loss("RECORDS_REFUSED", TOO_MANY_SERVICES, count)
        return count

    async def _save(self, application: str, records: list[SqlRecord]) -> None:
        if not records:
            return
        folder = self._history.application_folder(application)
        try:
            statements = (record.as_json(application) for record in records)
            await asyncio.to_thread(append_statements, folder, statements)
        except OSError as error:
            message = f"Statements are missing from the history files: {error.strerror}."
            self.note_loss("HISTORY_NOT_SAVED", message, len(records))

    def _service_for(self, resource: Attributes, sender: str) -> Service | None:
        key = ServiceKey.of(resource)
        if key not in self._services:
            if len(self._services) >= MAX_SERVICES and not self._forget_one():
                return None
            port, capacity = self._settings.address[1], self._settings.buffer_records
            self._services[key] = Service(key, resource, sender, port, capacity)
        self._services[key].heard_from()
        return self._services[key]

    def _forget_one(self) -> bool:
        """Each restart is a new instance, so those that ended or fell silent must give way."""
        for service in sorted(self._services.values(), key=lambda each: each.last_seen):
            if service.has_ended or time.monotonic() - service.last_seen > IDLE_SECONDS:
                del self._services[service.key]
                message = "Ended or idle instances, with their records, gave way to new ones."
                self.note_loss("SERVICES_EVICTED", message)
                return True
        return False
