//! Finds the words that are values, by comparing shapes with each other.

use foldhash::HashMap;

use super::tokens::{Hint, Shape, Token, mix};

/// Each round can free one more place in a shape. Real logs settle in two or three.
const MAX_ROUNDS: usize = 8;
/// Different words between the same neighbours that show a value, even if the rest differs too.
const MANY_WORDS: usize = 12;
/// Words that must stay in a shape for it to mean something.
const MIN_WORDS: usize = 2;

/// The words seen in one place, among shapes that agree around it.
#[derive(Default)]
struct Place {
    words: usize,
    has_value: bool,
    is_proven: bool,
    hint: Option<Hint>,
}

impl Place {
    /// A few alternatives are usually different events ("started", "stopped"). Many are data.
    fn holds_values(&self, token: Token, is_first: bool, other_words: usize) -> bool {
        if token.hint == Hint::Outcome {
            return self.words >= MANY_WORDS;
        }
        let needed = match self.hint.unwrap_or(Hint::Plain) {
            _ if is_first => MANY_WORDS,
            Hint::Name => 2,
            Hint::Assigned => 4,
            Hint::Plain if other_words >= 3 => 5,
            _ => 8,
        };
        let stands_for_value = self.has_value
            && !is_first
            && (token.hint <= Hint::Assigned || other_words >= 3 || self.is_proven);
        let has_context = other_words >= MIN_WORDS || other_words > 0 && self.words >= MANY_WORDS;
        has_context && self.words >= needed || other_words > 0 && stands_for_value
    }
}

/// The patterns in order of first appearance, and the index among them of each given shape.
pub fn merge(mut shapes: Vec<Shape>) -> (Vec<Shape>, Vec<usize>) {
    let mut pattern_of: Vec<usize> = (0..shapes.len()).collect();
    for _ in 0..MAX_ROUNDS {
        if !free_single_differences(&mut shapes) && !free_crowded_places(&mut shapes) {
            break;
        }
        let moved = unite_equal(&mut shapes);
        for pattern in &mut pattern_of {
            *pattern = moved[*pattern];
        }
    }
    (shapes, pattern_of)
}

/// For each token, a key that is equal for shapes that differ in that token alone.
fn keys_without_each(shape: &Shape) -> impl Iterator<Item = u64> {
    let term = |(index, token): (usize, &Token)| mix(index as u64, token.id);
    let terms = shape.tokens.iter().enumerate().map(term);
    let whole = terms.clone().fold(shape.kind, u64::wrapping_add);
    terms
        .enumerate()
        .map(move |(index, term)| mix(whole.wrapping_sub(term), index as u64))
}

fn count_words(shape: &Shape) -> usize {
    shape.tokens.iter().filter(|t| !t.is_value()).count()
}

fn free_single_differences(shapes: &mut [Shape]) -> bool {
    let mut places: HashMap<u64, Place> = HashMap::default();
    for shape in shapes.iter() {
        for (key, token) in keys_without_each(shape).zip(&shape.tokens) {
            let place = places.entry(key).or_default();
            if token.is_value() {
                place.has_value = true;
                place.is_proven |= shape.is_merged;
            } else if token.hint != Hint::Outcome {
                place.words += 1;
                place.hint = Some(place.hint.map_or(token.hint, |hint| hint.min(token.hint)));
            }
        }
    }
    free(shapes, |shape| {
        let other_words = count_words(shape).saturating_sub(1);
        let tokens = keys_without_each(shape).zip(&shape.tokens).enumerate();
        let candidates = tokens.filter_map(|(index, (key, &token))| {
            let place = &places[&key];
            let is_value = !token.is_value() && place.holds_values(token, index == 0, other_words);
            is_value.then_some((place.has_value, place.words, index))
        });
        candidates.max().map(|(.., index)| index)
    })
}

/// A key for a token's place that ignores all but its neighbours, for shapes in which several
/// words vary at once and so no two differ in just one.
fn neighbourhood(shape: &Shape, index: usize) -> u64 {
    let id = |index: usize| shape.tokens.get(index).map_or(1, |token| token.id);
    let outline = mix(shape.kind, (shape.tokens.len() << 16 | index) as u64);
    let before = if index == 0 {
        id(2)
    } else {
        mix(id(0), id(index - 1))
    };
    mix(mix(outline, before), id(index + 1))
}

fn free_crowded_places(shapes: &mut [Shape]) -> bool {
    let mut words: Vec<(u64, u64)> = Vec::new();
    for shape in shapes.iter() {
        let tokens = shape.tokens.iter().enumerate();
        let tokens = tokens.filter(|(_, token)| token.hint != Hint::Outcome);
        words.extend(tokens.map(|(index, token)| (neighbourhood(shape, index), token.id)));
    }
    words.sort_unstable();
    words.dedup();
    let crowded: HashMap<u64, usize> = words
        .chunk_by(|left, right| left.0 == right.0)
        .filter(|place| place.len() >= MANY_WORDS)
        .map(|place| (place[0].0, place.len()))
        .collect();
    free(shapes, |shape| {
        let has_context = count_words(shape) > MIN_WORDS;
        let is_word = |index: usize| shape.tokens.get(index).is_some_and(|t| !t.is_value());
        (0..shape.tokens.len()).find(|&index| {
            // After a leading value, such as a time, comes the word that tells events apart.
            let is_anchored = is_word(index + 1) || index > 1 && is_word(index - 1);
            has_context
                && is_word(index)
                && is_anchored
                && crowded.contains_key(&neighbourhood(shape, index))
        })
    })
}

/// Turns the word that `choose` picks in each shape into a value. Tells whether it picked any.
fn free(shapes: &mut [Shape], choose: impl Fn(&Shape) -> Option<usize>) -> bool {
    let mut has_changed = false;
    for shape in shapes {
        if let Some(index) = choose(shape) {
            shape.tokens[index] = Token::VALUE;
            shape.tokens.dedup_by(|a, b| a.is_value() && b.is_value());
            shape.is_merged = true;
            has_changed = true;
        }
    }
    has_changed
}

/// Keeps the first of equal shapes, and returns where each one went.
fn unite_equal(shapes: &mut Vec<Shape>) -> Vec<usize> {
    let mut known = HashMap::default();
    let given = std::mem::take(shapes);
    let place = |shape: Shape| {
        let index = *known.entry(shape.key()).or_insert(shapes.len());
        match shapes.get_mut(index) {
            Some(first) => first.absorb(&shape),
            None => shapes.push(shape),
        }
        index
    };
    given.into_iter().map(place).collect()
}
