//! What an ordinary user, or another node, cannot do to a job's record.

use foretime_job::UnixTime;
use foretime_protocol::socket::DEFAULT_PATH;
use foretime_protocol::{Report, Reports, Verdict, Withheld};
use foretime_tests::Setup;

#[test]
fn a_copied_tag_gains_a_user_nothing() {
    Setup::default()
        .foretime_conf("estimates.tag_field = 'comment'")
        .run(|site| {
            site.teach();
            let original = site.submit("--hold");
            original.await_time_min(Some(1));
            let tag = original.field("Comment");
            let copy = site.sbatch(
                "u2",
                &format!("--hold --time=30 --time-min=1 --comment={tag} nap.sh"),
            );
            site.attempt_as("u2", &format!("scontrol update JobId={copy} Comment={tag}"))
                .unwrap();
            site.await_watcher();

            let estimate = copy.estimate().unwrap();
            assert_eq!(estimate.soft_limit_s, None);
            assert_ne!(estimate.withheld, None::<Withheld>);
            assert_eq!(
                original.estimate().unwrap().soft_limit_s.unwrap().minutes(),
                1
            );
        });
}

#[test]
fn a_tag_in_the_users_comment_does_not_make_their_time_min_ours() {
    Setup::default().run(|site| {
        site.teach();
        let job =
            site.submit("--hold --time-min=5 --comment=foretime:est=5m:class=idle:soft=5m:id=1");
        job.await_reason(Withheld::OwnMinimum);
        assert!(
            site.attempt_as(
                "u1",
                &format!("scontrol update JobId={job} AdminComment=foretime:soft=5m:id=1")
            )
            .is_err()
        );
        site.admin("foretime withdraw");
        assert_eq!(job.time_min(), Some(5));
        assert_eq!(job.estimate().unwrap().class, None);
    });
}

#[test]
fn a_report_counts_only_from_a_node_that_the_job_has() {
    Setup::default().run(|site| {
        let job = site.submit("--nodelist=n1");
        job.await_detail(|detail| detail.record.job.start.is_some());
        let verdict = |node: &str| {
            let report = Report {
                job: job.id.as_str().into(),
                first_seen: UnixTime::now(),
                sequence: 1,
                finished: false,
                profile: Default::default(),
                network: None,
            };
            let reports = Reports {
                node: node.into(),
                reports: vec![report],
                ..Reports::default()
            };
            site.client.call(&reports).unwrap().remove(0)
        };
        assert!(matches!(verdict("n2"), Verdict::Refused(_)));
        assert!(job.detail().unwrap().profile.is_none());
        assert_eq!(verdict("n1"), Verdict::Stored);
    });
}

#[test]
fn only_the_schedulers_user_reaches_the_submit_socket() {
    Setup::default().run(|site| {
        let ask = format!(
            r#"perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new("{DEFAULT_PATH}") or exit 1; print $s qq({{"version":1,"submit":{{}}}}\n); exit !<$s>'"#
        );
        assert!(site.attempt_as("slurm", &ask).is_ok());
        assert!(site.attempt_as("u1", &ask).is_err());
    });
}
