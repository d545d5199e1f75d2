//! The `#SBATCH` and `#PBS` lines at the top of a script.

use super::ScriptError;

pub(super) struct Directive {
    /// Counted from 1.
    pub line: usize,
    pub words: Vec<String>,
}

/// The directives that start with `marker`. As for the schedulers, those after the first command
/// are only comments, and of a heterogeneous job only the first component is read.
pub(super) fn read(script: &str, marker: &str) -> Result<Vec<Directive>, ScriptError> {
    let mut directives = Vec::new();
    for (line, text) in header(script) {
        let Some(text) = text.strip_prefix(marker) else {
            continue;
        };
        let words = split(text).ok_or(ScriptError::OpenQuote { line })?;
        let is_next_component = |word: &String| {
            word.eq_ignore_ascii_case("hetjob") || word.eq_ignore_ascii_case("packjob")
        };
        if words.first().is_some_and(is_next_component) {
            break;
        }
        directives.push(Directive { line, words });
    }
    Ok(directives)
}

/// The numbers of the lines that look like directives but that the scheduler will not read.
pub(super) fn misplaced(script: &str) -> impl Iterator<Item = usize> {
    let header_lines = header(script).count();
    (1..).zip(script.lines()).filter_map(move |(line, text)| {
        let is_directive = ["#SBATCH ", "#PBS "]
            .iter()
            .any(|marker| text.trim_start().starts_with(marker));
        (is_directive && (line > header_lines || !text.starts_with('#'))).then_some(line)
    })
}

fn header(script: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(script.lines()).take_while(|(_, text)| {
        let text = text.trim_start();
        text.is_empty() || text.starts_with('#')
    })
}

/// sbatch's rules, which are not quite a shell's: a bare `#` starts a comment even inside a word,
/// and a backslash works inside either kind of quote.
fn split(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<String>, None);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\\', _) => word.get_or_insert_default().extend(chars.next()),
            (_, Some(open)) if c == open => quote = None,
            ('"' | '\'', None) => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            ('#', None) => break,
            (_, None) if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}
