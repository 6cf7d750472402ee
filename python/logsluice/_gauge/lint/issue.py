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
}


class Issue(NamedTuple):
    rule: str
    field: str
    message: str
    suggestion: str
