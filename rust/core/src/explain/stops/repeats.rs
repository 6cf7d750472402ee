//! One stop shows in a service, in each of its steps and in each of their values.

use foldhash::HashSet;

use crate::explain::scene::{LineId, Scene};
use crate::explain::signal::{Signal, What};

/// Drops the stops that a wider one covers. A value that covers the same lines is kept as alike.
pub(super) fn without_repeats(scene: &Scene<'_>, mut signals: Vec<Signal>) -> Vec<Signal> {
    let size = |signal: &Signal| signal.affected.len() as f64 * signal.weight;
    signals.sort_by_key(|signal| {
        let What::Stopped { scope, values, .. } = &signal.what else {
            unreachable!("only stops are given");
        };
        // Of two about as large, the plainer one stands: the wider scope, and the fewer values.
        let breadth = size(signal) * 1.1_f64.powi(2 - *scope as i32)
            / (1.0 + 0.3 * values.len().min(3) as f64);
        std::cmp::Reverse((breadth * 100.0) as u64)
    });
    let mut kept: Vec<(Signal, HashSet<LineId>)> = Vec::new();
    for signal in signals.into_iter().take(500) {
        let covers = |(wider, lines): &&mut (Signal, HashSet<LineId>)| {
            let comparable = signal
                .affected
                .iter()
                .filter(|&&id| f64::from(scene.line(id).depth).exp2() >= wider.weight);
            let (inside, all) = comparable.fold((0, 0), |(inside, all), id| {
                (inside + usize::from(lines.contains(id)), all + 1)
            });
            let overlaps =
                signal.places.start < wider.places.end && wider.places.start < signal.places.end;
            let is_earlier = signal.places.start + signal.leeway(scene) + scene.axis.share(0.05)
                < wider.places.start;
            overlaps && !is_earlier && inside * 5 >= all * 4 && all > 0
        };
        let Some((wider, _)) = kept.iter_mut().find(covers) else {
            let lines = signal.affected.iter().copied().collect();
            kept.push((signal, lines));
            continue;
        };
        let is_as_large = size(&signal) >= 0.8 * size(wider);
        if let (
            What::Stopped {
                values: own, alike, ..
            },
            What::Stopped { values, .. },
        ) = (&mut wider.what, &signal.what)
            && let [value] = values[..]
            && is_as_large
            && !own.is_empty()
            && own.iter().all(|it| it.text != value.text)
            && !alike.contains(&value)
        {
            alike.push(value);
        }
    }
    kept.into_iter().map(|(signal, _)| signal).collect()
}
