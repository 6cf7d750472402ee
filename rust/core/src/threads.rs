//! Work on every core, whose results are used in order on one of them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;

/// Calls `make` for each number below `count`, on a thread for each of `workers`, and gives `take`
/// the results in order. The caller's thread takes, and makes whenever it would have to wait.
pub(crate) fn map_in_order<W: Send, T: Send>(
    workers: &mut [W],
    count: usize,
    make: impl Fn(&mut W, usize) -> T + Sync,
    mut take: impl FnMut(usize, T),
) {
    let (own, others) = workers.split_first_mut().expect("there is a worker");
    let claimed = AtomicUsize::new(0);
    let make_next = &|worker: &mut W| {
        let number = claimed.fetch_add(1, Relaxed);
        (number < count).then(|| (number, make(worker, number)))
    };
    thread::scope(|scope| {
        let (sender, made) = mpsc::channel();
        for worker in others.iter_mut().take(count.saturating_sub(1)) {
            let sender = sender.clone();
            // With no thread to be had, the caller does all.
            let _ = thread::Builder::new().spawn_scoped(scope, move || {
                while make_next(worker).is_some_and(|it| sender.send(it).is_ok()) {}
            });
        }
        drop(sender);
        let mut ready = BTreeMap::new();
        for number in 0..count {
            let result = loop {
                ready.extend(made.try_iter());
                if let Some(result) = ready.remove(&number) {
                    break result;
                }
                // Nothing comes only if a thread has panicked, which the scope passes on.
                let Some((other, result)) = make_next(own).or_else(|| made.recv().ok()) else {
                    return;
                };
                ready.insert(other, result);
            };
            take(number, result);
        }
    });
}
