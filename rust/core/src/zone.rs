//! Time zones as the configuration names them.

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;

use crate::{Error, Result};

/// Reads an IANA name or a fixed offset such as `+09:00`.
pub fn parse(name: &str) -> Result<TimeZone> {
    DateTimeParser::new()
        .parse_time_zone(name)
        .map_err(|_| Error::Argument(format!("unknown time zone {name:?}")))
}
