//! Lines with no words of their own, such as an access log's, get a pattern for each route or
//! method. One bad status or one slow number among them is still one signal.

use super::scene::{Sample, Scene};
use super::signal::{Signal, What};
use super::trouble::bad_outcome;
use crate::record::Syntax;

#[derive(PartialEq)]
enum Subject {
    Outcome(String),
    Number(u16),
}

fn subject(scene: &Scene<'_>, signal: &Signal) -> Option<Subject> {
    scene.masked(signal.affected[0], |_, record| match signal.what {
        _ if !record.lacks_message() && record.syntax != Syntax::Access => None,
        What::Rose(_) => Some(Subject::Outcome(bad_outcome(record)?.to_owned())),
        What::Number { name, .. } => Some(Subject::Number(name)),
        _ => None,
    })
}

pub(super) fn merge(scene: &Scene<'_>, mut signals: Vec<Signal>) -> Vec<Signal> {
    signals.sort_by(|left, right| {
        right
            .count
            .total_cmp(&left.count)
            .then(left.step().cmp(&right.step()))
    });
    let mut merged: Vec<(Signal, Option<Subject>)> = Vec::new();
    for signal in signals {
        let own = subject(scene, &signal);
        let is_alike = |(other, theirs): &&mut (Signal, Option<Subject>)| {
            let slack = signal.leeway(scene) + 2 * scene.axis.bin_width;
            own.is_some()
                && own == *theirs
                && (other.service, other.weight) == (signal.service, signal.weight)
                && (other.places.start - signal.places.start).abs() <= slack
        };
        match merged.iter_mut().find(is_alike) {
            Some((larger, _)) => absorb(larger, signal),
            None => merged.push((signal, own)),
        }
    }
    merged.into_iter().map(|(signal, _)| signal).collect()
}

fn absorb(larger: &mut Signal, other: Signal) {
    larger.places =
        larger.places.start.min(other.places.start)..larger.places.end.max(other.places.end);
    larger.count += other.count;
    larger.expected += other.expected;
    larger.steps.extend(other.steps);
    larger.affected.extend(other.affected);
    larger.affected.sort_unstable();
    if let (Some(Sample { lines, .. }), Some(more)) = (&mut larger.among, other.among) {
        lines.extend(more.lines);
        lines.sort_unstable();
    }
}
