//! A real server's `/metrics`, and the alert rules, dashboard and manual that depend on it.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{self, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use assert_cmd::Command;
use foretime_client::Client;
use foretime_config::Server;
use foretime_protocol::Reports;
use foretime_testkit::{has_program, require};
use regex::Regex;
use serde_json::{Value, json};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging/monitoring");
const ALERTS: &str = include_str!("../../packaging/monitoring/alerts.yml");
const DASHBOARD: &str = include_str!("../../packaging/monitoring/dashboard.json");
const MANUAL: &str = include_str!("../../docs/monitoring.md");
const CONFIG: &str = "[server]\nlisten = '127.0.0.1:0'\nstate_dir = 'state'\nrun_dir = 'run'\n[slurm]\nwatch = false\n";

/// What a server says just after its start, when every series must be there already.
fn scrape() -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("foretime.toml"), CONFIG).unwrap();
    let mut server = process::Command::new(env!("CARGO_BIN_EXE_foretime"))
        .args(["serve", "--config", "foretime.toml"])
        .current_dir(&folder)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let client = Client::new(&Server {
        run_dir: folder.path().join("run"),
        ..Server::default()
    });
    let mut greeting = Reports::default();
    greeting.health.probe_cpu_s = Some(0.0);
    let get = || {
        // The probes' time is absent until a node has told of it twice.
        client
            .call(&greeting)
            .and_then(|_| client.call(&greeting))
            .ok()?;
        let (mut stream, mut reply) = (
            UnixStream::connect(folder.path().join("run/api.sock")).ok()?,
            String::new(),
        );
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").ok()?;
        stream.read_to_string(&mut reply).ok()?;
        Some(reply.split_once("\r\n\r\n")?.1.to_owned())
    };
    let start = Instant::now();
    let tries = std::iter::repeat_with(|| thread::sleep(Duration::from_millis(20)));
    let metrics = tries
        .take_while(|()| start.elapsed().as_secs() < 60)
        .find_map(|()| get());
    server.kill().unwrap();
    server.wait().unwrap();
    metrics.expect("the server did not answer")
}

fn promtool(line: &str) -> Command {
    let mut command = Command::new("promtool");
    command.args(line.split(' ')).current_dir(FOLDER);
    command
}

fn queries() -> Vec<String> {
    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter();
    let targets = panels.flat_map(|panel| panel["targets"].as_array().unwrap());
    targets
        .map(|target| target["expr"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn promtool_accepts_the_metrics() {
    require!(has_program("promtool"), "promtool");
    let metrics = scrape();
    assert!(
        metrics.contains("\nforetime_estimates_set_total 0\n"),
        "{metrics}"
    );
    promtool("check metrics")
        .write_stdin(metrics)
        .assert()
        .success();
}

#[test]
fn each_alert_fires_on_a_troubled_site_and_none_on_a_sound_one() {
    require!(has_program("promtool"), "promtool");
    promtool("check rules --lint-fatal alerts.yml")
        .assert()
        .success();
    promtool("test rules alerts.test.yml").assert().success();
}

#[test]
fn every_query_of_the_dashboard_is_valid() {
    require!(has_program("promtool"), "promtool");
    let rule = |(number, query): (usize, String)| json!({"record": format!("query{number}"), "expr": query.replace("$__rate_interval", "5m")});
    let rules: Vec<_> = queries().into_iter().enumerate().map(rule).collect();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    write!(
        file,
        "{}",
        json!({"groups": [{"name": "dashboard", "rules": rules}]})
    )
    .unwrap();
    promtool("check rules").arg(file.path()).assert().success();
}

#[test]
fn every_metric_and_label_that_is_named_exists() {
    let metrics = scrape();
    let selector = Regex::new(r"(foretime_\w+)(\{[^}]*\})?").unwrap();
    let matcher = Regex::new(r#"(\w+)=~?"([^"$]+)""#).unwrap();
    let named = format!("{ALERTS}\n{}", queries().join("\n"));
    assert!(selector.find_iter(&named).count() > 30);
    for found in selector.captures_iter(&named) {
        let is_named = |line: &&str| line.split(['{', ' ']).next() == Some(&found[1]);
        let series: String = metrics.lines().filter(is_named).collect();
        assert!(!series.is_empty(), "there is no {}", &found[1]);
        for label in matcher.captures_iter(&found[0]) {
            for value in label[2].split('|') {
                assert!(
                    series.contains(&format!("{}=\"{value}\"", &label[1])),
                    "{} lacks {value}",
                    &found[1]
                );
            }
        }
    }
}

#[test]
fn the_manual_lists_every_metric_and_alert() {
    let metrics = scrape();
    let names = Regex::new(r"(?:# TYPE foretime_|alert: )(\w+)").unwrap();
    for found in names.captures_iter(&format!("{metrics}{ALERTS}")) {
        assert!(
            MANUAL.contains(&format!("`{}`", &found[1])),
            "{} is not in the manual",
            &found[1]
        );
    }
}
