//! `foretime report --html` on a million jobs, as a user runs it: on sacct's text, and on a server
//! that has imported them.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const JOBS: u64 = 1_000_000;
const CONFIG: &str = "[server]\nlisten = '127.0.0.1:0'\nstate_dir = 'state'\nrun_dir = 'run'\n[slurm]\nwatch = false\n";

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    write_history(&folder.join("jobs.txt"))?;
    fs::write(folder.join("foretime.toml"), CONFIG)?;

    println!("foretime report on {JOBS} made-up jobs of 2000 users (target: 10 s, 5 MB)");
    time(
        folder,
        "baseline, only reading",
        "jobs --from jobs.txt -u nobody",
        None,
    )?;
    time(
        folder,
        "from the file",
        "report --html page.html --from jobs.txt",
        None,
    )?;
    println!(
        "  the page takes {:.2} MB",
        fs::metadata(folder.join("page.html"))?.len() as f64 / 1e6
    );
    let mut server = foretime(folder, "serve").spawn()?;
    let outcome = from_server(folder, server.id());
    server.kill()?;
    server.wait()?;
    outcome
}

fn from_server(folder: &Path, server: u32) -> Result<()> {
    let start = Instant::now();
    while run(folder, "jobs").is_err() {
        ensure!(start.elapsed().as_secs() < 30, "the server did not start");
        thread::sleep(Duration::from_millis(100));
    }
    run(folder, "import jobs.txt")?;
    time(
        folder,
        "from the server",
        "report --html page.html",
        Some(server),
    )
}

/// The CPU time includes the server's.
fn time(folder: &Path, label: &str, line: &str, server: Option<u32>) -> Result<()> {
    let used = || anyhow::Ok(cpu_seconds(process::id())? + server.map_or(Ok(0.0), cpu_seconds)?);
    let (start, before) = (Instant::now(), used()?);
    run(folder, line)?;
    let (wall, cpu) = (start.elapsed().as_secs_f64(), used()? - before);
    println!("  {label:22}  {cpu:5.1} s of CPU  {wall:5.1} s elapsed");
    Ok(())
}

/// Of a process and the children that it has waited for: fields 14 to 17 in proc_pid_stat(5).
fn cpu_seconds(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let ticks = stat.split(' ').skip(13).take(4).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / 100.0)
}

fn foretime(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_foretime"));
    command
        .args(line.split(' '))
        .current_dir(folder)
        .env("FORETIME_CONFIG", "foretime.toml");
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn run(folder: &Path, line: &str) -> Result<()> {
    ensure!(
        foretime(folder, line).status()?.success(),
        "`foretime {line}` failed"
    );
    Ok(())
}

/// A year of jobs, with 50 applications for each user.
fn write_history(path: &Path) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    writeln!(
        out,
        "JobID|User|Account|Partition|JobName|Submit|Start|End|ElapsedRaw|Timelimit|AllocCPUS|TotalCPU|State"
    )?;
    for job in 1..=JOBS {
        let draw = job.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
        let (user, application) = (draw % 2000, "x".repeat((draw / 2000 % 50) as usize / 2));
        let (submit, run, cpus) = (1_740_000_000 + 31 * job, draw % 7919, 1 << (draw % 7));
        let (account, partition, start, end) =
            (user % 150, draw % 6, submit + 60, submit + 60 + run);
        let kind = ["run", "job"][(draw / 2000 % 2) as usize];
        writeln!(
            out,
            "{job}|u{user}|a{account}|p{partition}|{kind}{application}-{job}|{submit}|{start}|{end}|{run}|04:00:00|{cpus}|00:40:00|COMPLETED"
        )?;
    }
    Ok(out.flush()?)
}
