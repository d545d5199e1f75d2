//! Generates bindings from the headers of the Slurm that will load the plugin.

use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const HEADER: &str = "include/slurm/slurm.h";

fn main() -> ExitCode {
    if let Err(error) = generate() {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    // Rust's runtime is not written to be unloaded, as a reconfiguration of older Slurms would do.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    ExitCode::SUCCESS
}

fn generate() -> Result<(), Box<dyn Error>> {
    let bindings = bindgen::builder()
        .header("../include/slurmctld.h")
        .clang_arg(format!("-I{}", prefix()?.join("include").display()))
        .allowlist_type("job_desc_msg_t")
        .allowlist_function("slurm_(xstrdup|xfree|info)")
        .allowlist_var("slurm_conf|SLURM_VERSION_NUMBER|PARTITION_ENFORCE_ALL")
        .allowlist_var("NO_VAL(16|64)?|INFINITE|MEM_PER_CPU")
        .derive_default(true)
        .formatter(bindgen::Formatter::None)
        .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
        .generate()?;
    // From 25.11 a description names its job inside `step_id`.
    println!("cargo::rustc-check-cfg=cfg(slurm_step_id)");
    if bindings.to_string().contains("pub step_id :") {
        println!("cargo::rustc-cfg=slurm_step_id");
    }
    Ok(bindings.write_to_file(Path::new(&env::var("OUT_DIR")?).join("slurm.rs"))?)
}

/// `SLURM_PREFIX`, else an installed Slurm, else the one that `cargo xtask setup` fetched.
fn prefix() -> Result<PathBuf, String> {
    let has_header = |prefix: &PathBuf| prefix.join(HEADER).exists();
    if let Some(named) = variable("SLURM_PREFIX") {
        let missing = format!(
            "SLURM_PREFIX is set, but {} has no {HEADER}",
            named.display()
        );
        return Some(named).filter(has_header).ok_or(missing);
    }
    if let Some(installed) = ["/usr/local", "/usr"]
        .map(PathBuf::from)
        .into_iter()
        .find(has_header)
    {
        return Ok(installed);
    }
    let cache = variable("FORETIME_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("foretime")))
        .or_else(|| Some(env::home_dir()?.join(".cache/foretime")));
    let fetched = cache
        .map(|cache| cache.join("roots/trixie/usr"))
        .filter(has_header);
    let fetched = fetched.ok_or(
        "Slurm's headers are missing. Install them (libslurm-dev or slurm-devel), or set \
         SLURM_PREFIX to the folder that holds include/slurm.",
    )?;
    println!("cargo::warning=no Slurm is installed, so this plugin fits only the test cluster");
    Ok(fetched)
}

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
