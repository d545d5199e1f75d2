//! Application A of Senger, Santana and Santana (2004): a master whose workers each receive data,
//! compute on it, write it to a file and send it back.
//!
//!     master_workers WORKERS RECEIVE_S,COMPUTE_S,WRITE_S,SEND_S [LAUNCHER...]
//!
//! The workers are started through the launcher, such as `foretime-agent run --`, so that they can
//! be measured without the master, as on the paper's separate machines. The master prints the
//! seconds that they spent in each phase by their own clocks.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{Read, Seek, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Context, Result, bail, ensure};

const BLOCK: usize = 256 << 10;
/// A worker's file is synced and written over after this many blocks, which bounds its size.
const BLOCKS_PER_SYNC: usize = 16;

/// Seconds of receiving, computing, writing and sending.
type Phases = [f64; 4];

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        ["--spawn", workers, address, plan] => spawn(workers.parse()?, address, plan),
        ["--work", address, plan] => work(address, phases(plan)?),
        [workers, plan, ref launcher @ ..] => master(workers, plan, launcher),
        _ => {
            bail!("usage: master_workers WORKERS RECEIVE_S,COMPUTE_S,WRITE_S,SEND_S [LAUNCHER...]")
        }
    }
}

fn phases(text: &str) -> Result<Phases> {
    let seconds: Result<Vec<f64>, _> = text.trim().split(',').map(str::parse).collect();
    let phases = seconds.ok().and_then(|seconds| seconds.try_into().ok());
    phases.with_context(|| format!("{text:?} is not four numbers of seconds"))
}

fn master(workers: &str, plan: &str, launcher: &[&str]) -> Result<()> {
    let (count, [receive_s, ..]) = (workers.parse::<usize>()?, phases(plan)?);
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?.to_string();
    thread::spawn(move || {
        for stream in listener.incoming().take(count).flatten() {
            thread::spawn(move || serve(stream, receive_s));
        }
    });

    // `env` runs what follows it, so it also stands for no launcher at all.
    let output = (Command::new("env").args(launcher).arg(env::current_exe()?))
        .args(["--spawn", workers, &address, plan])
        .stderr(process::Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "the workers failed");

    let output = String::from_utf8_lossy(&output.stdout);
    let clocks = output
        .lines()
        .filter_map(|line| line.strip_prefix("clock "));
    let mut sums = Phases::default();
    for clock in clocks {
        for (sum, seconds) in sums.iter_mut().zip(phases(clock)?) {
            *sum += seconds;
        }
    }
    println!("{sums:?}");
    Ok(())
}

/// Sends a worker its data, then takes its results.
fn serve(mut stream: TcpStream, receive_s: f64) -> io::Result<()> {
    let mut block = vec![7; BLOCK];
    repeat_for(receive_s, || stream.write_all(&block))?;
    stream.shutdown(Shutdown::Write)?;
    while stream.read(&mut block)? > 0 {}
    Ok(())
}

fn spawn(workers: usize, address: &str, plan: &str) -> Result<()> {
    let mut worker = Command::new(env::current_exe()?);
    worker.args(["--work", address, plan]);
    let children: io::Result<Vec<_>> = (0..workers).map(|_| worker.spawn()).collect();
    for mut child in children? {
        ensure!(child.wait()?.success(), "a worker failed");
    }
    Ok(())
}

fn work(address: &str, [_, compute_s, write_s, send_s]: Phases) -> Result<()> {
    let mut stream = TcpStream::connect(address)?;
    let mut block = vec![0; BLOCK];
    let mut last = Instant::now();
    let mut lap = || {
        std::mem::replace(&mut last, Instant::now())
            .elapsed()
            .as_secs_f64()
    };

    while stream.read(&mut block)? > 0 {}
    let received = lap();

    repeat_for(compute_s, || {
        scramble(black_box(&mut block));
        Ok(())
    })?;
    let computed = lap();

    let path = format!("worker-{}.dat", process::id());
    let mut file = File::create(&path)?;
    repeat_for(write_s, || {
        file.rewind()?;
        (0..BLOCKS_PER_SYNC).try_for_each(|_| file.write_all(&block))?;
        file.sync_data()
    })?;
    let written = lap();

    repeat_for(send_s, || stream.write_all(&block))?;
    let sent = lap();

    println!("clock {received},{computed},{written},{sent}");
    Ok(fs::remove_file(path)?)
}

/// Mixes each byte with those before it, by a linear congruential generator.
fn scramble(block: &mut [u8]) {
    let mut state = 1u32;
    for byte in block {
        state = (state.wrapping_mul(1_664_525)).wrapping_add(u32::from(*byte) | 1);
        *byte = (state >> 24) as u8;
    }
}

/// Phases last a set time rather than a set amount of work, so their proportions hold on any machine.
fn repeat_for(seconds: f64, mut step: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    let end = Instant::now() + Duration::from_secs_f64(seconds);
    while Instant::now() < end {
        step()?;
    }
    Ok(())
}
