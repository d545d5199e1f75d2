//! The `Key=Value` lines that `scontrol --oneliner show` prints.

/// One line. Free text, such as an admin's comment, comes after the keys that foretime reads.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a>(&'a str);

impl<'a> Record<'a> {
    /// The lines that start with `key`.
    pub fn all(text: &'a str, key: &'a str) -> impl Iterator<Item = Self> {
        let records = text.lines().map(Self);
        records.filter(move |record| record.pairs().next().is_some_and(|first| first.0 == key))
    }

    pub fn pairs(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0
            .split_whitespace()
            .filter_map(|word| word.split_once('='))
    }

    /// The first value for `key`, unless it is one of Slurm's ways to say nothing.
    pub fn get(self, key: &str) -> Option<&'a str> {
        let (_, value) = self.pairs().find(|pair| pair.0 == key)?;
        (!matches!(value, "" | "(null)" | "N/A" | "NONE")).then_some(value)
    }
}
