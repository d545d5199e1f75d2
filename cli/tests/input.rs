//! The ways to name a history, which every command shares.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use serde_json::Value;

const HEADER: &str = "JobID|User|Submit|Start|End|Timelimit|State\n";

fn row(id: u32, end: &str, state: &str) -> String {
    format!("{id}|u1|2026-03-02T08:00:0{id}|2026-03-02T08:01:00|{end}|30|{state}\n")
}

fn done(id: u32) -> String {
    row(id, "2026-03-02T08:02:00", "COMPLETED")
}

fn jobs(folder: &Path, options: &str, stdin: &str) -> Assert {
    let mut command = Command::new(env!("CARGO_BIN_EXE_foretime"));
    command
        .args(["jobs", "--json"])
        .args(options.split(' '))
        .current_dir(folder);
    command.env("TZ", "UTC").write_stdin(stdin).assert()
}

fn column(outcome: &Assert, key: &str) -> Vec<Value> {
    let jobs: Vec<Value> = serde_json::from_slice(&outcome.get_output().stdout).unwrap();
    jobs.iter().map(|job| job[key].clone()).collect()
}

fn said(outcome: &Assert) -> String {
    String::from_utf8_lossy(&outcome.get_output().stderr).into_owned()
}

#[test]
fn overlapping_dumps_in_a_folder_give_each_run_once_as_it_ended() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join("later")).unwrap();
    write(
        "first",
        format!("{HEADER}{}{}", done(1), row(2, "Unknown", "RUNNING")),
    );
    write("later/second", format!("{HEADER}{}{}", done(2), done(1)));
    write("README", "Dumps of our accounting.\n".to_owned());
    write(".hidden", format!("{HEADER}{}", done(9)));

    let outcome = jobs(folder.path(), "--from . -", &format!("{HEADER}{}", done(3))).success();
    assert_eq!(column(&outcome, "job"), ["1", "2", "3"]);
    assert_eq!(column(&outcome, "state"), ["completed"; 3]);
    for line in [
        "Read 3 jobs",
        "Skipped 2 rows: the same run",
        "Skipped 1 file: not a history",
    ] {
        assert!(said(&outcome).contains(line), "{}", said(&outcome));
    }
}

#[test]
fn options_say_what_the_file_cannot() {
    let options = "--from - --columns JobID,Submit,Start,Elapsed --time-zone Etc/GMT-1 --date-order day-first";
    let outcome = jobs(
        Path::new("."),
        options,
        "1;2/3/2026 9:00;2/3/2026 9:00;0:01:00\n",
    )
    .success();
    assert_eq!(column(&outcome, "submit"), [1_772_438_400]);
}

#[test]
fn a_source_with_no_history_is_an_error_that_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |options| said(&jobs(folder.path(), options, "").failure().stdout(""));
    assert!(refusal("--from absent").contains("cannot read absent: No such file"));
    assert!(refusal("--from .").contains(". has no files in it"));
    fs::write(folder.path().join("notes"), "Nothing here.\n").unwrap();
    assert!(refusal("--from .").contains(".: not a history"));
    assert!(refusal("--from notes").contains("notes: not a history"));
    assert!(refusal("--sacct").contains("--since"));
}
