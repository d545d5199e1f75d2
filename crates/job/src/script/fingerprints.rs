//! The one way to fingerprint a script, its arguments and its folder, so that a job is known again
//! whether the plugin, the accounting or `foretime predict` describes it. Fingerprints are stored:
//! a change here would cut every site off from its history.

use crate::Fingerprint;

/// A script's commands alone. Comments, and with them the `#!` line, directives and the header that
/// `sbatch --wrap` adds, do not count, and nor does the spacing of words and lines.
/// So a rerun with another `--time` matches. `None` for a script with no commands.
pub fn script_fingerprint(script: impl AsRef<[u8]>) -> Option<Fingerprint> {
    let lines = script.as_ref().split(|&byte| byte == b'\n');
    of_words(lines.flat_map(|line| words(line).take_while(|word| !word.starts_with(b"#"))))
}

/// The script's file name and its arguments, as in `sbatch job.sh a b`; for `srun`, the command.
/// The file's folder does not count, since sbatch makes the path absolute and sacct does not, and
/// nor do the bounds between arguments, which sacct loses. `None` where there are no words.
pub fn arguments_fingerprint<A: AsRef<[u8]>>(argv: &[A]) -> Option<Fingerprint> {
    let (program, arguments) = argv.split_first()?;
    let file = program.as_ref().rsplit(|&byte| byte == b'/').next()?;
    let all = std::iter::once(file).chain(arguments.iter().map(A::as_ref));
    of_words(all.flat_map(words))
}

/// The working folder, with or without a final slash.
pub fn folder_fingerprint(path: impl AsRef<[u8]>) -> Option<Fingerprint> {
    let mut path = path.as_ref();
    while let [rest @ .., b'/'] = path
        && !rest.is_empty()
    {
        path = rest;
    }
    (!path.is_empty()).then(|| Fingerprint::of(path))
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
}

fn of_words<'a>(words: impl Iterator<Item = &'a [u8]>) -> Option<Fingerprint> {
    let mut text = Vec::new();
    for word in words {
        text.extend_from_slice(word);
        text.push(b' ');
    }
    (!text.is_empty()).then(|| Fingerprint::of(text))
}
