//! Series: names that differ only in one number, one revision letter or a year-first date.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashSet;
use std::ops::Range;

use regather_record::text::fold;

use super::ambiguity::Alternative;
use crate::files::pattern::natural_order;

/// Words after which one or two letters are a revision, even without a separator or a capital.
const REVISION_PREFIXES: [&str; 5] = ["revision", "rev", "issue", "version", "ver"];

/// A name's position in one series. A name is in one series for each of its counters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SeriesPosition {
    /// The case-folded name with the counter replaced by a placeholder.
    pub(super) series: String,
    /// The counter, encoded so that text order is counting order.
    pub(super) ordinal: String,
    alternative: Alternative,
}

impl SeriesPosition {
    /// The order of two positions in one series, or `None` if another interpretation of their
    /// counters reverses it.
    pub(super) fn compare(&self, other: &SeriesPosition) -> Option<Ordering> {
        let order = self.ordinal.cmp(&other.ordinal);
        let is_ambiguous = match order {
            Ordering::Less => self.alternative.may_follow(&other.alternative),
            Ordering::Equal => false,
            Ordering::Greater => other.alternative.may_follow(&self.alternative),
        };
        (!is_ambiguous).then_some(order)
    }
}

pub(super) fn find_series_positions(name: &str) -> Vec<SeriesPosition> {
    let mut positions = Vec::new();
    let mut add_position = |counter: Range<usize>, kind: char, ordinal: String, alternative| {
        let series =
            format!("{}\0{kind}{}", fold(&name[..counter.start]), fold(&name[counter.end..]));
        positions.push(SeriesPosition { series, ordinal, alternative });
    };
    let numbers = find_runs(name, |character| character.is_ascii_digit());
    let is_year = |digits: &str| digits.len() == 4 && matches!(&digits[..2], "19" | "20");
    let has_year = numbers.iter().any(|number| is_year(&name[number.clone()]));
    for (index, number) in numbers.iter().enumerate() {
        add_position(
            number.clone(),
            'n',
            encode_counter(name[number.clone()].trim_start_matches('0')),
            Alternative::from_number(&name[..number.start], &name[number.clone()], has_year),
        );
        for (end, digits) in parse_dates(name, &numbers[index..]) {
            add_position(number.start..end, 'd', digits, Alternative::None);
        }
    }
    for revision in find_revisions(name) {
        let letters = &name[revision.clone()];
        let ordinal = encode_counter(&letters.to_ascii_lowercase());
        add_position(revision, 'r', ordinal, Alternative::from_letters(letters));
    }
    positions
}

/// The order of two names in the series that they share, or `None` if they share none.
pub(super) fn compare_in_series(
    left: &[SeriesPosition],
    right: &[SeriesPosition],
) -> Option<Ordering> {
    left.iter().find_map(|position| {
        let other = right.iter().find(|other| other.series == position.series)?;
        position.compare(other).filter(|order| order.is_ne())
    })
}

/// A shorter counter sorts first, so `9` precedes `10` and `z` precedes `aa`.
fn encode_counter(counter: &str) -> String {
    format!("{:05}{counter}", counter.len())
}

/// The byte ranges of the maximal runs of matching characters.
fn find_runs(name: &str, matches: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (offset, character) in name.char_indices().filter(|(_, character)| matches(*character)) {
        let end = offset + character.len_utf8();
        match runs.last_mut() {
            Some(run) if run.end == offset => run.end = end,
            _ => runs.push(offset..end),
        }
    }
    runs
}

/// The end offset and the digits of the year-first date that starts at `numbers[0]`, first without
/// and then with a time of day that follows it.
fn parse_dates(name: &str, numbers: &[Range<usize>]) -> Vec<(usize, String)> {
    let get_digits = |index: usize| numbers.get(index).map_or("", |number| &name[number.clone()]);
    let get_separator = |index: usize| {
        numbers.get(index).map_or("", |number| &name[numbers[index - 1].end..number.start])
    };
    let is_in_range = |digits: &str, max: u8| {
        digits.len() <= 2 && digits.parse().is_ok_and(|value: u8| (1..=max).contains(&value))
    };
    let first = get_digits(0);
    if !first.starts_with("19") && !first.starts_with("20") {
        return Vec::new();
    }
    let (mut digits, mut field_count) = match first.len() {
        8 if is_in_range(&first[4..6], 12) && is_in_range(&first[6..], 31) => (first.to_owned(), 1),
        4 if matches!(get_separator(1), "-" | "_" | "." | " " | "/")
            && is_in_range(get_digits(1), 12) =>
        {
            if get_separator(2) == get_separator(1) && is_in_range(get_digits(2), 31) {
                (format!("{first}{:0>2}{:0>2}", get_digits(1), get_digits(2)), 3)
            } else {
                return vec![(numbers[1].end, format!("{first}{:0>2}", get_digits(1)))];
            }
        }
        _ => return Vec::new(),
    };
    let mut dates = vec![(numbers[field_count - 1].end, digits.clone())];
    while matches!(get_separator(field_count), "T" | "t" | "-" | "_" | "." | " " | ":")
        && get_digits(field_count).len().is_multiple_of(2)
        && digits.len() + get_digits(field_count).len() <= "yyyymmddhhmmss".len()
    {
        digits.push_str(get_digits(field_count));
        field_count += 1;
    }
    if digits.len() >= "yyyymmddhhmm".len() {
        dates.push((numbers[field_count - 1].end, digits));
    }
    dates
}

/// The byte ranges of revision letters. A letter inside a word is none, so `Mar` and `May` are no
/// series. Two letters need a prefix such as `rev` unless they are `AA` to `AZ`, so `UK` and `US`
/// are none either.
fn find_revisions(name: &str) -> Vec<Range<usize>> {
    let mut revisions = Vec::new();
    for word in find_runs(name, char::is_alphabetic) {
        let revision = [1, 2].into_iter().rev().find_map(|length| {
            let start = word.end.checked_sub(length).filter(|start| *start >= word.start)?;
            let letters = name.get(start..word.end).filter(|letters| letters.is_ascii())?;
            let before = name[..start].trim_end_matches(['-', '_', '.', ' ']).to_ascii_lowercase();
            let has_prefix = REVISION_PREFIXES.iter().any(|prefix| {
                before.strip_suffix(prefix).is_some_and(|rest| {
                    !rest.ends_with(char::is_alphabetic)
                        || name[rest.len()..].starts_with(char::is_uppercase)
                })
            });
            let is_separate = start == word.start
                || name[..start].ends_with(char::is_lowercase)
                    && letters.chars().all(char::is_uppercase);
            let is_counter = length == 1 || letters.starts_with(['A', 'a']);
            (has_prefix || is_separate && is_counter).then_some(start..word.end)
        });
        revisions.extend(revision);
    }
    revisions
}

/// For each name, a text whose [`natural_order`] agrees with series order. It differs from the name
/// only where a two-letter revision must follow the one-letter revisions of other names.
pub(super) fn get_name_sort_keys<'n>(names: &[&'n str]) -> Vec<Cow<'n, str>> {
    let revisions: Vec<_> = names.iter().map(|name| find_revisions(name)).collect();
    let mut one_letter_prefixes = HashSet::new();
    for (name, revisions) in names.iter().zip(&revisions) {
        for revision in revisions.iter().filter(|revision| revision.len() == 1) {
            one_letter_prefixes.insert(fold(&name[..revision.start]));
        }
    }
    let get_key = |(name, revisions): (&&'n str, &Vec<Range<usize>>)| {
        let mut key = Cow::Borrowed(*name);
        for revision in revisions.iter().rev() {
            if revision.len() == 2 && one_letter_prefixes.contains(&fold(&name[..revision.start])) {
                // `{` is the character after `z`.
                key.to_mut().insert(revision.start, '{');
            }
        }
        key
    };
    names.iter().zip(&revisions).map(get_key).collect()
}

/// Sorts by name, with numbers and revision letters in counting order.
pub(crate) fn sort_by_name<T>(items: Vec<T>, get_name: impl Fn(&T) -> &str) -> Vec<T> {
    let names: Vec<_> = items.iter().map(get_name).collect();
    let keys: Vec<_> = get_name_sort_keys(&names).into_iter().map(Cow::into_owned).collect();
    let mut keyed: Vec<_> = keys.into_iter().zip(items).collect();
    keyed.sort_by(|left, right| natural_order(&left.0, &right.0));
    keyed.into_iter().map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare_names(left: &str, right: &str) -> Option<Ordering> {
        compare_in_series(&find_series_positions(left), &find_series_positions(right))
    }

    const SERIES: [(&str, &str); 29] = [
        ("04022027.csv", "11022027.csv"),
        ("270128.csv", "270204.csv"),
        ("261231.csv", "270107.csv"),
        ("100199.csv", "100200.csv"),
        ("1002.csv", "2001.csv"),
        ("rev01.csv", "rev52.csv"),
        ("new01.csv", "new52.csv"),
        ("wk09.csv", "wk10.csv"),
        ("2026-wk01.csv", "2026-wk52.csv"),
        ("Rev_I.csv", "Rev_J.csv"),
        ("Rev_V.csv", "Rev_X.csv"),
        ("Rev_X.csv", "Rev_AA.csv"),
        ("rev9.csv", "REV10.csv"),
        ("list-09-north.csv", "list-10-north.csv"),
        ("v1.9.csv", "v1.10.csv"),
        ("2025/tags.csv", "2026/tags.csv"),
        ("a.csv", "b.csv"),
        ("revA.csv", "revB.csv"),
        ("reva.csv", "revb.csv"),
        ("TagsRevZ.csv", "TagsRevAA.csv"),
        ("tags_Z.csv", "tags_AA.csv"),
        ("tagsB.csv", "tagsC.csv"),
        ("rev-AZ.csv", "rev-BA.csv"),
        ("größe-2025-12-31.csv", "größe-2026-01-01.csv"),
        ("2025_12.csv", "2026_01.csv"),
        ("2026/1/31/tags.csv", "2026/2/1/tags.csv"),
        ("20251231_2359.csv", "20260101_0000.csv"),
        ("2025-12-31T23-59-59.csv", "2026-01-01T00-00-00.csv"),
        ("2026-01-01_0059.csv", "2026-01-01_0100.csv"),
    ];

    #[test]
    fn orders_names_that_differ_in_one_counter() {
        for (earlier, later) in SERIES {
            assert_eq!(compare_names(earlier, later), Some(Ordering::Less), "{earlier}");
            assert_eq!(compare_names(later, earlier), Some(Ordering::Greater), "{earlier}");
        }
    }

    #[test]
    fn name_order_agrees_with_series_order() {
        for (earlier, later) in SERIES {
            assert_eq!(sort_by_name(vec![later, earlier], |name| name), [earlier, later]);
        }
    }

    #[test]
    fn finds_no_series_in_other_names() {
        for (left, right) in [
            ("Jan.csv", "Feb.csv"),
            ("28012027.csv", "04022027.csv"),
            ("28012027.csv", "4022027.csv"),
            ("12312026.csv", "01072027.csv"),
            ("280120271030.csv", "040220270900.csv"),
            ("280127.csv", "040227.csv"),
            ("270127.csv", "260227.csv"),
            ("Rev_IX.csv", "Rev_X.csv"),
            ("rev iv.csv", "rev v.csv"),
            ("wk52.csv", "wk01.csv"),
            ("TagsWeek 50.csv", "TagsWeek 10.csv"),
            ("month_12.csv", "month_01.csv"),
            ("Mar.csv", "May.csv"),
            ("JUN.csv", "JUL.csv"),
            ("tags-UK.csv", "tags-US.csv"),
            ("31-01-2026.csv", "01-02-2026.csv"),
            ("a1-b1.csv", "a2-b2.csv"),
            ("a1.csv", "a1 - Copy.csv"),
            ("a2.csv", "old/a1.csv"),
            ("rev1.csv", "rev01.csv"),
            ("rev1.csv", "revA.csv"),
            ("drivers.csv", "driveru.csv"),
            ("é.csv", "è.csv"),
        ] {
            assert_eq!(compare_names(left, right), None, "{left}");
            assert_eq!(compare_names(right, left), None, "{left}");
        }
    }

    #[test]
    fn two_letters_sort_alphabetically_without_a_one_letter_revision() {
        assert_eq!(sort_by_name(vec!["CD.csv", "AB.csv"], |name| name), ["AB.csv", "CD.csv"]);
    }
}
