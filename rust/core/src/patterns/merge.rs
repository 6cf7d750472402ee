//! Finds the words that are values, by comparing shapes with each other.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt, HashSet};
use itertools::Itertools;

use super::tokens::{Hint, Shape, Token, mix};

/// Each round can free one more place in a shape. Real logs settle in two or three.
const MAX_ROUNDS: usize = 10;
/// Different words between the same neighbours that show a value, even if the rest differs too.
const MANY_WORDS: usize = 12;
/// Different words after one key that show a value.
const MANY_NAMES: usize = 4;
/// More results, states or actions than this are data after all.
const MANY_OUTCOMES: usize = 32;
/// A few keys with a few words each multiply. One statement may have this many combinations.
const MAX_COMBINATIONS: usize = 4;
/// Words that must stay in a shape for it to mean something.
const MIN_WORDS: usize = 2;
/// Two statements seldom share this many words.
const LONG_WORDING: usize = 10;
/// The longest phrase that can be one value, such as a title or what a user searched for.
const MAX_PHRASE: usize = 5;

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
        let is_name = token.hint == Hint::Name;
        let needed = match (token.hint, self.hint) {
            (Hint::Alarm, _) => return false,
            (Hint::Telling, _) => return self.words >= MANY_OUTCOMES && other_words > 0,
            (Hint::Outcome, _) => return self.words >= MANY_WORDS && other_words > 0,
            _ if is_first && !is_name => MANY_WORDS,
            (_, Some(Hint::Name)) if token.is_assigned => MANY_NAMES,
            (_, Some(Hint::Plain)) if other_words >= LONG_WORDING => 3,
            (_, Some(Hint::Name)) => 3,
            (_, Some(Hint::Plain)) if other_words >= 3 => 5,
            _ => 8,
        };
        let stands_for_value = self.has_value
            && (!is_first || is_name || other_words >= LONG_WORDING)
            && (token.is_assigned || other_words >= 3 || self.is_proven);
        let has_context = other_words >= MIN_WORDS || other_words > 0 && self.words >= MANY_WORDS;
        has_context && self.words >= needed || other_words > 0 && stands_for_value
    }
}

/// The patterns in order of first appearance, and the index among them of each given shape.
pub fn merge(mut shapes: Vec<Shape>) -> (Vec<Shape>, Vec<usize>) {
    let mut pattern_of: Vec<usize> = (0..shapes.len()).collect();
    shapes.iter_mut().for_each(Shape::weigh);
    // The surest evidence comes first.
    let steps = [
        free_assigned_words,
        free_single_differences,
        free_crowded_places,
        free_phrases,
    ];
    for _ in 0..MAX_ROUNDS {
        if !steps.iter().any(|step| step(&mut shapes)) {
            break;
        }
        let moved = unite_equal(&mut shapes);
        for pattern in &mut pattern_of {
            *pattern = moved[*pattern];
        }
    }
    (shapes, pattern_of)
}

/// How many different ids each place has, given pairs of a place and an id.
fn variety(mut seen: Vec<(u64, u64)>) -> impl Iterator<Item = (u64, usize)> {
    seen.sort_unstable();
    let places = seen.into_iter().dedup().map(|(place, _)| place);
    places.dedup_with_count().map(|(ids, place)| (place, ids))
}

fn crowded(seen: Vec<(u64, u64)>) -> HashSet<u64> {
    let crowded = variety(seen).filter(|(_, ids)| *ids >= MANY_WORDS);
    crowded.map(|(place, _)| place).collect()
}

/// Equal for shapes that differ only in what looks filled in, or in a name that opens them.
fn statement(shape: &Shape) -> u64 {
    let name_length = match shape.tokens[..] {
        [first, second, ..] if first.is_title && second.is_title => 2,
        _ => 0,
    };
    let id = |token: &Token| if token.is_assigned { 0 } else { token.id };
    shape.tokens[name_length..]
        .iter()
        .map(id)
        .fold(shape.kind, mix)
}

/// Judges each key by all lines of its statement, however many other keys vary beside it.
fn free_assigned_words(shapes: &mut [Shape]) -> bool {
    let is_name = |token: &Token| token.is_assigned && token.hint == Hint::Name;
    let (mut seen, mut with_values) = (Vec::new(), HashSet::default());
    for shape in shapes.iter() {
        let (statement, mut combination) = (statement(shape), 0);
        for (index, token) in shape.tokens.iter().enumerate() {
            if is_name(token) {
                seen.push((mix(statement, index as u64), token.id));
                combination = mix(combination, token.id);
            } else if token.is_value() {
                with_values.insert(mix(statement, index as u64));
            }
        }
        seen.push((statement, combination));
    }
    let variety: HashMap<_, _> = variety(seen).collect();
    let multiplies = |statement: u64| variety[&statement] > MAX_COMBINATIONS;
    // Keys with many words go first, and the combinations of the others are then counted anew.
    let mut free_where = |is_data: &dyn Fn(u64, u64) -> bool| {
        free(shapes, |shape| {
            let statement = statement(shape);
            let tokens = shape.tokens.iter().enumerate();
            let names = tokens.filter(|(_, token)| is_name(token));
            let places = names.map(|(index, _)| index);
            (places.filter(|&index| is_data(statement, mix(statement, index as u64))))
                .collect::<Vec<_>>()
        })
    };
    free_where(&|_, place| variety[&place] >= MANY_NAMES || with_values.contains(&place))
        || free_where(&|statement, place| multiplies(statement) && variety[&place] > 2)
        || free_where(&|statement, _| multiplies(statement))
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
    let tokens = shapes.iter().map(|shape| shape.tokens.len()).sum();
    let mut places: HashMap<u64, Place> = HashMap::with_capacity(tokens);
    for shape in shapes.iter() {
        for (key, token) in keys_without_each(shape).zip(&shape.tokens) {
            let place = places.entry(key).or_default();
            if token.is_value() {
                place.has_value = true;
                place.is_proven |= shape.is_merged;
            } else if !matches!(token.hint, Hint::Outcome | Hint::Alarm) {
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
        let tokens = tokens.filter(|(_, token)| token.hint < Hint::Outcome);
        words.extend(tokens.map(|(index, token)| (neighbourhood(shape, index), token.id)));
    }
    let crowded = crowded(words);
    !crowded.is_empty()
        && free(shapes, |shape| {
            let has_context = count_words(shape) > MIN_WORDS;
            let is_word = |index: usize| shape.tokens.get(index).is_some_and(|t| !t.is_value());
            (0..shape.tokens.len()).find(|&index| {
                // After a leading value, such as a time, comes the word that tells events apart.
                let is_anchored = is_word(index + 1) || index > 1 && is_word(index - 1);
                has_context
                    && is_word(index)
                    && is_anchored
                    && shape.tokens[index].hint < Hint::Telling
                    && crowded.contains(&neighbourhood(shape, index))
            })
        })
}

/// Each run of ordinary words inside a shape, shortest first, with a key for all that is around it.
fn phrases(shape: &Shape) -> Vec<(Range<usize>, u64)> {
    let tokens = &shape.tokens;
    let running = |key: &mut u64, token: &Token| Some(std::mem::replace(key, mix(*key, token.id)));
    let before: Vec<u64> = tokens.iter().scan(shape.kind, running).collect();
    let after: Vec<u64> = tokens.iter().rev().scan(0, running).collect();
    let (words, mut phrases) = (count_words(shape), Vec::new());
    for length in 1..=MAX_PHRASE.min(tokens.len()) {
        for (start, phrase) in tokens.windows(length).enumerate() {
            let (end, inside) = (start + length, phrase.iter().filter(|it| !it.is_value()));
            // But for a person's name, what opens a message is its subject. Its end is often a cause.
            let is_enclosed = match start {
                0 => length > 1 && phrase.iter().all(|token| token.is_title),
                _ => end < tokens.len() || phrase[0].hint == Hint::Name,
            };
            if is_enclosed
                && words - inside.count() >= MIN_WORDS
                && phrase.iter().all(|token| token.hint < Hint::Outcome)
            {
                phrases.push((start..end, mix(before[start], after[tokens.len() - end])));
            }
        }
    }
    phrases
}

/// Frees phrases of any length that stand in one place, if both their ends vary much.
fn free_phrases(shapes: &mut [Shape]) -> bool {
    let mut ends = Vec::new();
    for shape in shapes.iter() {
        for (phrase, place) in phrases(shape) {
            ends.push((place, shape.tokens[phrase.start].id));
            ends.push((!place, shape.tokens[phrase.end - 1].id));
        }
    }
    let crowded = crowded(ends);
    !crowded.is_empty()
        && free(shapes, |shape| {
            let is_crowded = |place: u64| crowded.contains(&place) && crowded.contains(&!place);
            let has_word = |phrase: &Range<usize>| {
                !shape.tokens[phrase.clone()].iter().all(|it| it.is_value())
            };
            let mut phrases = phrases(shape).into_iter();
            let found = phrases.find(|(phrase, place)| is_crowded(*place) && has_word(phrase));
            found.map_or(0..0, |(phrase, _)| phrase)
        })
}

/// Turns the words that `choose` picks in each shape into values. Tells whether it picked any.
fn free<I: IntoIterator<Item = usize>>(shapes: &mut [Shape], choose: impl Fn(&Shape) -> I) -> bool {
    let mut has_changed = false;
    for shape in shapes {
        for index in choose(shape) {
            shape.tokens[index] = Token::VALUE;
            (shape.is_merged, has_changed) = (true, true);
        }
        shape.tokens.dedup_by(|a, b| a.is_value() && b.is_value());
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
