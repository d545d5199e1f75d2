//! What qsub's options ask for.

use super::{BadValue, PbsResources};
use crate::{Name, Submission};

/// Letters that take no value, in PBS or Torque.
const FLAGS: &str = "GIVXfhnxz";

#[derive(Default)]
pub(super) struct QsubRequest {
    name: Option<Name>,
    account: Option<Name>,
    project: Option<Name>,
    queue: Option<Name>,
    resources: Vec<(String, String)>,
}

impl QsubRequest {
    /// Takes the options of one line, over any earlier ones.
    pub fn read(&mut self, words: &[String]) -> Result<(), BadValue> {
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let Some(letters) = word.strip_prefix('-') else {
                continue;
            };
            let mut letters = letters
                .trim_start_matches(|letter| FLAGS.contains(letter))
                .chars();
            let Some(letter) = letters.next() else {
                continue;
            };
            let attached = Some(letters.as_str()).filter(|value| !value.is_empty());
            if let Some(value) = attached.or_else(|| words.next()) {
                self.set(letter, value)?;
            }
        }
        Ok(())
    }

    fn set(&mut self, letter: char, value: &str) -> Result<(), BadValue> {
        match letter {
            'N' => self.name = Some(value.into()),
            'A' => self.account = Some(value.into()),
            'P' => self.project = Some(value.into()),
            'q' => {
                self.queue = value
                    .split('@')
                    .next()
                    .filter(|queue| !queue.is_empty())
                    .map(Name::from)
            }
            'l' => {
                let pairs = value
                    .split(',')
                    .filter_map(|resource| resource.split_once('='));
                // Read now, so that a bad value is reported with its own line.
                PbsResources::read(pairs.clone())?;
                self.resources
                    .extend(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn fill(self, job: &mut Submission) -> Result<(), BadValue> {
        let pairs = self
            .resources
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()));
        PbsResources::read(pairs)?.fill(job);
        job.name = self.name;
        job.account = self.account.or(self.project);
        job.partition = self.queue;
        Ok(())
    }
}
