//! What is failing just now. A fault is logged when it begins and ends, not at each retry.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use tracing::{error, info};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Store,
    Learner,
    Queue,
    Accounting,
    Munge,
}

impl Part {
    pub const ALL: [Self; 5] = [
        Self::Store,
        Self::Learner,
        Self::Queue,
        Self::Accounting,
        Self::Munge,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Store => "store",
            Self::Learner => "learner",
            Self::Queue => "queue",
            Self::Accounting => "accounting",
            Self::Munge => "munge",
        }
    }
}

#[derive(Default)]
pub struct Faults(Mutex<BTreeMap<Part, String>>);

impl Faults {
    /// Takes the outcome of a part's latest round, and gives its value if it had one.
    pub fn note<T>(&self, part: Part, outcome: Result<T, impl Into<anyhow::Error>>) -> Option<T> {
        let name = part.as_str();
        match outcome {
            Ok(value) => {
                if self.0.lock().remove(&part).is_some() {
                    info!("{name}: working again");
                }
                Some(value)
            }
            Err(fault) => {
                let message = format!("{name}: {:#}", fault.into());
                if self.0.lock().insert(part, message.clone()).as_ref() != Some(&message) {
                    error!("{message}");
                }
                None
            }
        }
    }

    pub fn has(&self, part: Part) -> bool {
        self.0.lock().contains_key(&part)
    }

    pub fn messages(&self) -> Vec<String> {
        self.0.lock().values().cloned().collect()
    }
}
