//! Lines made wholly of `key=value` pairs.

use super::parts::{Kind, Parts, Piece};
use crate::logfmt::Pairs;

pub(super) fn read(line: &str, parts: &mut Parts) -> bool {
    let mut pairs = Pairs::new(line.trim_ascii_end());
    while let Some(pair) = pairs.next() {
        let ends = matches!(pairs.rest().bytes().next(), None | Some(b' ' | b'\t'));
        let Some(value) = pair.field().filter(|_| ends) else {
            return false;
        };
        let value = parts.decode(line, value, false);
        parts.push(Piece::of(line, pair.key), value, Kind::Text);
    }
    parts.fields.len() >= 2 && !line.starts_with([' ', '\t'])
}
