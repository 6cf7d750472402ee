//! Finds what changed in a window, for whom, since when and after what.
//!
//! While entries stream past, a [`Summary`] gives each event its pattern and the `ledger` keeps a
//! bounded share of them. The `scene` lays those out by time, pattern and request. Each detector
//! (`errors`, `stops`, `slowness`, `gaps`, `flows`, `focus`) then yields signals, `causes` joins the ones
//! that belong together, and `report` describes them with the help of `who` and `before`.

mod alike;
mod axis;
mod before;
mod causes;
mod check;

mod errors;
mod extraction;
mod flows;
mod focus;
mod gaps;
mod ledger;
mod links;
mod names;
mod report;
mod requests;
mod scene;
mod shift;
mod showing;
mod signal;
mod silence;
mod slowness;
mod statements;
mod stops;
mod trouble;
mod values;
mod who;

use std::ops::Range;

use crate::logql::Selection;
use crate::mask::Masker;
use crate::record::Formats;
use crate::summary::Summary;
use crate::{Batch, Result};

use axis::Axis;
use ledger::Ledger;
pub use report::Report;
use scene::Scene;

/// Takes the entries of a window, and of a baseline if there is one, and explains them once.
pub struct Explainer {
    formats: Formats,
    masker: Option<Masker>,
    summary: Summary,
    ledger: Ledger,
    has_focus: bool,
}

impl Explainer {
    /// `focus` is a LogQL pipeline. Past `most_lines`, a sample of the requests is kept.
    pub fn new(
        formats: &Formats,
        masker: Option<Masker>,
        focus: Option<&str>,
        most_lines: Option<usize>,
    ) -> Result<Self> {
        let selection = focus.map(|it| Selection::new(it, formats)).transpose()?;
        Ok(Self {
            formats: formats.clone(),
            summary: Summary::with_journal(formats, masker.clone()),
            masker,
            ledger: Ledger::new(formats, selection, most_lines),
            has_focus: focus.is_some(),
        })
    }

    /// Adds entries, oldest first. A stack trace may go on in the next batch.
    pub fn add(&mut self, batch: &Batch, is_baseline: bool) {
        let batch = self.summary.prepared(batch);
        self.ledger.add(&batch, is_baseline, &mut self.summary);
    }

    /// Tells that the next batch does not continue the last one.
    pub fn end_run(&mut self) {
        self.summary.end_run();
    }

    /// `window` and `baseline` are the stretches of time that were read whole.
    pub fn explain(mut self, window: &[Range<i64>], baseline: &[Range<i64>]) -> Report {
        let kept = self.ledger.close(&mut self.summary);
        let axis = Axis::new(window, baseline);
        let masker = self.masker.as_ref();
        let scene = Scene::new(&kept, &mut self.summary, &self.formats, masker, axis);
        let mut signals = errors::find(&scene);
        signals.extend(stops::find(&scene));
        signals.extend(slowness::find(&scene));
        signals.extend(gaps::find(&scene));
        signals.extend(flows::find(&scene));
        let mut causes = causes::join(&scene, alike::merge(&scene, signals));
        if self.has_focus {
            causes = focus::narrow(&scene, causes);
        }
        Report::new(&scene, &causes)
    }
}
