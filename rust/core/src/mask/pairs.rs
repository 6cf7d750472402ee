//! Secrets known by the name before them: `password=…`, JSON members, headers, flags, XML.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::value::{
    Quote, after, after_equals, bare_end, is_name_byte, line_end, looks_random, run, run_back,
    skip_blanks, word_end,
};
use super::{MASK, Secrets};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Any value is secret.
    Password,
    /// The name is also common in sentences, as in "cannot refresh token: timeout".
    Token,
    Authorization,
    Cookie,
    /// The scheme alone, with no header name before it.
    Bearer,
}

/// Part of every name in [`NAMES`]. Three spellings keep the search a plain literal one.
static STEMS: LazyLock<Regex> = LazyLock::new(|| {
    let stems = "pass pwd secr toke key auth cook cred bear sig sess";
    let spellings = stems.split(' ').flat_map(|stem| {
        let upper = stem.to_uppercase();
        [format!("{}{}", &upper[..1], &stem[1..]), upper, stem.into()]
    });
    Regex::new(&spellings.collect::<Vec<_>>().join("|")).expect("the pattern is valid")
});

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
const SENTENCE_WORDS: &str = "must is was cannot should invalid incorrect required missing \
    expired too not failed error connection context timeout permission user the eof unable \
    unexpected";
const COOKIE_ATTRIBUTES: &str = "path domain expires max-age samesite priority";
const SCHEMES: &str = "bearer basic token apikey negotiate ntlm bot";
const SCHEMES_WITH_PARAMETERS: &str = "digest oauth signature aws4-hmac-sha256";

fn is_one_of(words: &str, word: &[u8]) -> bool {
    let mut words = words.split(' ');
    words.any(|known| known.as_bytes().eq_ignore_ascii_case(word))
}

fn kind_of(name: &[u8]) -> Option<Kind> {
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

pub(super) fn find(text: &str, secrets: &mut Secrets) {
    let text = text.as_bytes();
    let mut at = 0;
    while let Some(stem) = STEMS.find_at(text, at) {
        let name = run_back(text, stem.start(), is_name_byte)..run(text, stem.end(), is_name_byte);
        at = name.end;
        if let Some(kind) = kind_of(&text[name.clone()]) {
            let mut pair = Pair {
                text,
                name: &text[name.clone()],
                kind,
                secrets,
            };
            at = pair.read(name).unwrap_or(at).max(at);
        }
    }
}

pub(super) fn find_in_value(name: &str, value: &str, secrets: &mut Secrets) {
    let (name, text) = (name.as_bytes(), value.as_bytes());
    if let Some(kind) = kind_of(name) {
        let mut pair = Pair {
            text,
            name,
            kind,
            secrets,
        };
        pair.hide(0..text.len());
    }
}

/// A secret's name in its text. Methods that read return the position where they stopped.
struct Pair<'a> {
    text: &'a [u8],
    name: &'a [u8],
    kind: Kind,
    secrets: &'a mut Secrets,
}

impl Pair<'_> {
    fn read(&mut self, name: Range<usize>) -> Option<usize> {
        let text = self.text;
        if text[..name.start].ends_with(b"<") {
            let start = after(text, name.end, ">")?;
            let end = line_end(&text[..run(text, start, |byte| byte != b'<')], start);
            self.hide(start..end);
            return Some(end);
        }
        let name_quote = Quote::at(text, name.end);
        let name_end = name.end + name_quote.map_or(0, Quote::width);
        let closer = after(text, name_end, "]").or_else(|| after(text, name_end, "`"));
        let separator = skip_blanks(text, closer.unwrap_or(name_end));
        let assigned = after(text, separator, "=>").or_else(|| after_equals(text, separator));
        let Some(separator_end) = assigned.or_else(|| after(text, separator, ":")) else {
            if name_quote.is_some() {
                return self.read_next_item(name.start, after(text, separator, ",")?);
            }
            return (separator > name.end).then(|| self.read_after_space(separator))?;
        };
        let start = skip_blanks(text, separator_end);
        let is_spaced = text.get(separator_end) == Some(&b' ');
        let is_empty = is_spaced && separator == name_end && {
            let next_name_end = run(text, start, is_name_byte);
            assigned.is_some() && after_equals(text, next_name_end).is_some()
        };
        if is_empty || matches!(text.get(separator_end), Some(b':' | b'=')) {
            return None;
        }
        if let Some(end) = self.read_strings(string_argument(text, start).unwrap_or(start)) {
            return Some(end);
        }
        if name_quote.is_some() && assigned.is_none() {
            return self.read_json_number(start, name.end..name_end);
        }
        self.read_bare(start, assigned.is_none() && is_spaced)
    }

    /// `Bearer …`, `--password …`, and SQL's `PASSWORD '…'`.
    fn read_after_space(&mut self, start: usize) -> Option<usize> {
        let is_flag = self.name.starts_with(b"--") && self.text.get(start) != Some(&b'-');
        if is_flag || self.kind == Kind::Password {
            let quoted = self.read_strings(start);
            return quoted.or_else(|| is_flag.then(|| self.read_bare(start, false))?);
        }
        (self.kind == Kind::Bearer).then(|| self.read_bare(start, true))?
    }

    /// A name that is itself a string: Kubernetes' and OTLP's `"key": "password", "value": "…"`,
    /// Python's `('password', '…')`, and `"--password", "…"` among a command's arguments.
    fn read_next_item(&mut self, name_start: usize, at: usize) -> Option<usize> {
        let (text, at) = (self.text, skip_blanks(self.text, at));
        let after_member = |at: usize, name: &str| {
            let quote = Quote::at(text, at)?;
            let end = quote.after_closing(text, after(text, at + quote.width(), name)?);
            Some(skip_blanks(text, after(text, skip_blanks(text, end), ":")?))
        };
        if let Some(value) = after_member(at, "value") {
            let typed = after(text, value, "{")
                .and_then(|inside| after_member(skip_blanks(text, inside), "stringValue"));
            return self.read_strings(typed.unwrap_or(value));
        }
        let is_tuple = matches!(
            text[..name_start],
            [.., b'(', b'\''] | [.., b'(', b'b', b'\'']
        );
        let opening = after(text, at, "b").unwrap_or(at);
        let quote = Quote::at(text, opening)?;
        let is_flag =
            self.name.starts_with(b"--") && after(text, opening + quote.width(), "--").is_none();
        // The name may have ended a JSON string, and then the next member's name follows.
        let is_member = || {
            let end = quote.after_closing(text, quote.inside(text, opening).end);
            after(text, skip_blanks(text, end), ":").is_some()
        };
        ((is_tuple || is_flag) && !is_member()).then(|| self.read_strings(at))?
    }

    /// One quoted string, or a list of them.
    fn read_strings(&mut self, start: usize) -> Option<usize> {
        let text = self.text;
        let list = after(text, start, "[");
        let python_bytes = after(text, start, "b'").map(|end| end - 1);
        let mut at = list.or(python_bytes).unwrap_or(start);
        let mut end = None;
        while let Some(quote) = Quote::at(text, skip_blanks(text, at)) {
            at = skip_blanks(text, at);
            if end.is_none() && quote.closes_outer_string(text, at) {
                return Some(at);
            }
            let inside = quote.inside(text, at);
            end = Some(inside.end);
            self.hide(inside.clone());
            match list.and(after(text, quote.after_closing(text, inside.end), ",")) {
                Some(next) => at = next,
                None => break,
            }
        }
        end
    }

    fn read_json_number(&mut self, start: usize, quote: Range<usize>) -> Option<usize> {
        let end = run(self.text, start, |b| is_name_byte(b) || b == b'+');
        if self.is_secret(&self.text[start..end]) {
            self.secrets.add_quoted(start..end, quote);
        }
        Some(end)
    }

    fn read_bare(&mut self, start: usize, may_be_sentence: bool) -> Option<usize> {
        let text = self.text;
        if let Some(end) = after(text, start, MASK) {
            return Some(end);
        }
        // Go prints a header's values in brackets.
        let start = after(text, start, "[").unwrap_or(start);
        match self.kind {
            Kind::Cookie => return Some(self.hide_cookies(start, text)),
            Kind::Authorization => {
                if let Some(end) = self.hide_after_scheme(start, text) {
                    return Some(end);
                }
            }
            _ => {}
        }
        let end = bare_end(text, start);
        let value = &text[start..end];
        let is_sentence = match self.kind {
            Kind::Password => is_one_of(SENTENCE_WORDS, value),
            _ => !looks_random(value) || value.ends_with(b":") || value.starts_with(b"realm="),
        };
        if may_be_sentence && is_sentence || !self.is_secret(value) {
            // The word may be a name itself. A long one is not read twice.
            return (value.len() > 64).then_some(end);
        }
        self.secrets.add(start..end);
        Some(end)
    }

    /// Hides what is secret in a value whose extent is known.
    fn hide(&mut self, value: Range<usize>) {
        let text = &self.text[..value.end];
        let is_done = match self.kind {
            Kind::Cookie => self.hide_cookies(value.start, text) > value.start,
            Kind::Authorization => self.hide_after_scheme(value.start, text).is_some(),
            _ => false,
        };
        if !is_done && self.is_secret(&text[value.start..]) {
            self.secrets.add(value);
        }
    }

    fn hide_after_scheme(&mut self, start: usize, text: &[u8]) -> Option<usize> {
        let scheme = &text[start..run(text, start, is_name_byte)];
        let start = skip_blanks(text, after(text, start + scheme.len(), " ")?);
        let end = if let Some(end) = after(text, start, MASK) {
            end
        } else if is_one_of(SCHEMES_WITH_PARAMETERS, scheme) {
            parameters_end(text, start)
        } else if is_one_of(SCHEMES, scheme) || looks_random(&text[start..word_end(text, start)]) {
            bare_end(text, start)
        } else {
            return None;
        };
        if looks_random(scheme) && !is_one_of(SCHEMES_WITH_PARAMETERS, scheme) && scheme.len() > 12
        {
            return None;
        }
        self.secrets.add(start..end);
        Some(end)
    }

    /// Hides the values of `a=1; b=2`. The names and a cookie's attributes are useful, and stay.
    fn hide_cookies(&mut self, mut at: usize, text: &[u8]) -> usize {
        let mut end = at;
        loop {
            let name = at..run(text, at, |byte| is_name_byte(byte) || byte == b'$');
            if let Some(start) = after_equals(text, name.end) {
                let value = match Quote::at(text, start) {
                    Some(quote) if !quote.closes_outer_string(text, start) => {
                        let inside = quote.inside(text, start);
                        end = quote.after_closing(text, inside.end);
                        inside
                    }
                    _ => {
                        end = after(text, start, MASK).unwrap_or_else(|| cookie_end(text, start));
                        start..end
                    }
                };
                if !is_one_of(COOKIE_ATTRIBUTES, &text[name]) {
                    self.secrets.add(value);
                }
            } else {
                return end;
            }
            match after(text, end, ";") {
                Some(next) => at = skip_blanks(text, next),
                None => return end,
            }
        }
    }

    fn is_secret(&self, value: &[u8]) -> bool {
        let wrapping = |byte| b"*[]<>".contains(&byte);
        let start = run(value, 0, wrapping);
        let core = &value[start..run_back(value, value.len(), wrapping).max(start)];
        let is_number = core.iter().all(u8::is_ascii_digit);
        let is_sql_parameter =
            matches!(core, [b'$', b'0'..=b'9'] | [b'$', b'0'..=b'9', b'0'..=b'9']);
        let is_directory = core.starts_with(b"/") && matches!(self.name, b"PWD" | b"OLDPWD");
        let is_count = self.kind != Kind::Password && is_number && core.len() < 6;
        let is_nothing = core.is_empty() || is_one_of(PLACEHOLDERS, core);
        !(is_nothing || is_sql_parameter || is_directory || is_count)
    }
}

fn cookie_end(text: &[u8], start: usize) -> usize {
    let limit = run(text, start, |byte| !matches!(byte, b';' | b' '));
    bare_end(&text[..limit], start)
}

/// The end of `a="1", b=2`, the parameters of an authorization scheme.
fn parameters_end(text: &[u8], mut at: usize) -> usize {
    let mut end = at;
    while let Some(start) = after_equals(text, run(text, at, is_name_byte)) {
        end = match Quote::at(text, start) {
            Some(quote) if !quote.closes_outer_string(text, start) => {
                quote.after_closing(text, quote.inside(text, start).end)
            }
            _ => word_end(
                &text[..run(text, start, |b| !matches!(b, b',' | b' '))],
                start,
            ),
        };
        match after(text, end, ",") {
            Some(next) => at = skip_blanks(text, next),
            None => return end,
        }
    }
    end.max(bare_end(text, at))
}

/// Where the string starts in a value such as `md5('…')` or `Some("…")`.
fn string_argument(text: &[u8], start: usize) -> Option<usize> {
    let at = after(text, run(text, start, is_name_byte), "(")?;
    let quote = Quote::at(text, at).filter(|quote| !quote.closes_outer_string(text, at))?;
    let end = quote.after_closing(text, quote.inside(text, at).end);
    matches!(text.get(end), Some(b')' | b',')).then_some(at)
}
