//! The call behind `foretime predict`. It is here, and not with the others, so that the plugin and
//! the agent need not be built with the predictor.

use foretime_job::Submission;
use foretime_predict::Explanation;
use foretime_protocol::Call;
use serde::{Deserialize, Serialize};

/// Asks what a job would be expected to take. Only an admin may ask for another user's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explain {
    pub submission: Submission,
}

impl Call for Explain {
    const PATH: &str = "/v1/predict";
    type Reply = Explanation;
}
