//! Users choose their jobs' names, and a terminal would obey the escape sequences in them.

use std::fmt::{self, Write};

/// Displays a text with its control and direction-changing characters spelled out.
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for c in self.0.chars() {
            if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
                write!(f, "{}", c.escape_default())?;
            } else {
                f.write_char(c)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelled_out_and_letters_stay() {
        let shown = Printable("größe\x1b[2J\n\u{202e}").to_string();
        assert_eq!(shown, "größe\\u{1b}[2J\\n\\u{202e}");
    }
}
