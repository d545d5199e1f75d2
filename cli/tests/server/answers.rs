//! What submissions are told, and what agents' reports come to.

use foretime_classify::Profile;
use foretime_job::{Class, Job};
use foretime_protocol::{Report, Reports, Tag, Verdict};

use crate::harness::{Server, TEN_MINUTES, eventually, jobs};

/// One node's report of a job that computed all the time.
pub fn report(job: &Job, node: &str, sequence: u32) -> Reports {
    let profile = serde_json::json!({
        "class": "cpu-bound",
        "phases": [{ "label": "cpu_user", "share": 1.0, "class": "cpu-bound" }],
        "totals": { "cpu_user_s": 500 + sequence },
        "start": job.start,
        "observed_s": 570,
    });
    let report = Report {
        job: job.raw_id.clone(),
        first_seen: job.start.unwrap(),
        sequence,
        finished: true,
        profile: serde_json::from_value::<Profile>(profile).unwrap(),
        network: None,
    };
    Reports {
        node: node.into(),
        reports: vec![report],
        ..Reports::default()
    }
}

#[test]
fn with_no_history_a_job_gets_only_a_token() {
    let answer = Server::started("").ask("u1");
    let tag = Tag::find(&answer.tag.unwrap()).unwrap();
    assert_eq!(
        (answer.soft_limit_s, tag.estimate, tag.class),
        (None, None, None)
    );
}

#[test]
fn an_import_is_learned_by_the_time_it_returns_and_after_a_restart() {
    let mut server = Server::started("");
    server.import(jobs("u1", 0..5));
    assert_eq!(server.ask("u1").soft_limit_s, TEN_MINUTES);
    assert_eq!(server.ask("u2").soft_limit_s, None);
    server.kill();
    server.start();
    eventually(|| server.ask("u1").soft_limit_s == TEN_MINUTES);
}

#[test]
fn a_pause_holds_at_once_and_over_a_restart() {
    let mut server = Server::started("");
    server.import(jobs("u1", 0..5));
    assert!(server.run(&["pause"]).status.success());
    assert_eq!(server.ask("u1").soft_limit_s, None);
    server.kill();
    server.start();
    assert!(
        server
            .get("/metrics")
            .contains("foretime_stopped{cause=\"paused\"} 1")
    );
    assert!(server.run(&["resume"]).status.success());
    eventually(|| server.ask("u1").soft_limit_s == TEN_MINUTES);
}

#[test]
fn measured_jobs_give_the_next_one_its_class() {
    let (server, jobs) = (Server::started(""), jobs("u1", 0..5));
    server.import(jobs.clone());
    for job in &jobs {
        assert_eq!(
            server.client().call(&report(job, "n1", 1)).unwrap(),
            [Verdict::Stored]
        );
    }
    eventually(|| server.ask("u1").class == Some(Class::CpuBound));
}

#[test]
fn only_the_latest_report_of_a_node_of_the_job_counts() {
    let (server, jobs) = (Server::started(""), jobs("u1", 0..2));
    server.import(jobs[..1].to_vec());
    let send = |job, node, sequence| {
        server
            .client()
            .call(&report(job, node, sequence))
            .unwrap()
            .remove(0)
    };
    assert_eq!(send(&jobs[1], "n1", 1), Verdict::Later);
    assert_eq!(
        send(&jobs[0], "n2", 9),
        Verdict::Refused("job 0 never had node n2".into())
    );
    for sequence in [2, 2, 1] {
        assert_eq!(send(&jobs[0], "n1", sequence), Verdict::Stored);
    }
    eventually(|| server.records()[0].measured.is_some());
    assert_eq!(
        server.records()[0].measured.unwrap().totals.cpu_user_s,
        Some(502.0)
    );
}
