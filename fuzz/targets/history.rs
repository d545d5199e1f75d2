//! Any bytes as a history. Seed it with real ones.

#![no_main]

use std::ops::ControlFlow;

use foretime_history::{Options, pbs};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let names = "JobID,JobName,User,Submit,Start,End,State,ReqTRES,SubmitLine";
    let columns = bytes
        .len()
        .is_multiple_of(4)
        .then(|| names.split(',').map(String::from).collect());
    let options = Options {
        columns,
        ..Options::default()
    };
    let mut jobs = 0;
    let read = foretime_history::read(bytes, "fuzz", &options, |job| {
        jobs += 1;
        assert!(job.usage.cpu_s.is_none_or(f64::is_finite));
        ControlFlow::Continue(())
    });
    let said = match read {
        Ok(summary) => {
            assert_eq!(summary.jobs, jobs);
            summary.to_string()
        }
        Err(error) => error.to_string(),
    };
    assert!(!said.contains('\x1b'), "a message could drive the terminal");
    let _ = pbs::parse(&String::from_utf8_lossy(bytes));
});
