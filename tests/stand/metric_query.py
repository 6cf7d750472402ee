"""Answering a metric query, faults included."""

import math
from dataclasses import dataclass
from decimal import Decimal

from logsluice._core import Batch, EngineCall, Store
from logsluice._logs.time import MILLISECOND
from tests.stand.dialect import ORIGIN, ranges
from tests.stand.settings import Faults
from tests.stand.tenant import Tenant


@dataclass
class MetricQuery:
    tenant: Tenant
    faults: Faults
    query: str
    split_interval: int

    def vector(self, moment):
        series = _evaluate(self.tenant.engine, self.query, moment, moment, 1)
        if self.faults.uncounted_instant:
            # Loki cuts a long range into sub-requests, each with an evaluation time of its own.
            self._uncount(series, moment, self.split_interval)
        return [
            {"metric": dict(labels), "value": _point(moment, points[moment])}
            for labels, points in series.items()
            if points
        ]

    def matrix(self, start, end, step):
        start -= start % step
        end += -(end % step) if self.faults.align_with_step else -end % step
        series = _evaluate(self.tenant.engine, self.query, start, end, step)
        if self.faults.uncounted_instant:
            size = self.split_interval
            for moment in range(start, end + 1, step):
                if moment == end or (moment + step < end and (moment + step) % size < step):
                    self._uncount(series, moment, None)
        return [
            {"metric": dict(labels), "values": [_point(*point) for point in sorted(points.items())]}
            for labels, points in series.items()
            if points
        ]

    def _uncount(self, series, moment, every):
        """Evaluates `moment` again, without the lines on the evaluation time."""
        spans = [(moment - offset - size, moment - offset) for size, offset in ranges(self.query)]
        lost = {ts for start, end in spans for ts in range(end, start, -(every or end - start))}
        if not any(self.tenant.entries((ts, ts + 1)) for ts in lost):
            return
        window = min(start for start, _ in spans), max(end for _, end in spans) + 1
        store = Store()
        store.add(Batch([entry for entry in self.tenant.entries(window) if entry[0] not in lost]))
        for points in series.values():
            points.pop(moment, None)
        for labels, points in _evaluate(store.engine(), self.query, moment, moment, 1).items():
            series.setdefault(labels, {}).update(points)


def _evaluate(engine, query, start, end, step):
    return {
        tuple(label for label in labels.items() if label[0] != ORIGIN): dict(points)
        for labels, points in engine.metrics(EngineCall(), query, (start, end), step)
    }


def _point(moment, value):
    milliseconds = moment // MILLISECOND
    seconds = milliseconds / 1000 if milliseconds % 1000 else milliseconds // 1000
    if value.is_integer() and abs(value) < 2**53:
        return [seconds, str(int(value))]
    if math.isfinite(value):
        return [seconds, format(Decimal(repr(value)).normalize(), "f")]
    return [seconds, {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}[str(value)]]
