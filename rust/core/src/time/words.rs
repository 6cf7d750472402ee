//! Words that tell whose time follows them. They are compared without case and punctuation.

#[derive(PartialEq, Eq)]
pub(super) enum Rank {
    Sure,
    /// Counts only in a record with no sure field.
    Likely,
}

#[inline]
pub(super) fn time_field(name: &[u8]) -> Option<Rank> {
    match name {
        b"time" | b"ts" | b"timestamp" | b"@timestamp" => Some(Rank::Sure),
        b"level" | b"msg" | b"message" => None,
        _ => rarer_time_field(name),
    }
}

fn rarer_time_field(name: &[u8]) -> Option<Rank> {
    match folded(name, &mut [0; 24])? {
        b"ts" | b"t" | b"time" | b"timestamp" | b"asctime" | b"timemillis" | b"timeunixnano"
        | b"instant" | b"timelocal" | b"timeiso8601" | b"realtimetimestamp" => Some(Rank::Sure),
        b"datetime"
        | b"date"
        | b"created"
        | b"eventtime"
        | b"logtime"
        | b"starttime"
        | b"startutc"
        | b"observedtimeunixnano"
        | b"observedtimestamp"
        | b"stagetimestamp"
        | b"msec"
        | b"timestampms"
        | b"epoch" => Some(Rank::Likely),
        _ => None,
    }
}

pub(super) fn is_preposition(word: &[u8]) -> bool {
    matches!(
        folded(word, &mut [0; 8]).unwrap_or_default(),
        b"at"
            | b"on"
            | b"since"
            | b"until"
            | b"till"
            | b"from"
            | b"to"
            | b"before"
            | b"after"
            | b"by"
            | b"of"
            | b"for"
            | b"is"
            | b"was"
            | b"than"
            | b"and"
            | b"date"
            | b"expires"
            | b"modified"
    )
}

/// The letters and digits of `word` in lower case, if they fit `space`.
#[inline]
fn folded<'a>(word: &[u8], space: &'a mut [u8]) -> Option<&'a [u8]> {
    let mut length = 0;
    for byte in word.iter().filter(|byte| byte.is_ascii_alphanumeric()) {
        *space.get_mut(length)? = byte.to_ascii_lowercase();
        length += 1;
    }
    Some(&space[..length])
}
