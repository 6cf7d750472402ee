//! The names that mark a value as a secret, and the values that are none whatever their name.

use super::value::{run, run_back};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Any value is secret.
    Password,
    /// The name is also common in sentences, as in "cannot refresh token: timeout".
    Token,
    Authorization,
    Cookie,
    /// The scheme alone, with no header name before it.
    Bearer,
    /// Something under a secret's name, such as `credentials.github`, that may be the secret.
    Member,
}

/// How a secret's name ends, in lower case and without punctuation. The first match counts.
const NAMES: &[(&str, Option<Kind>)] = &[
    ("password", Some(Kind::Password)),
    ("passwd", Some(Kind::Password)),
    ("passphrase", Some(Kind::Password)),
    ("passcode", Some(Kind::Password)),
    ("passwordconfirmation", Some(Kind::Password)),
    ("passwordconfirm", Some(Kind::Password)),
    ("passwordhash", Some(Kind::Password)),
    ("pwd", Some(Kind::Password)),
    ("masterauth", Some(Kind::Password)),
    ("redisauth", Some(Kind::Password)),
    ("rediscliauth", Some(Kind::Password)),
    ("bypass", None),
    ("compass", None),
    ("pass", Some(Kind::Token)),
    ("pagetoken", None),
    ("nexttoken", None),
    ("continuationtoken", None),
    ("cancellationtoken", None),
    ("token", Some(Kind::Token)),
    ("secret", Some(Kind::Token)),
    ("apikey", Some(Kind::Token)),
    ("accesskey", Some(Kind::Token)),
    ("accountkey", Some(Kind::Token)),
    ("authkey", Some(Kind::Token)),
    ("encryptionkey", Some(Kind::Token)),
    ("licensekey", Some(Kind::Token)),
    ("masterkey", Some(Kind::Token)),
    ("privatekey", Some(Kind::Token)),
    ("secretkey", Some(Kind::Token)),
    ("secretkeybase", Some(Kind::Token)),
    ("signingkey", Some(Kind::Token)),
    ("subscriptionkey", Some(Kind::Token)),
    ("credential", Some(Kind::Token)),
    ("credentials", Some(Kind::Token)),
    ("amzsignature", Some(Kind::Token)),
    ("googsignature", Some(Kind::Token)),
    ("jsessionid", Some(Kind::Token)),
    ("phpsessid", Some(Kind::Token)),
    ("authorization", Some(Kind::Authorization)),
    ("cookie", Some(Kind::Cookie)),
    ("cookies", Some(Kind::Cookie)),
    ("bearer", Some(Kind::Bearer)),
];

/// Values that say there is no secret, or stand in for one.
const PLACEHOLDERS: &str =
    "null nil none true false yes no undefined redacted filtered hidden masked ? %s";
/// Words that go on with a sentence after "password:".
pub(super) const SENTENCE_WORDS: &str = "must is was cannot should invalid incorrect required missing \
    expired too not failed error connection context timeout permission user the eof unable \
    unexpected";
/// Last words of members that hold their parent's secret, as in `secretValue` or `password.new`.
const HOLDERS: &str = "value val data text plain plaintext raw string str content contents bytes \
    binary base64 b64 encoded new old current key pin jwt";
/// Last words of members that say something about the secret, and are evidence.
const DESCRIPTIONS: &str = "name names type kind id ids uid arn user username login email owner \
    host hostname port url uri endpoint path file dir location ref source provider store engine \
    namespace region scope scopes role roles issuer iss audience aud subject sub algorithm alg \
    encoder header version status state result outcome reason error err exception message msg \
    action event operation method mode policy at time timestamp date expires expiry expiration \
    created updated ttl duration length size count enabled description domain class";

pub(super) fn is_one_of(words: &str, word: &[u8]) -> bool {
    let mut words = words.split(' ');
    words.any(|known| known.as_bytes().eq_ignore_ascii_case(word))
}

fn own_kind(name: &[u8]) -> Option<Kind> {
    let letters = || name.iter().rev().filter(|byte| byte.is_ascii_alphabetic());
    let last = letters().next()?.to_ascii_lowercase();
    let ends_with = |ending: &str| {
        let found = letters().map(u8::to_ascii_lowercase).take(ending.len());
        ending.as_bytes().last() == Some(&last) && found.eq(ending.bytes().rev())
    };
    match NAMES.iter().find(|(ending, _)| ends_with(ending)) {
        Some(&(_, kind)) => kind,
        None => (name == b"sig").then_some(Kind::Token),
    }
}

/// The kind of a name's own value: `password`, `password_new` or `credentials.github`.
pub(super) fn kind_of(name: &[u8]) -> Option<Kind> {
    own_kind(name).or_else(|| {
        let (front, word) = split_last_word(name);
        let holder = kind_of_parent(front).filter(|_| is_one_of(HOLDERS, word));
        kind_of_member(holder.or_else(|| parent_in(name))?, word)
    })
}

/// The kind of the secrets in an object or list of this name.
pub(super) fn kind_of_parent(name: &[u8]) -> Option<Kind> {
    own_kind(name).or_else(|| own_kind(name.strip_suffix(b"s")?))
}

/// The kind of what lies under a secret's name, or `None` if it only describes the secret.
pub(super) fn kind_of_member(parent: Kind, name: &[u8]) -> Option<Kind> {
    let word = split_last_word(name).1;
    match parent {
        Kind::Cookie | Kind::Bearer if is_one_of(HOLDERS, word) => Some(Kind::Token),
        _ if is_one_of(HOLDERS, word) => Some(parent),
        // These are mostly about a decision, as in `authorization.policy`.
        Kind::Authorization | Kind::Bearer => None,
        _ => (!is_one_of(DESCRIPTIONS, word)).then_some(Kind::Member),
    }
}

/// The kind of a secret parent in a path. LogQL joins a path by `_`, but so do plain names such
/// as `password_reset`, so there only a plural counts.
fn parent_in(path: &[u8]) -> Option<Kind> {
    const LONGEST_PATH: usize = 256;
    let path = &path[..path.len().min(LONGEST_PATH)];
    memchr::memchr3_iter(b'.', b'[', b'_', path).find_map(|end| match &path[..=end] {
        [.., b's' | b'S', b's' | b'S', b'_'] => None,
        [.., b's' | b'S', b'_'] | [.., b'.' | b'['] => kind_of_parent(&path[..end]),
        _ => None,
    })
}

/// Splits before the last word of `a.b`, `a_b` or `aB`.
fn split_last_word(name: &[u8]) -> (&[u8], &[u8]) {
    let lower = run_back(name, name.len(), |byte| {
        byte.is_ascii_lowercase() || byte.is_ascii_digit()
    });
    let start = match name[..lower].last() {
        Some(b'A'..=b'Z') if name[lower..].iter().any(u8::is_ascii_lowercase) => lower - 1,
        _ => run_back(name, lower, |byte| byte.is_ascii_uppercase()),
    };
    name.split_at(start)
}

pub(super) fn is_secret(kind: Kind, value: &[u8]) -> bool {
    let wrapping = |byte| b"*[]<>".contains(&byte);
    let start = run(value, 0, wrapping);
    let core = &value[start..run_back(value, value.len(), wrapping).max(start)];
    let is_sql_parameter = matches!(core, [b'$', b'0'..=b'9'] | [b'$', b'0'..=b'9', b'0'..=b'9']);
    let is_harmless = match kind {
        Kind::Password => false,
        Kind::Member => {
            core.len() < 6 || is_amount_or_time(core) || is_one_of(SENTENCE_WORDS, core)
        }
        _ => core.len() < 6 && core.iter().all(u8::is_ascii_digit),
    };
    !(core.is_empty() || is_one_of(PLACEHOLDERS, core) || is_sql_parameter || is_harmless)
}

fn is_amount_or_time(value: &[u8]) -> bool {
    let end = run(value, 0, |byte| {
        byte.is_ascii_digit() || b".:-+T ".contains(&byte)
    });
    value.len() - end <= 2
}
