//! The zone that a written time names.

use std::sync::{LazyLock, OnceLock};

use jiff::tz::{self, TimeZone};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Zone {
    /// Seconds east of UTC.
    Offset(i32),
    /// An IANA zone, by its place among all of them.
    Region(u16),
    /// A name that means different things in different countries.
    Ambiguous([u8; 3]),
}

static REGIONS: LazyLock<Vec<(String, OnceLock<Option<TimeZone>>)>> = LazyLock::new(|| {
    let mut names: Vec<_> = tz::db().available().map(|it| it.to_string()).collect();
    names.sort();
    names.into_iter().map(|it| (it, OnceLock::new())).collect()
});

impl Zone {
    #[inline]
    pub(super) fn abbreviated(name: &[u8]) -> Option<Self> {
        let minutes = match name {
            b"CET" | b"MEZ" | b"WAT" | b"WEST" => 60,
            b"CEST" | b"MESZ" | b"EET" | b"SAST" => 120,
            b"EEST" | b"IDT" | b"MSK" | b"TRT" => 180,
            b"PKT" => 300,
            b"NPT" => 345,
            b"WIB" | b"ICT" => 420,
            b"HKT" | b"MYT" | b"PHT" | b"SGT" | b"WITA" | b"AWST" => 480,
            b"JST" | b"KST" => 540,
            b"ACST" => 570,
            b"AEST" => 600,
            b"ACDT" => 630,
            b"AEDT" => 660,
            b"NZST" => 720,
            b"NZDT" => 780,
            b"NDT" => -150,
            b"ADT" | b"BRT" => -180,
            b"NST" => -210,
            b"EDT" => -240,
            b"EST" | b"CDT" => -300,
            b"MDT" => -360,
            b"MST" | b"PDT" => -420,
            b"PST" | b"AKDT" => -480,
            b"AKST" => -540,
            b"HST" => -600,
            // The last three are words too.
            b"AST" | b"BST" | b"CST" | b"GST" | b"IST" | b"ART" | b"CAT" | b"EAT" => {
                return name.try_into().ok().map(Self::Ambiguous);
            }
            _ => return None,
        };
        Some(Self::Offset(minutes * 60))
    }

    /// `Europe/Berlin`. The list of zones is loaded only for a name that starts like one.
    #[cold]
    pub(super) fn region(name: &[u8]) -> Option<Self> {
        const AREAS: &str = "Africa America Antarctica Arctic Asia Atlantic Australia Brazil Canada \
                             Chile Etc Europe Indian Mexico Pacific US";
        let name = str::from_utf8(name).ok()?;
        let (area, _) = name.split_once('/')?;
        AREAS.split(' ').find(|it| *it == area)?;
        let place = REGIONS.binary_search_by(|(it, _)| (**it).cmp(name)).ok()?;
        Some(Self::Region(place.try_into().ok()?))
    }

    /// The rules of a region.
    pub(super) fn rules(self) -> Option<&'static TimeZone> {
        let Self::Region(place) = self else {
            return None;
        };
        let (name, rules) = &REGIONS[usize::from(place)];
        rules.get_or_init(|| TimeZone::get(name).ok()).as_ref()
    }
}
