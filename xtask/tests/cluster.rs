//! `cargo xtask cluster`: what its command sees, and that nothing outlives it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use foretime_rig::shell::{Run, command, poll};
use foretime_testkit::require_root;

fn cluster(script: &str) -> Command {
    let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"));
    xtask.args(["cluster", "--bare", "--nodes=3", "--", "sh", "-ec", script]);
    xtask
}

fn processes_in(namespace: &str) -> usize {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let links = processes.filter_map(|process| fs::read_link(process.path().join("ns/net")).ok());
    links.filter(|link| link.as_os_str() == namespace).count()
}

#[test]
fn jobs_see_the_commands_folders_and_its_status_comes_back() {
    require_root!();
    let (working, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let script =
        r#"echo a >in; echo b >"$TMPDIR/in"; srun --nodes=3 cat in "$TMPDIR/in" >out; exit 7"#;
    let status = cluster(script)
        .current_dir(&working)
        .env("TMPDIR", temporary.path())
        .status();
    assert_eq!(status.unwrap().code(), Some(7));
    let out = fs::read_to_string(working.path().join("out")).unwrap();
    assert_eq!((out.matches('a').count(), out.matches('b').count()), (3, 3));
}

#[test]
fn nothing_is_left_after_ctrl_c_or_sigkill() {
    require_root!();
    // A terminal signals the whole process group; `kill` only the one process.
    for (signal, whom) in [("INT", "-"), ("KILL", "")] {
        let mut xtask = cluster("srun sh -c 'readlink /proc/self/ns/net; sleep 600'");
        let mut xtask = xtask
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        let namespace = BufReader::new(xtask.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        assert!(processes_in(&namespace) > 5);

        command("sh -c")
            .arg(format!("kill -{signal} {whom}{}", xtask.id()))
            .run()
            .unwrap();
        xtask.wait().unwrap();
        let is_empty = || (processes_in(&namespace) == 0).then_some(());
        assert!(
            poll(Duration::from_secs(60), is_empty).is_some(),
            "processes outlived SIG{signal}"
        );
        assert!(
            !fs::read_to_string("/proc/mounts")
                .unwrap()
                .contains(foretime_rig::HOME)
        );
    }
}
