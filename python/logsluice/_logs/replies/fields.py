"""The reply of discoverLogs with `fields`."""

from logsluice._core import LogField
from logsluice._logs.operations.fields import FieldList
from logsluice._logs.replies.document import Json, document
from logsluice._logs.replies.figures import fit_masked
from logsluice._logs.replies.frame import Frame, own_lines, plural, visible, word

_MOST_FIELDS = 100
_MOST_SERVICES = 3


def render_fields(found: FieldList) -> str:
    frame = Frame(found.connection, found.caveats)
    commonest = sorted(found.fields, key=lambda field: -field.lines)[:_MOST_FIELDS]
    groups: dict[str, list[LogField]] = {}
    for field in sorted(commonest, key=lambda field: (bool(field.stage), field.is_metadata)):
        groups.setdefault(_heading(field), []).append(field)
    services = {service for field in found.fields for service in field.services}
    rows = [
        (("" if index else f"{heading}\n") + _row(field, found.lines, services), field.masked)
        for heading, fields in groups.items()
        for index, field in enumerate(fields)
    ]
    title = [f"{plural(len(found.fields), 'field')} in a sample of {plural(found.lines, 'line')}"]
    if rows:
        title.append(
            "Under each stage: label, type, share of lines, [services], examples. "
            'Use as in {...} | json | label="value".'
        )

    def footer(shown: int) -> list[str]:
        if not found.lines:
            return ["No lines matched. Try a wider window or another selector."]
        hidden = len(found.fields) - shown
        return [f"Shortened: {plural(hidden, 'field')} hidden. Narrow match."] if hidden else []

    header = [*frame.scope(found.window, found.match), *own_lines(title)]
    return fit_masked(frame, header, rows, footer)


def _heading(field: LogField) -> str:
    if field.stage:
        return visible(field.stage)
    return "metadata (no stage; not in the selector)" if field.is_metadata else "labels (no stage)"


def _row(field: LogField, lines: int, all_services: set[str]) -> str:
    share = min(100 * field.lines // lines, 100)
    parts = [word(field.label), field.kind or "empty", f"{share or '<1'}%"]
    if field.services and len(field.services) < len(all_services):
        names = [*map(word, field.services[:_MOST_SERVICES])]
        parts.append(f"[{' '.join(names)}{' …' if field.services[_MOST_SERVICES:] else ''}]")
    parts += map(word, field.examples)
    if field.distinct > len(field.examples):
        parts.append(f"({field.distinct} values)")
    return "  " + " ".join(parts)


def fields_json(found: FieldList) -> Json:
    fields = [
        {
            "label": field.label,
            "stage": field.stage or None,
            "isMetadata": field.is_metadata,
            "type": field.kind or None,
            "lines": field.lines,
            "distinct": field.distinct,
            "examples": field.examples,
            "services": field.services,
        }
        for field in found.fields
    ]
    scope = found.connection, found.match, found.window, found.caveats
    return document(*scope, sampledLines=found.lines, fields=fields)
