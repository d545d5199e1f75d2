//! Reads PBS's accounting log as it grows: one file a day, named `YYYYMMDD`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use foretime_job::Fingerprint;
use serde::{Deserialize, Serialize};

/// With no position, reading starts this many files back. `foretime import` takes the older ones.
const FIRST_DAYS: usize = 31;
/// A record lists each of a job's nodes twice. Lines longer than this are read in pieces, which
/// are then passed over as malformed.
const MAX_LINE: u64 = 16 << 20;
const BATCH_BYTES: usize = 1 << 20;

/// Where the next line starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    day: u32,
    offset: u64,
    /// Tells the day's file from one that has taken its name, and still holds once it is gzipped.
    first_line: Option<Fingerprint>,
}

pub struct Log {
    folder: PathBuf,
    position: Position,
    /// Kept open, so that a file which is moved away is still read to its end.
    file: Option<Box<dyn BufRead + Send>>,
    /// The start of a line that PBS has not finished writing.
    unfinished: Vec<u8>,
}

impl Log {
    pub fn new(folder: PathBuf, position: Position) -> Self {
        Self {
            folder,
            position,
            file: None,
            unfinished: Vec::new(),
        }
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// The next batch of whole lines; none once the log has been read to its end.
    pub fn read(&mut self) -> io::Result<Vec<String>> {
        loop {
            // These looks come before the reading, so that a file is left only when it is complete.
            let successor = self.successor()?;
            let lines = self.read_on()?;
            match successor {
                Some(day) if lines.is_empty() => {
                    let position = Position {
                        day,
                        ..Position::default()
                    };
                    *self = Self::new(self.folder.clone(), position);
                }
                _ => return Ok(lines),
            }
        }
    }

    /// The day to read next: the same again if its file was replaced, else the following one.
    fn successor(&self) -> io::Result<Option<u32>> {
        let Position {
            day, first_line, ..
        } = self.position;
        let days = days(&self.folder)?;
        if day == 0 {
            return Ok(days.iter().rev().take(FIRST_DAYS).next_back().copied());
        }
        if first_line.is_some() && days.contains(&day) && !self.is_in_place()? {
            return Ok(Some(day));
        }
        Ok(days.into_iter().find(|&later| later > day))
    }

    fn is_in_place(&self) -> io::Result<bool> {
        let mut line = Vec::new();
        if let Some(file) = open(&self.folder, self.position.day)? {
            file.take(MAX_LINE).read_until(b'\n', &mut line)?;
        }
        Ok(self.position.first_line == Some(Fingerprint::of(line)))
    }

    fn read_on(&mut self) -> io::Result<Vec<String>> {
        let Position { day, offset, .. } = self.position;
        if self.file.is_none() && (offset == 0 || self.is_in_place()?) {
            let mut opened = open(&self.folder, day)?;
            if let Some(file) = &mut opened {
                io::copy(&mut file.take(offset), &mut io::sink())?;
            }
            self.file = opened;
        }
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while let Some(file) = self.file.as_mut().filter(|_| bytes < BATCH_BYTES) {
            let room = MAX_LINE - self.unfinished.len() as u64;
            let count = file.take(room).read_until(b'\n', &mut self.unfinished)?;
            if !self.unfinished.ends_with(b"\n") && (count as u64) < room {
                break;
            }
            let line = std::mem::take(&mut self.unfinished);
            self.position
                .first_line
                .get_or_insert_with(|| Fingerprint::of(&line));
            self.position.offset += line.len() as u64;
            bytes += line.len();
            lines.push(String::from_utf8_lossy(&line).into_owned());
        }
        Ok(lines)
    }
}

fn days(folder: &Path) -> io::Result<BTreeSet<u32>> {
    let mut days = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let name = name.to_string_lossy();
        let day = name.strip_suffix(".gz").unwrap_or(&name).parse::<u32>();
        days.extend(day.ok().filter(|day| day.checked_ilog10() == Some(7)));
    }
    Ok(days)
}

/// A day's file, plain or else gzipped; `None` if it is gone.
fn open(folder: &Path, day: u32) -> io::Result<Option<Box<dyn BufRead + Send>>> {
    let open = |name: String| match File::open(folder.join(name)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    };
    if let Some(plain) = open(day.to_string())? {
        return Ok(Some(Box::new(BufReader::new(plain))));
    }
    let packed = open(format!("{day}.gz"))?;
    Ok(packed.map(|file| Box::new(BufReader::new(MultiGzDecoder::new(file))) as _))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzEncoder;
    use tempfile::TempDir;

    use super::*;

    struct Accounting(TempDir);

    impl Accounting {
        fn with(name: &str, text: &str) -> (Self, Log) {
            let folder = Self(TempDir::new().unwrap());
            folder.append(name, text);
            let log = folder.log(Position::default());
            (folder, log)
        }

        fn log(&self, position: Position) -> Log {
            Log::new(self.0.path().into(), position)
        }

        fn path(&self, name: &str) -> PathBuf {
            self.0.path().join(name)
        }

        fn append(&self, name: &str, text: &str) {
            let file = File::options()
                .append(true)
                .create(true)
                .open(self.path(name));
            file.unwrap().write_all(text.as_bytes()).unwrap();
        }
    }

    fn drain(log: &mut Log) -> String {
        let batches = std::iter::repeat_with(|| log.read().unwrap().concat());
        batches.take_while(|batch| !batch.is_empty()).collect()
    }

    #[test]
    fn half_a_line_waits_for_its_end_across_a_restart_too() {
        let (folder, mut log) = Accounting::with("20260101", "a\nb");
        assert_eq!(drain(&mut log), "a\n");
        let mut restarted = folder.log(log.position());
        folder.append("20260101", "c\n");
        assert_eq!(drain(&mut log), "bc\n");
        assert_eq!(drain(&mut restarted), "bc\n");
    }

    #[test]
    fn a_day_is_finished_before_the_next_and_other_files_are_ignored() {
        let (folder, mut log) = Accounting::with("20261231", "a\n");
        assert_eq!(drain(&mut log), "a\n");
        folder.append("20261231", "b\n");
        folder.append("20270101", "");
        folder.append("20270104", "c\n");
        folder.append("20270104.bak", "no\n");
        assert_eq!(drain(&mut log), "b\nc\n");
    }

    #[test]
    fn a_file_that_is_moved_away_is_finished_and_its_replacement_read_whole() {
        let (folder, mut log) = Accounting::with("20260101", "a\n");
        assert_eq!(drain(&mut log), "a\n");
        let mut restarted = folder.log(log.position());
        fs::rename(folder.path("20260101"), folder.path("old")).unwrap();
        folder.append("old", "b\n");
        folder.append("20260101", "c\nd\n");
        assert_eq!(drain(&mut log), "b\nc\nd\n");
        assert_eq!(drain(&mut restarted), "c\nd\n");
    }

    #[test]
    fn a_truncated_file_is_read_from_its_start() {
        let (folder, mut log) = Accounting::with("20260101", "a long line\n");
        drain(&mut log);
        fs::write(folder.path("20260101"), "b\n").unwrap();
        assert_eq!(drain(&mut log), "b\n");
    }

    #[test]
    fn a_restart_resumes_in_a_file_that_was_gzipped_or_after_one_that_is_gone() {
        let (folder, mut log) = Accounting::with("20260101", "a\n");
        drain(&mut log);
        fs::remove_file(folder.path("20260101")).unwrap();
        folder.append("20260102", "c\n");
        assert_eq!(drain(&mut folder.log(log.position())), "c\n");

        let file = File::create(folder.path("20260101.gz")).unwrap();
        GzEncoder::new(file, Default::default())
            .write_all(b"a\nb\n")
            .unwrap();
        assert_eq!(drain(&mut folder.log(log.position())), "b\nc\n");
    }

    #[test]
    fn the_first_start_goes_back_a_month() {
        let (folder, mut log) = Accounting::with("20251231", "old\n");
        (1..=31).for_each(|day| folder.append(&format!("202601{day:02}"), "x\n"));
        assert_eq!(drain(&mut log), "x\n".repeat(31));
    }
}
