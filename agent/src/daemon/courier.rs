//! The thread that talks to the server and writes to disk, so that neither can hold up sampling.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fs, mem};

use anyhow::anyhow;
use foretime_classify::Network;
use foretime_client::{Client, Error};
use foretime_job::{Name, Printable};
use foretime_protocol::{FindNetwork, FoundNetwork, Health, Reports, Verdict};

use super::spool::{Letter, Spool, back_off, replace_file};

const BATCH: usize = 32;
/// After this long a job's own phases are well established, and it stops asking for earlier ones.
const NETWORK_PATIENCE: Duration = Duration::from_secs(600);

pub enum Errand {
    Report(Box<Letter>),
    /// A sign of life from this node.
    Greet(Name, Health),
    FindNetwork(FindNetwork),
    Save(PathBuf, Vec<u8>),
    Delete(PathBuf),
}

pub struct Courier {
    client: Client,
    spool: Spool,
    networks: Sender<(FindNetwork, Network)>,
    health: Health,
    greeting: Option<Name>,
    searches: Vec<Search>,
    /// When the server was first found to be away, and when to try it next.
    outage: Option<(Instant, Instant)>,
}

struct Search {
    call: FindNetwork,
    began: Instant,
    due: Instant,
}

impl Courier {
    pub fn new(client: Client, spool: Spool, networks: Sender<(FindNetwork, Network)>) -> Self {
        Self {
            client: client.with_timeout(Duration::from_secs(10)),
            spool,
            networks,
            health: Health::default(),
            greeting: None,
            searches: Vec::new(),
            outage: None,
        }
    }

    /// Returns when no more errands can come, with all reports sent or on disk.
    pub fn run(mut self, errands: &Receiver<Errand>) {
        loop {
            let wait = self.next_due().map(|due| due - Instant::now());
            match errands.recv_timeout(wait.unwrap_or(Duration::MAX)) {
                Ok(errand) => self.take(errand),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            errands.try_iter().for_each(|errand| self.take(errand));
            if self.next_due().is_some_and(|due| due <= Instant::now()) {
                let outcome = self.deliver().and_then(|()| self.search());
                self.note(outcome);
            }
        }
    }

    fn take(&mut self, errand: Errand) {
        match errand {
            Errand::Report(letter) => {
                if letter.report.finished {
                    let job = &letter.report.job;
                    self.searches.retain(|search| search.call.job != *job);
                }
                self.spool.put(&letter);
            }
            Errand::Greet(node, health) => (self.greeting, self.health) = (Some(node), health),
            Errand::FindNetwork(call) => {
                let (began, due) = (Instant::now(), Instant::now());
                self.searches.push(Search { call, began, due });
            }
            Errand::Save(path, content) => {
                if let Err(error) = replace_file(&path, &content) {
                    log::warn!("cannot write {}: {error}", path.display());
                }
            }
            Errand::Delete(path) => drop(fs::remove_file(path)),
        }
    }

    fn next_due(&self) -> Option<Instant> {
        let greeting = self.greeting.as_ref().map(|_| Instant::now());
        let searches = self.searches.iter().map(|search| search.due);
        let due = searches
            .chain(greeting)
            .chain(self.spool.next_due())
            .min()?;
        Some(self.outage.map_or(due, |(_, retry)| retry.max(due)))
    }

    /// Sends one node's batch of the reports that are due, or else the greeting.
    fn deliver(&mut self) -> Result<(), Error> {
        let mut letters = self.spool.due(BATCH);
        let first = letters.first().map(|letter| letter.node.clone());
        let Some(node) = first.or_else(|| self.greeting.clone()) else {
            return Ok(());
        };
        letters.retain(|letter| letter.node == node);
        let call = Reports {
            node,
            health: self.health.clone(),
            reports: letters.iter().map(|it| it.report.clone()).collect(),
        };
        let verdicts = match self.client.call(&call) {
            Err(error) if error.is_temporary() => return Err(error),
            Err(error) => vec![Verdict::Refused(error.to_string()); letters.len()],
            Ok(verdicts) => verdicts,
        };
        self.greeting = None;
        for (place, letter) in letters.iter().enumerate() {
            match verdicts.get(place) {
                Some(Verdict::Stored) => self.spool.remove(letter),
                Some(Verdict::Later) | None => self.spool.defer(letter),
                Some(Verdict::Refused(why)) => {
                    let (job, why) = (Printable(&letter.report.job), Printable(why));
                    log::warn!("the report on job {job} was refused: {why}");
                    self.spool.remove(letter);
                }
            }
        }
        Ok(())
    }

    /// Asks for the networks that earlier runs of the new jobs' applications left.
    fn search(&mut self) -> Result<(), Error> {
        let mut outcome = Ok(());
        for mut search in mem::take(&mut self.searches) {
            if outcome.is_ok() && search.due <= Instant::now() {
                match self.client.call(&search.call) {
                    Ok(FoundNetwork::Stored(network)) => {
                        let _ = self.networks.send((search.call, network));
                        continue;
                    }
                    Ok(FoundNetwork::None) => continue,
                    Err(error @ Error::Unreachable(..)) => outcome = Err(error),
                    Ok(FoundNetwork::Later) | Err(_) => search.due = back_off(search.began),
                }
            }
            if search.began.elapsed() < NETWORK_PATIENCE {
                self.searches.push(search);
            }
        }
        outcome
    }

    /// Logs an outage once as it begins and once as it ends.
    fn note(&mut self, outcome: Result<(), Error>) {
        self.outage = match (outcome, self.outage) {
            (Ok(()), None) => None,
            (Ok(()), Some(_)) => {
                log::info!("the server takes reports again");
                None
            }
            (Err(error), None) => {
                log::warn!("reports wait in the spool: {:#}", anyhow!(error));
                Some((Instant::now(), back_off(Instant::now())))
            }
            (Err(_), Some((since, _))) => Some((since, back_off(since))),
        };
    }
}
