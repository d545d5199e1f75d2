//! Slurm's host lists, such as `n[01-04,7],rack[1-2]gpu[1-8]`.

use foretime_job::Name;

/// Far above the largest cluster, and small enough to expand at once.
const MAX_HOSTS: usize = 1 << 18;
const MAX_NAME: usize = 255;

/// The hosts of a list; `None` if it is malformed or names too many.
pub fn hosts(list: &str) -> Option<Vec<Name>> {
    let mut depth = 0i32;
    let is_separator = |c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == ',' && depth == 0
    };
    let mut hosts = Vec::new();
    for pattern in list.split(is_separator).filter(|part| !part.is_empty()) {
        hosts.extend(expand(pattern, MAX_HOSTS - hosts.len())?);
    }
    Some(hosts)
}

fn expand(pattern: &str, room: usize) -> Option<Vec<Name>> {
    let mut names = vec![String::new()];
    let mut rest = pattern;
    while let Some((text, bracketed)) = rest.split_once('[') {
        let (ranges, after) = bracketed.split_once(']')?;
        let numbers = numbers(ranges, room / names.len())?;
        if names[0].len() + text.len() > MAX_NAME {
            return None;
        }
        let longer = |name: &String| {
            numbers
                .iter()
                .map(|n| format!("{name}{text}{n}"))
                .collect::<Vec<_>>()
        };
        names = names.iter().flat_map(longer).collect();
        rest = after;
    }
    let whole = names.iter().map(|name| format!("{name}{rest}").into());
    (names.len() <= room && rest.len() <= MAX_NAME).then(|| whole.collect())
}

/// `08-10,3` gives `08`, `09`, `10` and `3`: a range is as wide as its first number.
fn numbers(ranges: &str, room: usize) -> Option<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (width, first, last) = (
            first.len(),
            first.parse::<u32>().ok()?,
            last.parse::<u32>().ok()?,
        );
        if width > 10 || numbers.len() + last.checked_sub(first)? as usize >= room {
            return None;
        }
        numbers.extend((first..=last).map(|number| format!("{number:0width$}")));
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ranges_keep_their_padding_and_multiply() {
        let expected = ["n08", "n09", "n10", "n3", "login", "r1g5", "r2g5"];
        assert_eq!(hosts("n[08-10,3],login,r[1-2]g[5]").unwrap(), expected);
    }

    #[test]
    fn a_malformed_or_huge_list_is_refused() {
        for list in [
            "n[1-",
            "n[3-1]",
            "n[]",
            "n[0-4000000000]",
            "n[1-999][1-999]",
        ] {
            assert_eq!(hosts(list), None, "{list}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_range_names_each_of_its_hosts(first in 0..2000u32, more in 0..50u32) {
            let expected: Vec<Name> = (first..=first + more).map(|n| format!("n{n:04}").into()).collect();
            prop_assert_eq!(hosts(&format!("n[{first:04}-{:04}]", first + more)), Some(expected));
        }
    }
}
