//! Which jobs count as runs of one application.

use foretime_job::{Name, Submission, fold_digits};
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
        let name = submission
            .name
            .as_ref()
            .map(|name| fold_digits(name, '#').into());
        Self {
            user: submission.user.clone(),
            application: name.or_else(|| submission.executable.clone()),
        }
    }
}
