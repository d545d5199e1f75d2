//! A cgroup v1 freezer for Slurm to track jobs with. The cluster gets a cgroup of its own, which
//! a cgroup namespace shows to it as the whole hierarchy.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use nix::mount::{MsFlags, mount};

use crate::cache;

pub const MOUNT: &str = "/sys/fs/cgroup";
const FREEZER: &str = "/sys/fs/cgroup/freezer";
const PREFIX: &str = "foretime-cluster-";

/// The cluster's cgroup, locked for as long as it is in use and removed when dropped.
pub struct Freezer {
    folder: PathBuf,
    _in_use: File,
}

impl Freezer {
    pub fn create() -> Result<Self> {
        let _lock = cache::lock("cgroups")?;
        let parent = own_cgroup()?;
        remove_abandoned(&parent)?;
        let unique = SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos();
        let folder = parent.join(format!("{PREFIX}{unique}"));
        fs::create_dir(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let in_use = lock_file(&folder)?;
        in_use.lock()?;
        Ok(Self {
            folder,
            _in_use: in_use,
        })
    }

    /// The start of a command line that runs the rest in this cgroup.
    pub fn entrance(&self) -> [OsString; 4] {
        let script = r#"echo $$ >"$0"/cgroup.procs && exec unshare --cgroup "$@""#;
        [
            "sh".into(),
            "-c".into(),
            script.into(),
            self.folder.clone().into(),
        ]
    }
}

impl Drop for Freezer {
    fn drop(&mut self) {
        if let Err(error) = remove(&self.folder) {
            eprintln!("cannot remove {}: {error}", self.folder.display());
        }
    }
}

pub fn mount_freezer() -> Result<()> {
    fs::create_dir(FREEZER)?;
    mount(
        Some("cgroup"),
        FREEZER,
        Some("cgroup"),
        MsFlags::empty(),
        Some("freezer"),
    )
    .context("cannot mount the freezer")
}

/// Not the folder itself, which Slurm locks.
fn lock_file(cgroup: &Path) -> io::Result<File> {
    File::open(cgroup.join("cgroup.procs"))
}

fn own_cgroup() -> Result<PathBuf> {
    let cgroups = fs::read_to_string("/proc/self/cgroup")?;
    let own = cgroups
        .lines()
        .find_map(|line| Some(line.split_once(":freezer:/")?.1));
    Ok(Path::new(FREEZER).join(own.context("this machine has no cgroup v1 freezer")?))
}

/// A run that was killed could not remove its empty cgroup, but neither does it hold the lock.
fn remove_abandoned(parent: &Path) -> io::Result<()> {
    for entry in fs::read_dir(parent)? {
        let entry = entry?;
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX);
        if is_ours && lock_file(&entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            // It may still be emptying; the next run tries again.
            let _ = remove(&entry.path());
        }
    }
    Ok(())
}

fn remove(cgroup: &Path) -> io::Result<()> {
    for entry in fs::read_dir(cgroup)? {
        let path = entry?.path();
        if path.is_dir() {
            remove(&path)?;
        }
    }
    fs::remove_dir(cgroup)
}
