//! `foretime import`, from files to the store.

use std::{fs, io};

use crate::harness::Server;

#[test]
fn overlapping_dumps_are_stored_whole_though_nobody_reads_the_summary() {
    let server = Server::started("");
    let mut import = server.command(env!("CARGO_BIN_EXE_foretime"));
    import.arg("import");
    for (column, value) in [("NCPUS", "4"), ("TotalCPU", "00:02:00")] {
        let dump = format!(
            "JobID|Submit|Start|End|{column}\n1|1772438400|1772438400|1772438460|{value}\n"
        );
        fs::write(server.path(column), dump).unwrap();
        import.arg(server.path(column));
    }
    let (_, closed) = io::pipe().unwrap();
    assert!(import.stderr(closed).output().unwrap().status.success());
    let records = server.records();
    let job = &records[0].job;
    assert_eq!(
        (
            records.len(),
            job.cpus().map(|cpus| cpus.0),
            job.usage.cpu_s
        ),
        (1, Some(4), Some(120.0))
    );
}
