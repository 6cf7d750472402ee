//! What the name beside a value says about it: `order_id=5`, "order 5" and `/orders/5` agree.

/// What a value stands for. Ids are followed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Sort {
    /// A trace, request or correlation id.
    Request,
    Message,
    /// A piece of work, such as an order or a job, which may take several requests.
    Work,
    /// Its name calls it an id, of something unknown.
    Named,
    /// Only its look can make it an id.
    Unnamed,
    /// Whoever asks, or the goods asked for. These usually recur in other requests.
    Party,
    /// A host, a thread, a version: where or how the work ran.
    Setting,
    Quantity,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Name {
    /// As the line has it.
    pub written: String,
    /// The same for all spellings of one name.
    pub noun: String,
    pub sort: Sort,
}

const LONGEST: usize = 40;
const SMALL_WORDS: &str = "a and as by for from in is of on the to was with";
const ID_WORDS: [&str; 9] = [
    "id", "ids", "uuid", "guid", "uid", "no", "nr", "number", "ref",
];

impl Name {
    pub fn new(written: &str) -> Self {
        let written = if written.len() > LONGEST { "" } else { written };
        let words = words_of(written);
        let is_id_word = |word: &&String| ID_WORDS.contains(&word.as_str());
        let noun = words.iter().rfind(|word| !is_id_word(word));
        let noun = noun.map_or("", String::as_str);
        let stems = [Some(noun), noun.strip_suffix("id"), noun.strip_suffix('s')];
        let known = (stems.into_iter().flatten()).find_map(|stem| Some((stem, sort_of(stem)?)));
        let (noun, sort) = match known {
            Some((_, Sort::Request)) => ("request", Sort::Request),
            Some(known) => known,
            None if words.iter().any(|word| is_id_word(&word)) => (noun, Sort::Named),
            None => (noun, Sort::Unnamed),
        };
        Self {
            written: written.to_owned(),
            noun: noun.to_owned(),
            sort,
        }
    }

    /// The name in front of a value, in `before`. `field` is the name of the whole text.
    pub fn ending(before: &str, field: &str) -> Self {
        let (rest, word) = last_word(before);
        let (_, earlier) = last_word(rest);
        match word {
            "" if !before.contains(char::is_alphanumeric) => Self::new(field),
            _ if SMALL_WORDS.split(' ').any(|small| small == word) => Self::new(""),
            _ if is_id_word(word) && rest.ends_with(' ') && !earlier.is_empty() => {
                Self::new(&format!("{earlier} {word}"))
            }
            _ => Self::new(word),
        }
    }
}

fn is_id_word(word: &str) -> bool {
    ID_WORDS.iter().any(|id| id.eq_ignore_ascii_case(word))
}

/// The word that `text` ends in, but for a little punctuation, and what comes before that word.
fn last_word(text: &str) -> (&str, &str) {
    let trimmed = text.trim_end_matches([' ', '=', ':', '#', '"', '\'', '\\', '/', '[', '(', '-']);
    let rest = trimmed.trim_end_matches(|c: char| c.is_ascii_alphabetic() || "_-.".contains(c));
    let gap = &text[trimmed.len()..];
    // `/orders/200` names an order, and `GET /orders 200` does not.
    let ends_a_path = rest.ends_with('/') && gap.contains(' ');
    let is_word = gap.len() <= 6 && !ends_a_path && !rest.ends_with(|c: char| c.is_ascii_digit());
    let word = trimmed[rest.len()..].trim_matches(['-', '.']);
    (rest, if is_word { word } else { "" })
}

/// In lower case, split at punctuation and where a capital follows a small letter.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut after_small = false;
    for c in name.chars() {
        if after_small && c.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_small = c.is_ascii_lowercase();
        spaced.push(c.to_ascii_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    words.filter(|w| !w.is_empty()).map(str::to_owned).collect()
}

fn sort_of(noun: &str) -> Option<Sort> {
    Some(match noun {
        "trace" | "traceparent" | "request" | "req" | "rid" | "correlation" | "corr" => {
            Sort::Request
        }
        "message" | "msg" | "event" | "delivery" => Sort::Message,
        "order" | "job" | "task" | "booking" | "reservation" | "payment" | "charge" | "refund"
        | "invoice" | "shipment" | "parcel" | "ticket" | "transaction" | "txn" | "tx"
        | "transfer" | "upload" | "workflow" | "run" => Sort::Work,
        "user" | "customer" | "account" | "client" | "tenant" | "org" | "merchant" | "device"
        | "session" | "sku" | "product" => Sort::Party,
        "span" | "parent" | "host" | "hostname" | "node" | "pod" | "container" | "instance"
        | "thread" | "worker" | "pid" | "process" | "port" | "version" | "release" | "build"
        | "commit" | "revision" | "image" | "hash" | "partition" | "shard" | "offset" | "code"
        | "status" | "agent" => Sort::Setting,
        _ if is_unit(noun) => Sort::Quantity,
        "duration" | "elapsed" | "latency" | "took" | "time" | "timestamp" | "ts" | "at"
        | "timeout" | "size" | "length" | "len" | "sent" | "count" | "total" | "num" | "amount"
        | "price" | "limit" | "attempt" | "line" | "lag" => Sort::Quantity,
        _ => return None,
    })
}

/// Whether a number in front of this word is a quantity.
pub(super) fn is_unit(word: &str) -> bool {
    const UNITS: &str = "ns us ms s sec secs seconds millis milliseconds minutes b kb mb gb kib \
                         mib bytes rows records items entries requests messages events";
    UNITS.split(' ').any(|unit| unit.eq_ignore_ascii_case(word))
}
