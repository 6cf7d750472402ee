"""The reply of discoverLogs."""

from logsluice._logs.operations.discover import Discovery, LabelSet
from logsluice._logs.replies.document import Json, document, labels_json
from logsluice._logs.replies.frame import Frame, plural, quote, word

_MOST_NAMES = 100
_MOST_VALUES = 200
_MOST_STREAMS = 50
_LONGEST_VALUE = 200


def render_discovery(found: Discovery) -> str:
    frame = Frame(found.connection, found.caveats)

    def value(name: str, text: str) -> str:
        text = frame.mask(text, name)
        return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"

    def selector(labels: LabelSet) -> str:
        return (
            "{"
            + ", ".join(f"{word(name)}={quote(value(name, text))}" for name, text in labels)
            + "}"
        )

    total = len(found.texts)
    if found.label:
        write = quote if found.match else word
        rows = [write(value(found.label, text)) for text in found.texts[:_MOST_VALUES]]
        title = f"{plural(total, 'value')} of {found.label}"
        title += f" in {plural(len(found.streams), 'label set')}" if found.match else ""
    elif found.match:
        total = len(found.streams)
        rows, title = [*map(selector, found.streams[:_MOST_STREAMS])], plural(total, "label set")
    else:
        rows, title = [*map(word, found.texts[:_MOST_NAMES])], plural(total, "label")

    def footer(shown: int) -> list[str]:
        lines = []
        if shown < total:
            lines.append(f"Shortened: {shown} shown, {total - shown} hidden. Narrow with match.")
        if not total:
            lines.append("Nothing was found. Try a wider window.")
        elif found.match:
            lines.append("Label sets are no measure of log volume; countLogs is.")
        return lines

    return frame.fit([*frame.scope(found.window, found.match), f"# {title}"], rows, footer)


def discovery_json(found: Discovery) -> Json:
    connection = found.connection
    if found.label:
        values = [Frame(connection).mask(text, found.label) for text in found.texts]
        data: Json = {"label": found.label, "values": values}
    elif found.match:
        data = {"streams": [labels_json(connection, dict(labels)) for labels in found.streams]}
    else:
        data = {"labels": found.texts}
    return document(connection, found.match, found.window, found.caveats, **data)
