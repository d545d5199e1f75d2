//! `foretime study run --on slurm`: real jobs, in the policy's order, with nothing left behind.

use foretime_rig::Part;
use foretime_tests::{Setup, Site, eventually};

const RUN: &str = "foretime study run design.csv --out runs.csv --on slurm --poll 0.2";

/// Notes each change in the processors held. It waits while there is a file `gate`.
const WITNESS: &str = "#!/bin/sh
echo $SLURM_NTASKS >>held
sleep 1
while [ -e gate ]; do sleep 0.2; done
echo -$SLURM_NTASKS >>held
";

fn setup() -> Setup {
    Setup::default().without(Part::Server).without(Part::Plugin)
}

fn prepare(site: &Site, rows: &str) {
    site.write(
        "design.csv",
        &format!("sched_size,cluster_size,policy\n{rows}"),
    );
    site.write("witness.sh", WITNESS);
    site.user("mkdir -p jobs && cp witness.sh jobs");
}

fn numbers(text: &str) -> Vec<i64> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn the_five_example_jobs_compute_their_answers() {
    setup().run(|site| {
        prepare(site, "21,8,fpfs\n");
        site.user(&format!("{RUN} --scale 0.01 -- --output=%j.log"));
        let printed = site.user("cat *.log");
        for answer in [
            "pixels need",
            "product of order",
            "has length",
            "pi 3.14159265",
            "primes below",
        ] {
            assert!(printed.contains(answer), "{printed}");
        }
        let makespan = numbers(&site.user("tail -n +2 runs.csv | cut -d, -f5"));
        let times =
            site.admin("SLURM_TIME_FORMAT=%s squeue -h -t all -o '%S %e' | tr ' ' '\\n' | sort -n");
        let times = numbers(&times);
        assert_eq!(makespan, [times[times.len() - 1] - times[0]]);
    });
}

#[test]
fn jobs_start_widest_first_and_within_the_runs_cluster() {
    setup().run(|site| {
        prepare(site, "14,4,ljf\n");
        site.user(&format!("{RUN} --workload jobs --seed 3"));
        let submitted = numbers(&site.admin("squeue -h -t all --sort=i -o %C"));
        assert!(
            !submitted.is_sorted_by(|a, b| a >= b),
            "{submitted:?} needs no sorting"
        );
        let changes = numbers(&site.user("cat held"));
        let started: Vec<_> = changes.iter().filter(|&&cpus| cpus > 0).collect();
        assert!(started.is_sorted_by(|a, b| a >= b), "{changes:?}");
        assert_eq!(started.into_iter().sum::<i64>(), 14);
        assert!(
            (1..changes.len()).all(|end| changes[..end].iter().sum::<i64>() <= 4),
            "{changes:?}"
        );
    });
}

#[test]
fn an_interrupted_study_cancels_only_its_jobs_and_goes_on() {
    setup().run(|site| {
        prepare(site, "1,4,fcfs\n");
        let run = format!("{RUN} --workload jobs");
        site.user(&run);
        let first = site.user("cat runs.csv");
        prepare(site, "1,4,fcfs\n8,4,fcfs\n");
        let bystander = site.submit("");
        let interrupt = |signal: &str| {
            let started = "until [ -s held ] || ! kill -0 $!; do sleep 0.1; done";
            let line =
                format!("rm held; touch gate; {run} & {started}; kill -{signal} $!; wait $!");
            site.attempt_as("u1", &line).unwrap_err()
        };
        let ours = || {
            site.admin("squeue -h -o %j")
                .matches("foretime-study")
                .count()
        };

        assert!(interrupt("TERM").contains("run 2 is not done"));
        eventually(ours, |&count| count == 0);
        interrupt("KILL");
        assert!(ours() > 0);
        assert_eq!(site.user("cat runs.csv"), first);

        let resumed = site.user(&format!("rm gate; {run}"));
        assert!(
            resumed.contains("2 runs are in runs.csv, 1 of them from before"),
            "{resumed}"
        );
        assert!(site.user("cat runs.csv").starts_with(&first));
        assert_eq!((ours(), bystander.state()), (0, "RUNNING".into()));
    });
}

#[test]
fn a_run_that_cannot_be_true_is_never_recorded() {
    setup().run(|site| {
        let refusal = |site: &Site| {
            site.attempt_as("u1", &format!("{RUN} --workload jobs"))
                .unwrap_err()
        };
        prepare(site, "8,400,fcfs\n");
        assert!(refusal(site).contains("cannot have the 400 processors"));
        prepare(site, "8,4,fcfs\n");
        site.user("echo exit 1 >>jobs/witness.sh");
        assert!(refusal(site).contains("ended as FAILED"));
        assert_eq!(site.user("wc -l <runs.csv"), "1");
        eventually(|| site.admin("squeue --noheader"), String::is_empty);
    });
}
