//! Writes the agent's log, and through aya-log that of its probes, to standard error.

use std::io::{self, Write};

use log::{Level, LevelFilter, Log, Metadata, Record};

struct Stderr;

pub fn start(is_verbose: bool) {
    if log::set_logger(&Stderr).is_ok() {
        log::set_max_level(match is_verbose {
            true => LevelFilter::Debug,
            false => LevelFilter::Info,
        });
    }
}

impl Log for Stderr {
    fn enabled(&self, metadata: &Metadata) -> bool {
        // Libraries warn of things that the agent goes on to handle, such as a map of unknown type.
        let is_library = metadata.target().starts_with("aya");
        metadata.level() <= log::max_level() && (!is_library || log::max_level() == Level::Debug)
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let level = match record.level() {
                Level::Warn => "warning: ",
                _ => "",
            };
            let line = format!("foretime-agent: {level}{}\n", record.args());
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }

    fn flush(&self) {}
}
