//! The job_submit plugin for slurmctld.
