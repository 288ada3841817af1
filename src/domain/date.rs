//! Calendar days. Providers announce days, not instants, so everything is in UTC days.

use jiff::{Timestamp, civil::Date, tz::Offset};
use serde::{Deserialize, Deserializer};

/// Negative when `to` is in the past.
pub fn days_between(from: Date, to: Date) -> i64 {
    from.duration_until(to).as_hours() / 24
}

pub fn day_of(instant: Timestamp) -> Date {
    Offset::UTC.to_datetime(instant).date()
}

/// Reads a date as people type it. Forms where day and month could swap are refused.
pub fn parse(text: &str) -> Result<Date, String> {
    const UNAMBIGUOUS: [&str; 6] = ["%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y"];
    let text = text.trim();
    let spelled = || ["%Y-%m-%d"].iter().chain(&UNAMBIGUOUS).find_map(|form| Date::strptime(form, text).ok());
    text.parse()
        .ok()
        .or_else(spelled)
        .filter(|date: &Date| date.year() >= 1000)
        .ok_or_else(|| format!("`{text}` is not a clear date; write it as YYYY-MM-DD"))
}

/// For `deserialize_with` on dates in files that people write.
pub fn typed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Date, D::Error> {
    parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

pub fn typed_if_set<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    Option::<String>::deserialize(deserializer)?.map(|text| parse(&text)).transpose().map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_clear_spellings_and_refuses_ambiguous_ones() {
        for text in ["2027-03-01", "2027-3-1", "2027/03/01", "1 March 2027", "Mar 1, 2027", "2027-03-01T00:00:00"] {
            assert_eq!(parse(text), Ok(Date::constant(2027, 3, 1)), "{text}");
        }
        for text in ["01/03/2027", "01/03/27", "1.3.2027", "2027-02-30", "soon"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
