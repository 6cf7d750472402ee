//! Entries as JSON Lines for a program: read and masked as for a page, but neither folded nor cut.

use std::borrow::Cow;
use std::io::Write;

use jiff::tz::{Offset, TimeZone};

use crate::json::write_string;
use crate::mask::{Masker, mask_line};
use crate::record::{Formats, Reader, ansi};
use crate::{Batch, Entry, Labels, zone};

/// `ts`, `labels`, `metadata` and `line` are as in an export. A value that an entry lacks is null.
pub fn json_lines(
    batch: &Batch,
    formats: &Formats,
    masker: Option<&Masker>,
    zone: &TimeZone,
) -> Vec<u8> {
    let masked = masker.map(|masker| masker.mask_in_context(batch));
    let mut reader = Reader::new(formats);
    let (mut labels, mut metadata) = (Object::default(), Object::default());
    let mut out = Vec::with_capacity(batch.line_bytes() * 3);
    for entry in masked.as_deref().unwrap_or(batch).iter() {
        // A colour code inside a secret would hide it from the masker.
        let line = match mask_line(masker, &ansi::strip(entry.line)) {
            Cow::Owned(masked) => Cow::Owned(masked),
            Cow::Borrowed(_) => Cow::Borrowed(entry.line),
        };
        let record = reader.read(Entry {
            line: &line,
            ..entry
        });
        let level = record.severity().map_or(record.level, |known| known.name());
        out.extend(br#"{"time":""#);
        write_time(entry.ts, zone, &mut out);
        _ = write!(out, r#"","ts":"{}","level":"#, entry.ts);
        write_or_null(&value(masker, "", level).to_ascii_lowercase(), &mut out);
        out.extend(br#","service":"#);
        write_or_null(&value(masker, "", record.service), &mut out);
        out.extend(br#","message":"#);
        write_string(&mask_line(masker, record.message), &mut out);
        out.extend(br#","traceId":"#);
        write_or_null(&value(masker, "", record.trace_id), &mut out);
        out.extend(br#","labels":"#);
        out.extend(labels.json(entry.labels, masker));
        out.extend(br#","metadata":"#);
        out.extend(metadata.json(entry.metadata, masker));
        out.extend(br#","line":"#);
        write_string(&line, &mut out);
        out.extend(b"}\n");
    }
    out
}

/// The last labels that were written, since the next entry mostly has the same.
#[derive(Default)]
struct Object<'a> {
    labels: Option<Labels<'a>>,
    json: Vec<u8>,
}

impl<'a> Object<'a> {
    fn json(&mut self, labels: Labels<'a>, masker: Option<&Masker>) -> &[u8] {
        if self.labels.replace(labels) != Some(labels) {
            self.json = b"{".to_vec();
            for (index, (name, text)) in labels.iter().enumerate() {
                self.json.extend((index > 0).then_some(b','));
                write_string(&value(masker, "", name), &mut self.json);
                self.json.push(b':');
                write_string(&value(masker, name, text), &mut self.json);
            }
            self.json.push(b'}');
        }
        &self.json
    }
}

fn value<'t>(masker: Option<&Masker>, name: &str, text: &'t str) -> Cow<'t, str> {
    masker.map_or(text.into(), |masker| masker.mask_value(name, text).0)
}

fn write_or_null(text: &str, out: &mut Vec<u8>) {
    match text {
        "" => out.extend(b"null"),
        _ => write_string(text, out),
    }
}

/// RFC 3339, with as many groups of three decimals as it takes to be exact.
fn write_time(ts: i64, zone: &TimeZone, out: &mut Vec<u8>) {
    let instant = zone::instant(ts);
    let is_exact = |digits: &u32| ts % 10_i64.pow(9 - digits) == 0;
    let digits = [0, 3, 6].into_iter().find(is_exact).unwrap_or(9) as usize;
    let offset = zone.to_offset(instant);
    _ = match offset == Offset::UTC {
        true => write!(out, "{instant:.digits$}"),
        false => write!(out, "{:.digits$}", instant.display_with_offset(offset)),
    };
}
