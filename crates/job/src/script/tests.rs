use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Bytes, Cpus, Limit, Seconds, Submission};

fn try_describe(script: &str, options: &str) -> Result<Described, ScriptError> {
    let options: Vec<_> = options.split_whitespace().map(str::to_owned).collect();
    let environment = |name: &str| (name == "SBATCH_QOS").then(|| "from-env".to_owned());
    let batch = Batch {
        path: "jobs/run.sh",
        script: script.as_bytes(),
        options: &options,
        folder: Path::new("/home/u1"),
        environment: &environment,
    };
    batch.describe()
}

fn describe(script: &str, options: &str) -> Submission {
    try_describe(script, options).unwrap().submission
}

fn from_line(line: &str) -> Submission {
    let mut submission = Submission::default();
    fingerprint_submit_line(line, &mut submission);
    submission
}

fn minutes(count: u32) -> Limit {
    Limit::Of(Seconds::from_minutes(count))
}

#[test]
fn directives_describe_the_job() {
    let job = describe(
        "#!/bin/sh\n#SBATCH -J 'md run' --part=gpu # why\n\n#SBATCH -t2-12 -N 2-4 -A bio\n\
         #SBATCH --ntasks-per-node 4 -c2 --mem=1G --gres=gpu:a100:2 -C \"a|b\"\nsolve\n",
        "",
    );
    assert_eq!(job.name.unwrap(), "md run");
    assert_eq!(job.partition.unwrap(), "gpu");
    assert_eq!(job.account.unwrap(), "bio");
    assert_eq!(job.constraints.unwrap(), "a|b");
    assert_eq!(job.limit, minutes(3600));
    assert_eq!(
        (job.nodes, job.cpus, job.gpus),
        (Some(2), Some(Cpus(16)), Some(4))
    );
    assert_eq!(job.memory, Some(Bytes(2 << 30)));
}

#[test]
fn options_outrank_the_environment_and_that_the_script() {
    let script = "#SBATCH -t 10 -q script --mem=1G\n";
    assert_eq!(describe(script, "").qos.unwrap(), "from-env");
    let job = describe(script, "-Hq typed --time=20 -n3 --mem-per-cpu 100");
    assert_eq!(
        (job.qos.unwrap().as_str(), job.limit),
        ("typed", minutes(20))
    );
    assert_eq!(job.memory, Some(Bytes(300 << 20)));
}

#[test]
fn a_bare_script_is_one_processor_named_after_its_file() {
    let job = describe("true\n", "");
    assert_eq!(job.name.unwrap(), "run.sh");
    assert_eq!((job.cpus, job.limit), (Some(Cpus(1)), Limit::Unset));
}

#[test]
fn what_sbatch_would_not_read_is_left_out_with_a_warning() {
    let described = try_describe("#SBATCH --tmie=5\necho\n#SBATCH -t 5\n", "").unwrap();
    assert_eq!(described.submission.limit, Limit::Unset);
    assert!(described.warnings[0].contains("--tmie"));
    assert!(described.warnings[1].starts_with("line 3 "));
}

#[test]
fn only_the_first_component_of_a_heterogeneous_job_counts() {
    assert_eq!(
        describe("#SBATCH -n2\n#SBATCH hetjob\n#SBATCH -n8\n", "").cpus,
        Some(Cpus(2))
    );
    assert_eq!(describe("", "-n2 : -n8").cpus, Some(Cpus(2)));
}

#[test]
fn a_bad_value_is_named_with_its_line() {
    let error = try_describe("#!/bin/sh\n#SBATCH --time=1h\n", "").unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("line 2: --time \"1h\" is not"),
        "{error}"
    );
    assert!(try_describe("", "--time").is_err());
    assert!(try_describe("#SBATCH -J 'open\n", "").is_err());
}

#[test]
fn pbs_and_torque_directives_describe_the_job() {
    let script = "#PBS -N sim -V\n#PBS -q long@server\n#PBS -l select=2:ncpus=4:mem=2gb:ngpus=1:arch=zen+ncpus=1\n#PBS -lwalltime=90\n";
    let job = describe(script, "");
    assert_eq!(
        (job.name.unwrap(), job.partition.unwrap()),
        ("sim".into(), "long".into())
    );
    assert_eq!(
        (job.nodes, job.cpus, job.gpus),
        (Some(3), Some(Cpus(9)), Some(2))
    );
    assert_eq!(
        (job.memory, job.limit),
        (Some(Bytes(4 << 30)), Limit::Of(Seconds(90)))
    );
    assert_eq!(job.constraints.unwrap(), "arch=zen");
    assert_eq!(describe(script, "-l walltime=1:00:00").limit, minutes(60));
    assert_eq!(describe(script, "--time=5").limit, minutes(5));

    let torque = describe("#PBS -l nodes=2:ppn=8:fast,pmem=1gb\n", "");
    assert_eq!(
        (torque.cpus, torque.memory),
        (Some(Cpus(16)), Some(Bytes(16 << 30)))
    );
}

#[test]
fn a_rerun_with_other_directives_comments_or_line_ends_is_the_same_script() {
    let first = script_fingerprint("#!/bin/sh\n#SBATCH -t 5\nsolve  a.in\n");
    assert_eq!(
        first,
        script_fingerprint("#!/bin/bash\r\n#SBATCH -t 9\r\n\r\n  solve a.in # again\r\n")
    );
    assert_ne!(first, script_fingerprint("solve b.in\n"));
    assert_ne!(script_fingerprint("echo $#"), script_fingerprint("echo $"));
    assert_eq!(script_fingerprint("#!/bin/sh\n"), None);
}

#[test]
fn plugin_accounting_and_predict_agree_on_fingerprints() {
    let typed = describe("solve\n", "-t 5 -D runs/ a.in 7");
    let plugin = arguments_fingerprint(&["/home/u1/jobs/run.sh", "a.in", "7"]);
    assert_eq!(typed.arguments, plugin);
    assert_eq!(
        from_line("/usr/bin/sbatch -t 5 --exclusive --mem 1G ./run.sh a.in 7").arguments,
        plugin
    );
    assert_ne!(from_line("sbatch run.sh a.in 8").arguments, plugin);
    assert_eq!(typed.folder, folder_fingerprint("/home/u1/runs"));

    let wrapped =
        script_fingerprint("#!/bin/sh\n# This script was created by sbatch --wrap.\n\nsleep 3\n");
    assert_eq!(from_line("sbatch -J x --wrap sleep 3").script, wrapped);
    assert_eq!(from_line("sbatch --wrap=sleep 3").script, wrapped);
}

#[test]
fn stored_fingerprints_do_not_change() {
    assert_eq!(
        script_fingerprint("a\n b\n"),
        Some(crate::Fingerprint::of("a b "))
    );
    assert_eq!(
        arguments_fingerprint(&["/x/a", "b"]),
        Some(crate::Fingerprint::of("a b "))
    );
    assert_eq!(
        folder_fingerprint("/x//"),
        Some(crate::Fingerprint::of("/x"))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn an_option_means_the_same_in_the_script_and_on_the_command_line(
        options in "(-[nNc] ?[1-9][0-9]{0,8} |--(time|mem|gpus|mem-per-cpu)[= ][1-9][0-9]{0,6} |-J [a-z]{1,5} ){0,6}",
    ) {
        prop_assert_eq!(describe(&format!("#SBATCH {options}\nrun\n"), ""), describe("run\n", &options));
    }
}
