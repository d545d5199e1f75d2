//! What set-up downloads is kept outside the checkout, and shared by every checkout and run.

use std::env;
use std::fs::{self, File, TryLockError};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

/// `FORETIME_CACHE`, or else `foretime` in the user's cache folder.
pub fn folder() -> Result<PathBuf> {
    let named = |variable| env::var_os(variable).filter(|value| !value.is_empty());
    let folder = named("FORETIME_CACHE")
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(&named("XDG_CACHE_HOME")?).join("foretime")))
        .or_else(|| Some(env::home_dir()?.join(".cache/foretime")))
        .context("there is no home folder to keep downloads in: set FORETIME_CACHE")?;
    Ok(path::absolute(folder)?)
}

/// Keeps other runs out of the step `name` until the file is dropped.
pub fn lock(name: &str) -> Result<File> {
    let locks = folder()?.join("locks");
    fs::create_dir_all(&locks).with_context(|| format!("cannot make {}", locks.display()))?;
    let file = File::create(locks.join(name.replace('/', "-")))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            eprintln!("Waiting for another run, which is busy with {name}");
            file.lock()?;
        }
        outcome => outcome?,
    }
    Ok(file)
}

/// The cache's folder `name`, which `make` fills unless a run has already done so by this `recipe`.
/// What an interrupted run or another recipe left there is thrown away.
pub fn entry(name: &str, recipe: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let entry = folder()?.join(name);
    let receipt = entry.join(".recipe");
    let is_made = || fs::read_to_string(&receipt).is_ok_and(|used| used == recipe);
    if is_made() {
        return Ok(entry);
    }
    let _lock = lock(name)?;
    if !is_made() {
        if entry.exists() {
            fs::remove_dir_all(&entry)?;
        }
        fs::create_dir_all(&entry)?;
        make(&entry)?;
        fs::write(&receipt, recipe)?;
    }
    Ok(entry)
}
