//! Which jobs count as runs of one application.

use foretime_job::{Name, Submission};
use serde::Serialize;

/// One user's jobs whose names differ in their digits at most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Application {
    pub user: Name,
    /// The jobs' name with `#` for each number, or else SWF's executable number.
    pub application: Option<Name>,
}

impl Application {
    pub fn of(submission: &Submission) -> Self {
        let name = submission.name.as_ref().map(fold_digits);
        Self {
            user: submission.user.clone(),
            application: name.or_else(|| submission.executable.clone()),
        }
    }
}

fn fold_digits(name: &Name) -> Name {
    let mut in_number = false;
    let folded = name.chars().filter_map(|c| {
        let continues = std::mem::replace(&mut in_number, c.is_ascii_digit());
        match in_number {
            true => (!continues).then_some('#'),
            false => Some(c),
        }
    });
    folded.collect()
}
