"""Seeded incidents in simulated systems, and a scorer of what `logsluice explain` says about them.

Run `python -m tests.incidents --help`. Nothing here shares code or thresholds with the product.
"""

from tests.incidents.incident import SCENARIOS, Cause, Incident, generate
from tests.incidents.scoring import Score, explain, score, totals

__all__ = ["SCENARIOS", "Cause", "Incident", "Score", "explain", "generate", "score", "totals"]
