//! What a value's name suggests: a request's id, a duration, a size, an outcome.

/// What a name's values are good for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// A time taken, with the milliseconds in one of its units where the name tells.
    Duration(Option<f32>),
    /// A size or a count.
    Amount,
    /// How something ended. It follows from a failure, so it cannot say whom that hit.
    Outcome,
    /// Names a thing. As a number it measures nothing.
    Identity,
    /// A date or a time of day.
    Clock,
    Other,
}

/// The lower-case words of `http.statusCode` or `duration_ms`.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut follows_lower = false;
    for c in name.chars() {
        if !c.is_alphanumeric() || c.is_uppercase() && follows_lower {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphanumeric()) {
            word.extend(c.to_lowercase());
        }
        follows_lower = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The milliseconds in a unit of time, however it is spelled.
pub(super) fn milliseconds_in(unit: &str) -> Option<f32> {
    Some(match unit {
        "ns" | "nanos" | "nanoseconds" => 1e-6,
        "us" | "µs" | "μs" | "micros" | "microseconds" => 1e-3,
        "ms" | "msec" | "msecs" | "millis" | "milliseconds" => 1.0,
        "s" | "sec" | "secs" | "second" | "seconds" => 1e3,
        "min" | "mins" | "minute" | "minutes" => 6e4,
        _ => return None,
    })
}

#[inline]
pub(super) fn is_outcome(name: &str) -> bool {
    let last = name.rsplit_once('.').map_or(name, |(_, last)| last);
    matches!(
        last,
        "status"
            | "Status"
            | "status_code"
            | "statusCode"
            | "StatusCode"
            | "http_status"
            | "httpStatus"
            | "http_status_code"
            | "response_code"
            | "DownstreamStatus"
            | "code"
            | "grpc_code"
            | "result"
            | "outcome"
    )
}

impl Role {
    pub fn of(name: &str) -> Self {
        let words = words(name);
        let has = |known: &str| {
            words
                .iter()
                .any(|word| known.split(' ').any(|it| it == word))
        };
        let last = words.last().map_or("", String::as_str);
        let ends_in = |known: &str| known.split(' ').any(|it| it == last);
        let unit = milliseconds_in(last).filter(|_| last != "min");
        if has("timestamp ts date epoch unix") || ends_in("at") && words.len() > 1 {
            Self::Clock
        } else if ends_in("id ids uuid key no nr port pid tid seq offset line version") {
            Self::Identity
        } else if unit.is_some() || has("duration dur latency elapsed took time rt rtt wait waited")
        {
            Self::Duration(unit)
        } else if is_outcome(name)
            || has(
                "status error err exception reason cause level severity success ok failed caller",
            )
        {
            Self::Outcome
        } else if has("bytes size len length count rows items depth lag backlog pending retry")
            || has("retries attempt attempts queued active used kb mb sent received")
        {
            Self::Amount
        } else if has("partition shard release build revision generation worker thread order user")
            || has("tenant customer account merchant store shop org team device node")
        {
            Self::Identity
        } else {
            Self::Other
        }
    }
}

/// How surely a name stands for one request: zero is surest, and `None` rules it out.
pub(super) fn request_rank(name: &str) -> Option<u8> {
    let joined = words(name).concat();
    let has = |known: &str| known.split(' ').any(|it| joined.contains(it));
    match Role::of(name) {
        Role::Identity | Role::Other if has("span parent thread pid port offset") => None,
        Role::Identity | Role::Other if has("trace") => Some(0),
        Role::Identity | Role::Other if has("req corr") || joined == "rid" => Some(1),
        Role::Identity | Role::Other => Some(2),
        _ => None,
    }
}

/// Nouns after which a sentence gives a name, as in "for tenant acme".
#[inline]
pub(super) fn introduces_a_name(word: &str) -> bool {
    matches!(
        word,
        "tenant"
            | "customer"
            | "user"
            | "account"
            | "client"
            | "region"
            | "zone"
            | "host"
            | "node"
            | "queue"
            | "topic"
            | "table"
            | "provider"
            | "bucket"
            | "channel"
            | "country"
    )
}

/// Words that follow such a noun without naming it, as in "queue is full".
#[inline]
pub(super) fn is_filler(word: &str) -> bool {
    matches!(
        word,
        "is" | "was" | "has" | "not" | "to" | "for" | "and" | "of" | "in" | "on" | "with" | "from"
    )
}

/// Whether a name's values number the parts of something that another name tells.
pub(super) fn is_a_part(name: &str) -> bool {
    words(name)
        .iter()
        .any(|word| matches!(word.as_str(), "partition" | "shard"))
}

/// Whether a name's value tells which build of a program runs.
pub(super) fn is_release(name: &str) -> bool {
    let known = [
        "version", "ver", "release", "build", "revision", "rev", "commit", "sha", "image",
    ];
    words(name)
        .iter()
        .any(|word| known.contains(&word.as_str()))
}
