//! Shows a trace once, and lets later rows refer back to it.

use foldhash::HashMap;

use super::stacks::Stack;

#[derive(Default)]
struct Tally {
    rows: usize,
    number: Option<usize>,
}

#[derive(Default)]
pub(super) struct References {
    by_text: HashMap<u64, Tally>,
    /// Traces often differ only in an id that their exception's message holds.
    by_frames: HashMap<u64, Tally>,
    numbered: usize,
}

fn frames_key(stack: &Stack) -> u64 {
    stack.frames_hash.unwrap_or(stack.hash)
}

impl References {
    pub fn new<'a>(stacks: impl Iterator<Item = &'a Stack>) -> Self {
        let mut references = Self::default();
        for stack in stacks {
            references.by_text.entry(stack.hash).or_default().rows += 1;
            references
                .by_frames
                .entry(frames_key(stack))
                .or_default()
                .rows += 1;
        }
        references
    }

    /// Ends a row, and writes below it what is new in its trace.
    pub fn write(&mut self, stack: &Stack, out: &mut String) {
        let mut tag = |words: &str, number: usize| {
            out.extend([" [", words, itoa::Buffer::new().format(number), "]"]);
        };
        let same_text = self.by_text.entry(stack.hash).or_default();
        if let Some(number) = same_text.number {
            tag("same as stack ", number);
            return out.push('\n');
        }
        let same_frames = self.by_frames.entry(frames_key(stack)).or_default();
        let earlier = same_frames.number;
        if same_text.rows > 1 || earlier.is_none() && same_frames.rows > 1 {
            self.numbered += 1;
            same_text.number = Some(self.numbered);
            same_frames.number = earlier.or(same_text.number);
            tag("stack ", self.numbered);
        }
        earlier.inspect(|&number| tag("frames as in stack ", number));
        out.extend(["\n", earlier.map_or(&stack.text, |_| &stack.headings)]);
    }
}
