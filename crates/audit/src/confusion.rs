//! The class predicted at submission against the class measured.

use std::collections::BTreeMap;

use foretime_job::Class;
use serde::Serialize;

use crate::run::Run;

/// Over the jobs that have ended and have both classes, neither of them `unknown`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Confusion {
    pub jobs: u64,
    pub agreed: u64,
    /// Jobs by predicted class, then by measured class.
    pub counts: BTreeMap<Class, BTreeMap<Class, u64>>,
}

impl Confusion {
    pub fn add(&mut self, run: &Run) {
        let predicted = run
            .record
            .estimate
            .as_ref()
            .and_then(|estimate| estimate.class);
        let predicted = predicted.filter(|class| *class != Class::Unknown);
        if let Some((predicted, measured)) = predicted.zip(run.final_class()) {
            self.jobs += 1;
            self.agreed += u64::from(predicted == measured);
            *self
                .counts
                .entry(predicted)
                .or_default()
                .entry(measured)
                .or_default() += 1;
        }
    }

    pub fn count(&self, predicted: Class, measured: Class) -> u64 {
        let row = self.counts.get(&predicted);
        row.and_then(|row| row.get(&measured)).copied().unwrap_or(0)
    }
}
