//! Matches a line against the layouts of all built-in text formats at once.
//!
//! The layouts form a tree in which common beginnings are shared, and each branch knows the bytes
//! that it can start with. So a line costs about one walk, however many formats there are, and the
//! result never depends on the lines before it.

mod holes;
mod syntax;

use std::sync::LazyLock;

use smallvec::SmallVec;

use super::definitions::{TEXT_FORMATS, TextFormat};
pub(super) use holes::{Hole, Kind};
pub(super) use syntax::Ending;
use syntax::Step;

static TREE: LazyLock<Node> = LazyLock::new(|| {
    let mut root = Node::default();
    for format in TEXT_FORMATS.iter() {
        for layout in &format.layouts {
            let variants = syntax::parse(layout, format)
                .unwrap_or_else(|problem| panic!("a layout of {} {problem}", format.id));
            variants.into_iter().for_each(|steps| root.insert(steps));
        }
    }
    root
});

/// A layout that fits the start of a line.
pub(super) struct Match<'m, 'a> {
    pub format: &'static TextFormat,
    pub values: &'m [(&'static Hole, &'a str)],
    /// What `rest` is.
    pub ending: Ending,
    pub rest: &'a str,
}

/// Offers the layouts that fit to `accept`, in the order of their definitions, until it takes one.
pub(super) fn find<'a, T>(
    text: &'a str,
    accept: &mut dyn FnMut(Match<'_, 'a>) -> Option<T>,
) -> Option<T> {
    let mut walk = Walk {
        values: SmallVec::new(),
        time: None,
        accept,
    };
    walk.through(&TREE, text)
}

#[derive(Default)]
struct Node(Vec<Branch>);

struct Branch {
    /// A bit for each byte that the step can start with. A line feed stands for the text's end too.
    starts: [u64; 4],
    step: Step,
    next: Node,
}

impl Node {
    fn insert(&mut self, steps: Vec<Step>) {
        steps.into_iter().fold(self, Self::branch);
    }

    /// A branch is shared only if no later one could take the same line, which keeps the order.
    fn branch(&mut self, step: Step) -> &mut Self {
        if let Some(last) = self.0.last()
            && last.step == step
        {
            return &mut self.0.last_mut().expect("it was just seen").next;
        }
        let mut starts = [0; 4];
        for byte in (0..=u8::MAX).filter(|byte| step.may_start_with(*byte)) {
            starts[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
        let overlaps = |other: &Branch| (0..4).any(|word| starts[word] & other.starts[word] != 0);
        let rival = self.0.iter().rposition(overlaps);
        let at = rival.filter(|&at| self.0[at].step == step);
        let at = at.unwrap_or_else(|| {
            let next = Self::default();
            self.0.push(Branch { starts, step, next });
            self.0.len() - 1
        });
        &mut self.0[at].next
    }
}

struct Walk<'w, 'a, T> {
    values: SmallVec<[(&'static Hole, &'a str); 24]>,
    /// Many branches ask for the same time: how much text was left there, and the time's length.
    time: Option<(usize, Option<usize>)>,
    accept: &'w mut dyn FnMut(Match<'_, 'a>) -> Option<T>,
}

impl<'a, T> Walk<'_, 'a, T> {
    fn through(&mut self, mut node: &'static Node, mut text: &'a str) -> Option<T> {
        while let [only] = &node.0[..]
            && !matches!(only.step, Step::End { .. })
        {
            (node, text) = (&only.next, self.take(&only.step, text)?);
        }
        let first = text.bytes().next().unwrap_or(b'\n');
        let before = self.values.len();
        for branch in &node.0 {
            if branch.starts[usize::from(first / 64)] & 1 << (first % 64) == 0 {
                continue;
            }
            let found = match (self.take(&branch.step, text), &branch.step) {
                (None, _) => continue,
                (Some(rest), &Step::End { format, ending, .. }) => (self.accept)(Match {
                    format,
                    values: &self.values,
                    ending,
                    rest,
                }),
                (Some(rest), _) => self.through(&branch.next, rest),
            };
            if found.is_some() {
                return found;
            }
            self.values.truncate(before);
        }
        None
    }

    /// The text after the step, if the step fits.
    #[inline(always)]
    fn take(&mut self, step: &'static Step, text: &'a str) -> Option<&'a str> {
        let first = text.bytes().next().unwrap_or(b'\n');
        match step {
            Step::Byte(b'\n') => text
                .strip_prefix('\n')
                .or_else(|| text.strip_prefix("\r\n")),
            Step::Byte(byte) => (first == *byte).then(|| &text[1..]),
            Step::Blanks => matches!(first, b' ' | b'\t').then(|| holes::after_blanks(text)),
            Step::Hole(hole) => {
                let length = match (hole.kind.is_time(), self.time) {
                    (false, _) => hole.length(text)?,
                    (true, Some((left, length))) if left == text.len() => length?,
                    (true, _) => self.time.insert((text.len(), hole.length(text))).1?,
                };
                let (value, rest) = text.split_at(length);
                hole.admits(value)
                    .then(|| self.values.push((hole, value)))?;
                Some(rest)
            }
            Step::End { has_gap: false, .. } => step.may_start_with(first).then_some(text),
            Step::End { .. } if matches!(first, b' ' | b'\t') => Some(&text[1..]),
            Step::End { .. } => matches!(first, b'\r' | b'\n').then_some(text),
        }
    }
}
