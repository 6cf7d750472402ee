//! Passwords among the arguments of a Redis command, as clients, `MONITOR` and the wire spell them.

use std::ops::Range;

use super::Secrets;
use super::names::{Kind, SENTENCE_WORDS, is_one_of, is_secret};
use super::value::{
    Quote, after, after_break, bare_end, is_name_byte, run, run_back, skip_blanks, word_end,
};

/// Words that follow a command's name in a sentence about it.
const TALK: &str = "ok success successful succeeded failure denied rejected accepted refused \
    command request response reply attempt called sent started completed enabled disabled login \
    logout check service for to with from and or in on has configuration directive option";
const MOST_ARGUMENTS: usize = 32;

/// Looks at the arguments after `word`, if that is `AUTH` or a setting that takes a password.
pub(super) fn find(text: &[u8], word: Range<usize>, secrets: &mut Secrets) {
    let name = &text[word.clone()];
    let secret = if name.eq_ignore_ascii_case(b"auth") || name.eq_ignore_ascii_case(b"auth2") {
        auth_password(text, word)
    } else if name.ends_with(b"requirepass") || name.ends_with(b"masterauth") {
        let value = Arguments::after(text, word).next();
        value.filter(|value| !is_talk(&text[value.clone()]))
    } else {
        None
    };
    let secret = secret.filter(|secret| is_secret(Kind::Password, &text[secret.clone()]));
    secrets.add(secret.unwrap_or_default());
}

/// `redis-cli -a PASSWORD`. Other programs give `-a` other meanings.
pub(super) fn find_after_client(text: &[u8], client: Range<usize>, secrets: &mut Secrets) {
    let arguments = Arguments::after(text, client).take(MOST_ARGUMENTS);
    let mut rest = arguments.skip_while(|argument| &text[argument.clone()] != b"-a");
    secrets.add(rest.nth(1).unwrap_or_default());
}

/// `ACL SETUSER name >PASSWORD`.
pub(super) fn find_in_rules(text: &[u8], command: Range<usize>, secrets: &mut Secrets) {
    for rule in Arguments::after(text, command).take(MOST_ARGUMENTS) {
        if matches!(text[rule.clone()], [b'>' | b'<', ..]) {
            secrets.add(rule.start + 1..rule.end);
        }
    }
}

/// `AUTH [user] password`.
fn auth_password(text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
    let mut arguments = Arguments::after(text, word.clone());
    let first = arguments.next()?;
    let second = arguments.next();
    let last = second.clone().unwrap_or(first.clone());
    if arguments.is_certain {
        return Some(last);
    }
    let is_last = (arguments.next()).is_none_or(|next| is_one_of("setname keys", &text[next]));
    let is_pair = |range: &Range<usize>| {
        let name_end = run(&text[..range.end], range.start, is_name_byte);
        matches!(text[name_end..range.end], [b'=', value, ..] if value != b'=')
    };
    let is_generated = |range: &Range<usize>| {
        let has = |wanted: fn(&u8) -> bool| text[range.clone()].iter().any(wanted);
        range.len() >= 6 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
    };
    let is_loud = text[word.start..word.end].starts_with(b"AUTH");
    let before = run_back(text, word.start, |byte| byte == b' ');
    let opens_text = matches!(text[..before], [] | [.., b'"' | b'\'' | b'=' | b':' | b'[']);
    if !(is_loud || opens_text) || is_pair(&first) {
        return None;
    }
    if is_talk(&text[first.clone()]) && !is_one_of("user", &text[first.clone()]) {
        return None;
    }
    let is_keyword = text[last.clone()].iter().all(u8::is_ascii_uppercase);
    if is_loud && is_last && !is_keyword && !is_pair(&last) && !is_talk(&text[last.clone()]) {
        // Where the first of two looks like the password, the second may be a remark.
        let start = if is_generated(&first) && !arguments.is_quoted {
            first.start
        } else {
            last.start
        };
        return Some(start..last.end);
    }
    let mut candidates = second.into_iter().chain([first]);
    candidates.find(|range| is_generated(range) && !is_pair(range))
}

fn is_talk(word: &[u8]) -> bool {
    let word = &word[..run_back(word, word.len(), |byte| b".:!".contains(&byte))];
    word.is_empty()
        || matches!(word, b"-" | [b'<' | b'(' | b'{', ..])
        || is_one_of(TALK, word)
        || is_one_of(SENTENCE_WORDS, word)
}

/// The arguments after a command's name, without their quotes.
struct Arguments<'a> {
    text: &'a [u8],
    at: usize,
    /// The name was a string of its own, so its arguments are too.
    is_quoted: bool,
    /// They are written in a way that no sentence or other list is.
    is_certain: bool,
}

impl<'a> Arguments<'a> {
    fn after(text: &'a [u8], name: Range<usize>) -> Self {
        let quote = Quote::at(text, name.end);
        Self {
            text,
            at: name.end + quote.map_or(0, Quote::width),
            is_quoted: quote.is_some(),
            is_certain: false,
        }
    }

    /// On the wire, a line with its length precedes each argument.
    fn next_on_wire(&self) -> Option<Range<usize>> {
        let length = after(self.text, after_break(self.text, self.at)?, "$")?;
        let start = after_break(self.text, run(self.text, length, |b| b.is_ascii_digit()))?;
        Some(start..word_end(self.text, start))
    }

    /// Node's clients print `name: 'auth', args: [ '…' ]`.
    fn after_list_name(&self, at: usize) -> Option<usize> {
        let text = self.text;
        let width = Quote::at(text, at).map_or(0, Quote::width);
        let end = after(text, at + width, "args")? + width;
        let list = skip_blanks(text, after(text, end.min(text.len()), ":")?);
        Some(skip_blanks(text, after(text, list, "[")?))
    }
}

impl Iterator for Arguments<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let text = self.text;
        if let Some(argument) = self.next_on_wire() {
            (self.at, self.is_certain) = (argument.end, true);
            return Some(argument);
        }
        let comma = after(text, self.at, ",").filter(|_| self.is_quoted);
        let mut start = skip_blanks(text, comma.unwrap_or(self.at));
        if start == self.at {
            return None;
        }
        let line = after_break(text, start).filter(|_| comma.is_some());
        let list = self.after_list_name(skip_blanks(text, line.unwrap_or(start)));
        start = list.unwrap_or(start);
        start = after(text, start, "b'").map_or(start, |inside| inside - 1);
        let Some(quote) = Quote::at(text, start) else {
            let end = after(text, start, super::MASK).unwrap_or_else(|| bare_end(text, start));
            let argument = (!self.is_quoted && end > start).then_some(start..end)?;
            self.at = end;
            return Some(argument);
        };
        if quote.closes_outer_string(text, start) {
            return None;
        }
        let inside = quote.inside(text, start);
        let end = quote.after_closing(text, inside.end);
        if after(text, skip_blanks(text, end), ":").is_some() {
            return None;
        }
        self.at = end;
        self.is_certain |= list.is_some() || self.is_quoted && comma.is_none();
        Some(inside)
    }
}
