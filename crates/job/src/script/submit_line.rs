//! sacct's `SubmitLine`: the words of an sbatch or srun command, joined with their quotes lost.

use super::getopt::{self, Word};
use super::{arguments_fingerprint, script_fingerprint};
use crate::Submission;

/// Sets the fingerprints that a submit line gives: the script's for `--wrap`, else the arguments'.
///
/// They equal those of the live submission unless lost quotes mislead, as when an option follows
/// `--wrap` or has a space in its value. Even then, like lines give like fingerprints.
pub fn fingerprint_submit_line(line: &str, submission: &mut Submission) {
    let mut words = line.split_ascii_whitespace();
    let program = words.next().and_then(|path| path.rsplit('/').next());
    if !matches!(program, Some("sbatch" | "srun")) {
        return;
    }
    while let Some(word) = getopt::next(&mut words) {
        match word {
            Word::Valued("wrap", Some(first)) => {
                let from = first.as_ptr().addr() - line.as_ptr().addr();
                submission.script = submission.script.or(script_fingerprint(&line[from..]));
                return;
            }
            Word::Operand(file) => {
                let argv: Vec<_> = std::iter::once(file).chain(words).collect();
                submission.arguments = arguments_fingerprint(&argv);
                return;
            }
            _ => {}
        }
    }
}
