//! Secrets known by their own look: providers' keys, JWTs, private keys, passwords in URLs.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::keys::{find_lines_of_key, key_after, key_before};
use super::value::{after, is_base64, looks_random, run, run_back, starts_word, word_end};
use super::{Secrets, redis, sqlalchemy};

/// Each starts with a literal, so that the search can skip to those.
const KEYS: &[&str] = &[
    r"eyJ[\w-]{8,}\.(?:[\w-]+|\.)(?:\.?[\w-]+){0,4}", // JWT and JWE, whole or cut off
    r"A[KS]IA[0-9A-Z]{16}\b",                         // AWS
    r"AIza[\w-]{35}",                                 // Google
    r"ya29\.[\w-]{20,}",                              // Google OAuth
    r"GOCSPX-[\w-]{20,}",                             // Google OAuth client
    r"gh[pousr]_[0-9A-Za-z]{30,}",                    // GitHub
    r"github_pat_\w{22,}",                            // GitHub
    r"glpat-[\w-]{20,}",                              // GitLab
    r"gl(?:sa|c)_[\w+/=]{30,}",                       // Grafana
    r"xox[abeprs]-[0-9A-Za-z-]{10,}",                 // Slack
    r"xapp-\d-[0-9A-Za-z-]{10,}",                     // Slack
    r"[sr]k_(?:live|test)_[0-9A-Za-z]{10,}",          // Stripe
    r"whsec_[0-9A-Za-z+/]{24,}",                      // Stripe
    r"sk-(?:ant|proj|svcacct|admin)-[\w-]{20,}",      // Anthropic, OpenAI
    r"sk-[0-9A-Za-z]{20,}",                           // OpenAI
    r"SG\.[\w-]{16,}\.[\w-]{16,}",                    // SendGrid
    r"npm_[0-9A-Za-z]{36}",                           // npm
    r"pypi-AgE[\w-]{40,}",                            // PyPI
    r"hf_[0-9A-Za-z]{30,}",                           // Hugging Face
    r"hvs\.[\w-]{24,}",                               // Vault
    r"dop_v1_[0-9a-f]{64}",                           // DigitalOcean
    r"shpat_[0-9a-f]{32}",                            // Shopify
    r"dckr_pat_[\w-]{20,}",                           // Docker
];

/// Text that stays, and tells that a secret is next to it.
const SIGNS: &[&str] = &[
    r"://",
    r":\\+/\\+/",
    r"@tcp\(",
    r"-----(?:BEGIN|END)[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)?-----",
    r"Basic ",
    r#" -(?:u|-user)[ =]\\*['"]?[\w.@-]{1,64}:"#,
    r"hooks\.slack\.com/services/",
    r"(?:redis|valkey)-cli",
    r"SETUSER|setuser",
    r"\[SQL: ",
];

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    RegexBuilder::new(&[KEYS, SIGNS].concat().join("|"))
        .unicode(false)
        .build()
        .expect("the patterns are valid")
});

/// User name and password together are no longer than this.
const MAX_USER_INFO: usize = 2048;

pub(super) fn find(text: &str, secrets: &mut Secrets) {
    let text = text.as_bytes();
    find_lines_of_key(text, secrets);
    let mut at = 0;
    while let Some(found) = SHAPES.find_at(text, at) {
        let (start, end) = (found.start(), found.end());
        let secret = match found.as_bytes() {
            [b':', ..] => url_password(text, end),
            [b'@', ..] => dsn_password(&text[at..start]).map(|offset| at + offset..start),
            [b'-', b'-', b'-', b'-', b'-', b'B', ..] => Some(key_after(text, end)),
            [b'-', ..] => Some(at + key_before(&text[at..start])..start)
                .filter(|key| text[key.clone()].iter().filter(|&&b| is_base64(b)).count() >= 16),
            [b' ', ..] => curl_password(text, end),
            b"redis-cli" | b"valkey-cli" => {
                redis::find_after_client(text, start..end, secrets);
                None
            }
            b"SETUSER" | b"setuser" => {
                redis::find_in_rules(text, start..end, secrets);
                None
            }
            b"[SQL: " => {
                // The search goes on within the statement, which may hold secrets of its own.
                secrets.add(sqlalchemy::values_after(text, end).unwrap_or_default());
                None
            }
            b"Basic " => basic_credentials(text, end),
            [b'h', b'o', ..] => Some(end..run(text, end, is_base64)),
            _ => starts_word(text, start).then_some(start..end),
        };
        at = secret.as_ref().map_or(end, |secret| secret.end.max(end));
        secrets.add(secret.unwrap_or_default());
    }
}

fn url_password(text: &[u8], start: usize) -> Option<Range<usize>> {
    let text = &text[..text.len().min(start + MAX_USER_INFO)];
    let url = &text[..word_end(text, start)];
    let ends_authority = |byte| matches!(byte, b'/' | b'?' | b'#' | b',');
    let user_end = run(url, start, |b| !ends_authority(b) && b != b':' && b != b'[');
    let Some(password) = after(url, user_end, ":") else {
        // A token may stand in the user's place.
        let end = start + memchr::memchr(b'@', &url[start..user_end])?;
        let token = &url[start..end];
        return (token.len() >= 20 && token.iter().any(u8::is_ascii_digit)).then_some(start..end);
    };
    let digits_end = run(url, password, |byte| byte.is_ascii_digit());
    let next = *url.get(digits_end)?;
    if digits_end > password && (ends_authority(next) || matches!(next, b'\\' | b';')) {
        return None;
    }
    // People leave `/` and `@` in passwords unescaped, so the last `@` before a port ends it.
    let first = password + memchr::memchr(b'@', &url[password..])?;
    let host_end = run(url, first, |byte| !matches!(byte, b'?' | b',' | b':'));
    Some(password..first + memchr::memrchr(b'@', &url[first..host_end])?)
}

/// Where the password starts, in the `user:password` that ends Go's MySQL address.
fn dsn_password(text: &[u8]) -> Option<usize> {
    let start = run_back(text, text.len(), |byte| !b" \"'\n".contains(&byte));
    memchr::memchr(b':', &text[start..]).map(|colon| start + colon + 1)
}

/// Other programs take `-u user:group`.
fn curl_password(text: &[u8], start: usize) -> Option<Range<usize>> {
    memchr::memmem::find(&text[start.saturating_sub(MAX_USER_INFO)..start], b"curl ")?;
    let word = &text[..word_end(text, start)];
    Some(start..run(word, start, |byte| byte != b'\''))
}

fn basic_credentials(text: &[u8], start: usize) -> Option<Range<usize>> {
    let end = run(text, start, is_base64);
    let encoded = &text[start..end];
    let capitals = encoded.iter().filter(|b| b.is_ascii_uppercase()).count();
    let is_encoded = encoded.len().is_multiple_of(4) && capitals * 5 >= encoded.len();
    (is_encoded && looks_random(encoded)).then_some(start..end)
}
