//! The start of a text, cut at a character boundary.

#[inline]
pub(crate) fn first_chars(text: &str, count: usize) -> &str {
    match text.as_bytes().get(..=count) {
        None => text,
        Some(head) if head.is_ascii() => &text[..count],
        Some(_) => text
            .char_indices()
            .nth(count)
            .map_or(text, |(end, _)| &text[..end]),
    }
}

/// At most `bytes` of the text.
pub(crate) fn start_of(text: &str, bytes: usize) -> &str {
    let mut end = bytes.min(text.len());
    while !text.is_char_boundary(end) {
        end -= 1;
    }
    &text[..end]
}

pub(crate) fn leading(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !belongs(c)).unwrap_or(text.len())]
}
