"""The `debugTools` section."""

from logsluice._config.document import Section


class DebugToolsSettings(Section):
    pass
