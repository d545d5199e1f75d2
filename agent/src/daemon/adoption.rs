//! Takes in processes that are already running: at the agent's start, on the word of a PBS hook,
//! and at every interval where there are no probes to see a step begin.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::job::{Checkpoint, Job};
use super::node::{Key, Node};
use super::pbs::News;
use super::slurm::{LAUNCHER, Step};
use super::survey::{Entry, Survey};
use crate::source::Recruit;

/// PBS's own limit.
const MAX_ID_BYTES: usize = 273;

/// A family, the processes that it is found from, and the launcher among them.
type Group<'a> = (u64, Vec<&'a Entry>, Option<u32>);

fn survey() -> Result<Survey> {
    Survey::take(Path::new("/proc"))
}

impl Node {
    /// Picks up the running jobs, each where the last agent left it if it left a checkpoint.
    pub fn pick_up(&mut self) -> Result<()> {
        let mut checkpoints = Checkpoint::read_all(&self.folder)?;
        let first = survey()?;
        let mut groups = self.pick_up_steps(&first, &mut checkpoints)?;
        for checkpoint in checkpoints {
            let roots = checkpoint.run.roots.iter();
            let founders = roots.flat_map(|&root| first.rooted_at(root));
            let founders: Vec<_> = founders.filter(|it| checkpoint.knew(it.started)).collect();
            let is_running = !founders.is_empty();
            let (run, family) = (checkpoint.run.clone(), self.new_family());
            self.restore(checkpoint, is_running);
            if is_running {
                self.join((run.node, run.job), family, true).run.roots = run.roots;
                groups.push((family, founders, None));
            }
        }
        // The second survey finds what was forked between the first and the adoption.
        for survey in [&first, &survey()?] {
            let kin = groups.iter().flat_map(|(family, founders, launcher)| {
                survey.kin(founders).into_iter().map(|pid| Recruit {
                    pid,
                    family: *family,
                    is_launcher: Some(pid) == *launcher,
                })
            });
            self.source.adopt(&kin.collect::<Vec<_>>())?;
        }
        self.source.sample(&mut self.ledger)
    }

    fn pick_up_steps<'a>(
        &mut self,
        survey: &'a Survey,
        checkpoints: &mut Vec<Checkpoint>,
    ) -> Result<Vec<Group<'a>>> {
        let mut groups = Vec::new();
        for launcher in self.new_launchers(survey)? {
            let family = self.new_family();
            groups.push((family, vec![launcher], Some(launcher.pid)));
            let Some(step) = Step::of_process(launcher.pid) else {
                continue;
            };
            let saved = checkpoints.iter().position(|it| {
                (&it.run.node, &it.run.job) == (&step.node, &step.job) && it.knew(launcher.started)
            });
            if let Some(place) = saved {
                self.restore(checkpoints.swap_remove(place), true);
            }
            self.claim_step(family, step, true);
        }
        Ok(groups)
    }

    /// The step daemons that the source does not follow yet, oldest first.
    fn new_launchers<'a>(&mut self, survey: &'a Survey) -> Result<Vec<&'a Entry>> {
        self.source.sample(&mut self.ledger)?;
        let families = self.ledger.families();
        let known: HashSet<_> = families.filter_map(|(_, it)| it.launcher()).collect();
        let mut launchers = survey.launchers(LAUNCHER);
        launchers.retain(|launcher| !known.contains(&launcher.pid));
        launchers.sort_by_key(|launcher| launcher.started);
        Ok(launchers)
    }

    fn restore(&mut self, checkpoint: Checkpoint, is_running: bool) {
        if is_running && checkpoint.suits(&*self.source) {
            let job = Job::resume(checkpoint, &*self.source);
            let key = (job.run.node.clone(), job.run.job.clone());
            self.jobs.insert(key, job);
        } else {
            self.send(checkpoint.abandon(&self.folder));
        }
    }

    /// For a source that cannot see launches. The steps' tasks are then found as their children.
    pub fn look_for_steps(&mut self) -> Result<()> {
        let survey = survey()?;
        for launcher in self.new_launchers(&survey)? {
            let recruit = Recruit {
                pid: launcher.pid,
                family: self.new_family(),
                is_launcher: true,
            };
            self.source.adopt(&[recruit])?;
        }
        Ok(())
    }

    /// `hook` is the process that brings the news, which is no part of the job.
    pub fn hear_pbs(&mut self, news: News, hook: u32) -> Result<()> {
        match news {
            News::Start { job, pid } => self.start_pbs((self.name.clone(), job), pid, hook),
            News::End { job } => {
                let key = (self.name.clone(), job);
                self.finish(&key)?;
                self.jobs.remove(&key);
                Ok(())
            }
        }
    }

    fn start_pbs(&mut self, key: Key, root: u32, hook: u32) -> Result<()> {
        let is_id = (1..=MAX_ID_BYTES).contains(&key.1.len());
        ensure!(is_id, "a job's id has 1 to {MAX_ID_BYTES} bytes");
        ensure!(root > 1, "process {root} cannot be a job's");
        let first = survey()?;
        let founder = first.rooted_at(root).find(|it| it.pid == root);
        let founder = founder.with_context(|| format!("there is no process {root}"))?;
        let family = self.new_family();
        let recruit = |pid| Recruit {
            pid,
            family,
            is_launcher: false,
        };
        // The root goes first and alone: if it has a job already, so has all that comes of it.
        self.source.adopt(&[recruit(root)])?;
        self.source.sample(&mut self.ledger)?;
        if self.ledger.family(family).is_none() {
            return Ok(());
        }
        let mut adopt_kin = |survey: &Survey| {
            let kin = survey
                .kin(&[founder])
                .into_iter()
                .filter(|&pid| pid != hook);
            self.source.adopt(&kin.map(recruit).collect::<Vec<_>>())
        };
        adopt_kin(&first)?;
        // The second survey finds what was forked between the first and the adoption.
        adopt_kin(&survey()?)?;
        self.source.sample(&mut self.ledger)?;

        // With no probes, a process that soon leaves both its parent and its session is missed.
        let has_gap = self.source.alarm().is_none();
        let folder = self.folder.clone();
        let job = self.join(key, family, has_gap);
        let roots = &mut job.run.roots;
        roots.retain(|&old| first.rooted_at(old).next().is_some());
        roots.push(root);
        let checkpoint = job.save(&folder);
        self.send([checkpoint]);
        Ok(())
    }

    fn new_family(&mut self) -> u64 {
        self.last_family += 1;
        self.last_family
    }
}
