//! The short names of months outside English, as the C library's locales spell them.

/// German, French, Spanish, Italian, Portuguese, Dutch, Scandinavian and Russian.
const NAMES: [&str; 12] = [
    "jän janv ene gen янв",
    "févr fév fev фев",
    "mär mrz mars mrt мар",
    "avr avril abr апр",
    "mai mag mei maj мая май",
    "juin giu juni июн",
    "juil lug juli июл",
    "août ago авг",
    "set сен",
    "okt ott out окт",
    "ноя",
    "dez déc dic des дек",
];

#[cold]
pub(super) fn translated(name: &str) -> Option<u32> {
    if let Some(number) = name.strip_suffix(['月', '월']) {
        return number.parse().ok();
    }
    let name = name.trim_end_matches('.').to_lowercase();
    let has_name = |names: &&str| names.split(' ').any(|it| it == name);
    NAMES.iter().position(has_name).map(|at| at as u32 + 1)
}
