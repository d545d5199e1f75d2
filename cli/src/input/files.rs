//! The files that a path on the command line stands for.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use foretime_job::Printable;
use walkdir::WalkDir;

pub struct Listed {
    path: PathBuf,
    /// Not known of a pipe.
    pub size: Option<u64>,
    pub in_folder: bool,
}

impl Listed {
    pub fn open(&self) -> anyhow::Result<(String, Box<dyn Read>)> {
        if self.path == Path::new("-") {
            return Ok(("standard input".to_owned(), Box::new(io::stdin().lock())));
        }
        let file = File::open(&self.path).with_context(|| cannot_read(&self.path))?;
        Ok((self.path.display().to_string(), Box::new(file)))
    }

    /// Whether `other` is this very file, by whatever name, link or redirection.
    pub fn is(&self, other: &Path) -> bool {
        let identity = |path: &Path| {
            let file = path.metadata().ok().filter(|file| file.is_file())?;
            Some((file.dev(), file.ino()))
        };
        let own = match self.path == Path::new("-") {
            true => identity(Path::new("/dev/stdin")),
            false => identity(&self.path),
        };
        own.is_some() && own == identity(other)
    }
}

pub fn list(paths: &[PathBuf]) -> anyhow::Result<Vec<Listed>> {
    let mut files = Vec::new();
    for path in paths {
        add(path, &mut files)?;
    }
    Ok(files)
}

/// Adds a file, or those in and below a folder by name. Hidden ones are not the scheduler's.
fn add(path: &Path, files: &mut Vec<Listed>) -> anyhow::Result<()> {
    if !path.is_dir() {
        let size = path
            .metadata()
            .ok()
            .filter(|file| file.is_file())
            .map(|file| file.len());
        files.push(Listed {
            path: path.to_owned(),
            size,
            in_folder: false,
        });
        return Ok(());
    }
    let before = files.len();
    let walk = WalkDir::new(path)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name();
    let is_shown =
        |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in walk.into_iter().filter_entry(is_shown) {
        let entry = entry.with_context(|| cannot_read(path))?;
        if entry.file_type().is_file() {
            let size = entry.metadata().ok().map(|file| file.len());
            files.push(Listed {
                path: entry.into_path(),
                size,
                in_folder: true,
            });
        }
    }
    if files.len() == before {
        bail!("{} has no files in it", Printable(&path.to_string_lossy()));
    }
    Ok(())
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", Printable(&path.to_string_lossy()))
}
