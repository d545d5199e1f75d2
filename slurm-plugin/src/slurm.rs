//! The C boundary: slurmctld's settings, log and strings, as safe Rust.
#![allow(unsafe_code)]

mod job;

use std::ffi::{CStr, CString, c_char};

use foretime_protocol::{SlurmSettings, SlurmVersion};

pub use job::Job;

#[allow(
    warnings,
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    unsafe_op_in_unsafe_fn
)]
pub mod sys {
    include!(concat!(env!("OUT_DIR"), "/slurm.rs"));
}

/// Read for each request, so that the server never judges by stale settings.
pub fn settings() -> SlurmSettings {
    let [_, major, minor, micro] = sys::SLURM_VERSION_NUMBER.to_be_bytes();
    let conf = conf();
    // SAFETY: the configuration's strings last as long as it does.
    let text = |field| String::from_utf8_lossy(unsafe { bytes(field) }).into_owned();
    SlurmSettings {
        version: SlurmVersion(major, minor, micro),
        cluster: text(conf.cluster_name).into(),
        scheduler_type: text(conf.schedtype),
        scheduler_parameters: text(conf.sched_params),
        job_submit_plugins: text(conf.job_submit_plugins),
        enforces_all_partition_limits: u32::from(conf.enforce_part_limits)
            == sys::PARTITION_ENFORCE_ALL,
        has_prolog_slurmctld: !conf.prolog_slurmctld.is_null(),
    }
}

fn conf() -> sys::slurm_conf_t {
    // SAFETY: we run only within slurmctld's calls, which hold the configuration's read lock.
    unsafe { sys::slurm_conf }
}

pub fn log(line: &str) {
    if let Ok(line) = CString::new(line) {
        // SAFETY: the format takes exactly one C string.
        unsafe { sys::slurm_info(c"job_submit/foretime: %s".as_ptr(), line.as_ptr()) }
    }
}

/// # Safety
/// `field` is null, or a string from Slurm's allocator.
pub unsafe fn append_line(field: &mut *mut c_char, line: &str) {
    // SAFETY: by this function's contract. The old text is copied before it is freed.
    unsafe {
        let lines = [bytes(*field), line.as_bytes()].join(&b'\n');
        replace(field, lines.trim_ascii_start());
    }
}

/// # Safety
/// `field` is null, or a string from Slurm's allocator.
unsafe fn replace(field: &mut *mut c_char, text: &[u8]) {
    if let Ok(text) = CString::new(text) {
        // SAFETY: by this function's contract; Slurm frees the copy with the rest of the job.
        unsafe {
            sys::slurm_xfree(std::ptr::from_mut(field).cast());
            *field = sys::slurm_xstrdup(text.as_ptr());
        }
    }
}

/// # Safety
/// `text` is null, which reads as empty, or a C string that lasts for `'a`.
unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return &[];
    }
    // SAFETY: by this function's contract.
    unsafe { CStr::from_ptr(text) }.to_bytes()
}
