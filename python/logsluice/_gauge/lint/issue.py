"""The rules' ids, in the order in which one tool's issues are given."""

from typing import NamedTuple

SEVERITIES = {
    "ambiguous-description": "warning",
    "missing-param-description": "error",
    "missing-default-value": "warning",
    "missing-return-description": "warning",
    "description-too-short": "info",
    "description-too-long": "info",
    "missing-description": "error",
    "malformed-tool": "error",
    "illegal-name": "error",
    "duplicate-name": "error",
    "invalid-schema": "error",
    "undescribed-parameter": "warning",
    "missing-annotations": "info",
    "similar-tools": "warning",
    "strict-client": "warning",
    "no-tools": "error",
}
"""The worst severity that each rule gives."""


class Issue(NamedTuple):
    rule: str
    field: str
    message: str
    suggestion: str
    severity: str | None = None
    """Given where the finding does less harm than its rule's worst."""
