//! Runs one of Slurm's commands, with no shell and never for longer than a time limit.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run {0}; put Slurm's commands on PATH or set slurm.bin_dir")]
    Spawn(&'static str, #[source] io::Error),
    #[error("{0} gave no answer within {1:?}")]
    TimedOut(&'static str, Duration),
    #[error("{0} failed: {1}")]
    Failed(&'static str, String),
    #[error("{0} printed something unexpected: {1}")]
    Unexpected(&'static str, String),
}

/// The cluster that Slurm's commands talk to.
#[derive(Clone, Debug)]
pub struct Slurm {
    bin_dir: PathBuf,
    timeout: Duration,
}

impl Slurm {
    /// With no folder the commands are found on `PATH`.
    pub fn new(bin_dir: Option<PathBuf>) -> Self {
        Self {
            bin_dir: bin_dir.unwrap_or_default(),
            timeout: Duration::from_secs(120),
        }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// A command that prints times as Unix time, and that no `SQUEUE_*` or `SACCT_*` variable of
    /// the caller's can filter.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.bin_dir.join(program));
        for (name, _) in env::vars_os() {
            let steers = |prefix: &&str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
            if ["SQUEUE_", "SACCT_", "SCONTROL_", "SLURM_CLUSTERS"]
                .iter()
                .any(steers)
            {
                command.env_remove(name);
            }
        }
        command
            .env("SLURM_TIME_FORMAT", "%s")
            .env("SLURM_BITSTR_LEN", "0");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// What the command printed, if it succeeded in time.
    pub(crate) fn run(
        &self,
        program: &'static str,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<String, Error> {
        self.output(program, self.command(program).args(arguments))
    }

    /// As [`Self::run`], for a command that needs more than arguments.
    pub(crate) fn output(
        &self,
        program: &'static str,
        command: &mut Command,
    ) -> Result<String, Error> {
        let spawn_error = |error| Error::Spawn(program, error);
        let mut child = command.spawn().map_err(spawn_error)?;
        let (stdout, stderr) = (read_all(child.stdout.take()), read_all(child.stderr.take()));
        let output = stdout.recv_timeout(self.timeout);
        if output.is_err() {
            child.kill().map_err(spawn_error)?;
        }
        let status = child.wait().map_err(spawn_error)?;
        let output = output.map_err(|_| Error::TimedOut(program, self.timeout))?;
        let output = output.map_err(spawn_error)?;
        if status.success() {
            return Ok(output);
        }
        // Some of Slurm's commands complain on standard output.
        let complaint = match stderr.recv_timeout(self.timeout) {
            Ok(Ok(text)) if !text.trim().is_empty() => text,
            _ => output,
        };
        let last_line = complaint.trim().lines().last();
        Err(Error::Failed(
            program,
            last_line.map_or_else(|| status.to_string(), str::to_owned),
        ))
    }
}

/// Reads a pipe to its end on a thread, so that a full pipe never stalls the command.
fn read_all(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<io::Result<String>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = pipe.map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut bytes));
        // Nobody listens once the command has timed out.
        let _ = sender.send(read.map(|_| String::from_utf8_lossy(&bytes).into_owned()));
    });
    receiver
}
