//! A message's shape: its words, and how likely each one is to be a value after all.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::FixedState;

use super::pieces::{Look, Pieces};
use super::words::{self, Key};

const MAX_TOKENS: usize = 96;
/// A longer field is data, whatever its name.
const MAX_OUTCOME_BYTES: usize = 40;

/// What a word's look and surroundings say about it, from likely data to surely meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hint {
    /// It is quoted, follows a key, or stands where names do.
    Name,
    Plain,
    /// It is spelled as states, methods and classes are, or follows a colon.
    Term,
    /// It says what happened, as "started" does.
    Outcome,
    /// It follows a key such as `result`, or "failed to".
    Telling,
    /// It says that something went wrong, and is never taken for a value.
    Alarm,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    /// The word's hash, or that of [`Token::VALUE`].
    pub(super) id: u64,
    pub(super) hint: Hint,
    /// Whether it looks filled in: it is quoted, follows a key, or is a name of several words.
    pub(super) is_assigned: bool,
    pub(super) is_title: bool,
    /// Its place in the shape's text.
    start: u32,
    end: u32,
}

impl Token {
    pub(super) const VALUE: Self = Self {
        id: 0,
        hint: Hint::Plain,
        is_assigned: false,
        is_title: false,
        start: 0,
        end: 0,
    };

    pub(super) fn is_value(self) -> bool {
        self.id == Self::VALUE.id
    }

    fn place(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A message's words, with one gap for each run of values.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub(super) kind: u64,
    pub(super) tokens: Vec<Token>,
    /// Whether merging found a word in this shape to be a value.
    pub(super) is_merged: bool,
    /// Kept until [`Shape::weigh`], so that only the first line of a shape pays for the word lists.
    text: Vec<u8>,
}

impl Shape {
    /// Becomes the shape of `message`, reusing its memory.
    pub fn read(&mut self, message: &str) {
        self.tokens.clear();
        self.text.clear();
        self.extend(message);
    }

    /// Shapes of different kinds never merge.
    pub fn set_kind(&mut self, kind: u64) {
        self.kind = kind;
    }

    /// Goes on as if `message` followed.
    pub fn extend(&mut self, message: &str) {
        let (text, base) = (message.as_bytes(), self.text.len());
        let (mut read, mut follows_value, mut title_end) = (0, false, None);
        for (range, look) in Pieces::new(text) {
            if self.tokens.len() >= MAX_TOKENS {
                break;
            }
            if look == Look::Value {
                if !self.tokens.last().is_some_and(|last| last.is_value()) {
                    self.tokens.push(Token::VALUE);
                }
                (follows_value, title_end) = (true, None);
                continue;
            }
            let word = &text[range.clone()];
            let id = id_of(stem(word, follows_value));
            let is_title = is_title(word);
            let end = (base + range.end) as u32;
            match self.tokens.last_mut() {
                // "Mary Ann Lee" varies as one word.
                Some(last) if is_title && title_end == Some(range.start) && text[read] == b' ' => {
                    (last.id, last.end) = (mix(last.id, id) | 1, end);
                    let before = &text[..last.start as usize - base];
                    if last.hint == Hint::Plain && matches!(before, [.., b'a'..=b'z', b' ']) {
                        (last.hint, last.is_assigned) = (Hint::Name, true);
                    }
                }
                _ => self.tokens.push(Token {
                    id,
                    hint: match look {
                        Look::Assigned => Hint::Name,
                        Look::Telling => Hint::Telling,
                        _ => Hint::Plain,
                    },
                    is_assigned: look != Look::Word,
                    is_title,
                    start: (base + range.start) as u32,
                    end,
                }),
            }
            // Any sentence opens with a capital.
            title_end = (is_title && self.tokens.len() > 1).then_some(range.end + 1);
            (read, follows_value) = (range.end, false);
        }
        self.text.extend_from_slice(&text[..read]);
    }

    /// Goes on with the value of a field that [`is_an_outcome`].
    pub fn extend_with_outcome(&mut self, value: &str) {
        if self.tokens.len() < MAX_TOKENS {
            let start = self.text.len() as u32;
            self.text.extend_from_slice(value.as_bytes());
            self.tokens.push(Token {
                id: id_of(value.as_bytes()),
                hint: Hint::Telling,
                is_assigned: true,
                is_title: false,
                start,
                end: self.text.len() as u32,
            });
        }
    }

    /// Completes each word's hint from its spelling and from the words before it.
    pub(super) fn weigh(&mut self) {
        let text = std::mem::take(&mut self.text);
        if text.is_empty() {
            return;
        }
        let mut before: [&[u8]; 2] = [b""; 2];
        for token in &mut self.tokens {
            let word = &text[token.place()];
            if !token.is_value() {
                let follows_colon = text[..token.place().start].ends_with(b": ");
                token.hint = weighed(token.hint, word, before, follows_colon);
            }
            before = [before[1], word];
        }
    }

    /// Takes on what is known of an equal shape.
    pub(super) fn absorb(&mut self, other: &Self) {
        self.is_merged |= other.is_merged;
        for (token, other) in self.tokens.iter_mut().zip(&other.tokens) {
            token.hint = token.hint.min(other.hint);
        }
    }

    /// Equal for shapes of any kind whose first words are equal.
    pub(crate) fn opening_key(&self) -> u64 {
        self.tokens.iter().take(12).fold(0, |key, t| mix(key, t.id))
    }

    /// Equal for equal shapes.
    pub fn key(&self) -> u64 {
        self.tokens.iter().fold(self.kind, |key, t| mix(key, t.id))
    }
}

/// Whether a field of this name may say what happened, as `result` does.
#[inline]
pub fn names_an_outcome(name: &str) -> bool {
    let name = name.as_bytes();
    words::may_name_an_outcome(name) && matches!(Key::of(name), Key::Outcome | Key::Code)
}

/// Whether the value of a field that [`names_an_outcome`] is one, as "declined" is.
#[inline]
pub fn is_an_outcome(name: &str, value: &str) -> bool {
    let (name, value) = (name.as_bytes(), value.as_bytes());
    let is_code = || name.ends_with(b"Code") || Key::of(name) == Key::Code;
    (1..=MAX_OUTCOME_BYTES).contains(&value.len())
        && (!value.iter().any(u8::is_ascii_digit) || words::is_error_code(name, value) && is_code())
}

/// Never that of [`Token::VALUE`].
#[inline(always)]
fn id_of(word: &[u8]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(word);
    hasher.finish() | 1
}

pub(super) fn mix(left: u64, right: u64) -> u64 {
    FixedState::default().hash_one((left, right))
}

/// "1 row" and "2 rows" are one wording, and so are rows of marks of any length.
#[inline]
fn stem(word: &[u8], follows_value: bool) -> &[u8] {
    match word {
        [b'*' | b'<' | b'>' | b'!' | b'=', _, ..] => &word[..2],
        [stem @ .., b's'] if follows_value && stem.len() > 2 => stem,
        _ => word,
    }
}

#[inline]
fn is_title(word: &[u8]) -> bool {
    let is_small = |byte: &u8| byte.is_ascii_lowercase() || !byte.is_ascii();
    matches!(word, [b'A'..=b'Z', rest @ ..] if !rest.is_empty() && rest.iter().all(is_small))
}

fn weighed(by_place: Hint, word: &[u8], before: [&[u8]; 2], follows_colon: bool) -> Hint {
    let is_what_failed = match before {
        [alarm, b"to"] => words::is_alarming(alarm),
        [_, last] => matches!(last, b"not" | b"cannot" | b"Cannot"),
    };
    let dots = word.iter().filter(|byte| **byte == b'.').count();
    let is_term = word[1..].iter().any(u8::is_ascii_uppercase) && !word.contains(&b' ') || dots > 0;
    match by_place {
        _ if words::is_alarming(word) => Hint::Alarm,
        Hint::Telling if words::is_outcome(word) => Hint::Alarm,
        Hint::Telling => Hint::Telling,
        Hint::Name if words::is_flag(word) => Hint::Name,
        _ if words::is_outcome(word) => Hint::Outcome,
        Hint::Name => Hint::Name,
        _ if is_what_failed => Hint::Telling,
        _ if dots > 2 => Hint::Name,
        _ if is_term || follows_colon => Hint::Term,
        _ if words::is_preposition(before[0]) && !before[1].is_empty() => Hint::Name,
        _ => Hint::Plain,
    }
}
