//! What the names of one application's jobs have in common.

/// Turns each run of digits into one `mark`, so that `run7` and `run12` have one stem.
pub fn fold_digits(name: &str, mark: char) -> String {
    let mut stem = String::with_capacity(name.len());
    let mut in_number = false;
    for c in name.chars() {
        match c.is_ascii_digit() {
            true if in_number => {}
            true => stem.push(mark),
            false => stem.push(c),
        }
        in_number = c.is_ascii_digit();
    }
    stem
}
