//! The different lines of a pattern, for as long as there are few enough to show.

use super::event::Event;
use crate::mask::{Masker, Shown, mask, mask_line};
use crate::record::{FieldUse, Formats, Reader};
use crate::{Entry, Labels};

/// Up to this many events are all kept, so that their fields can be compared too.
const FEW_EVENTS: u64 = 12;
const MAX_KEPT: usize = 24;
const MAX_KEPT_BYTES: usize = 8 * 1024;
const TEXT_BYTES: usize = 1000;

struct Variant {
    message_hash: u64,
    line: Box<str>,
    events: u64,
}

#[derive(Default)]
pub struct Variants {
    kept: Vec<Variant>,
    events: u64,
    is_given_up: bool,
}

impl Variants {
    #[inline]
    pub(super) fn add(&mut self, event: &Event<'_>) {
        if !self.is_given_up {
            self.keep(event.head.message_hash, event.line, 1);
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        if other.is_given_up {
            return self.give_up();
        }
        for variant in other.kept {
            if !self.is_given_up {
                self.keep(variant.message_hash, &variant.line, variant.events);
            }
        }
    }

    fn keep(&mut self, message_hash: u64, line: &str, events: u64) {
        self.events += events;
        let mut kept = self.kept.iter_mut().filter(|_| self.events > FEW_EVENTS);
        if let Some(same) = kept.find(|variant| variant.message_hash == message_hash) {
            same.events += events;
            return;
        }
        let bytes: usize = self.kept.iter().map(|variant| variant.line.len()).sum();
        if self.kept.len() == MAX_KEPT || bytes + line.len() > MAX_KEPT_BYTES {
            return self.give_up();
        }
        self.kept.push(Variant {
            message_hash,
            line: line.into(),
            events,
        });
    }

    fn give_up(&mut self) {
        (self.kept, self.is_given_up) = (Vec::new(), true);
    }

    /// Masked texts that stand for all the events, each with its number of them. Some may be equal.
    pub fn texts(&self, formats: &Formats, masker: Option<&Masker>) -> Vec<(String, u64)> {
        let mut reader = Reader::new(formats);
        let describe = |variant: &Variant| {
            let record_of = Entry {
                ts: 0,
                labels: Labels::default(),
                line: &mask_line(masker, &variant.line),
                metadata: Labels::default(),
            };
            let record = reader.read(record_of);
            let message = if record.lacks_message() {
                ""
            } else {
                record.message
            };
            let mut text = mask_line(masker, message).into_owned();
            if self.events <= FEW_EVENTS || record.lacks_message() {
                let root_cause = record.failure().unwrap_or_default().root_cause;
                text.extend([" ", &mask(masker, "", root_cause).0]);
                let fields = record.fields().filter(|it| it.usage == FieldUse::Extra);
                for field in fields.filter(|field| field.value != record.stack) {
                    let name = mask(masker, "", field.name).0;
                    let value = mask(masker, field.name, field.value).0;
                    text.extend([" ", &name, "=", &value]);
                }
            }
            let shown = Shown::new((text.into(), 0), TEXT_BYTES);
            (shown.text, variant.events)
        };
        self.kept.iter().map(describe).collect()
    }
}
