//! The cluster's configuration files: a site that meets every condition for soft limits, and whose
//! scheduler and watcher act within seconds.

use anyhow::{Context, Result};
use toml::{Table, Value};

use crate::{HOME, Options, Part, Slurm};

pub fn slurm(options: &Options) -> String {
    let base = [daemons(options), scheduling(options)].concat();
    let mut lines: Vec<_> = base.lines().map(str::trim).collect();
    for extra in &options.slurm_conf {
        lines.retain(|line| !subject(line).eq_ignore_ascii_case(subject(extra)));
        if !extra.ends_with('=') {
            lines.push(extra);
        }
    }
    lines.join("\n") + "\n"
}

/// What a line sets: its key, with the name where a key may come many times.
fn subject(line: &str) -> &str {
    let first = line.split_whitespace().next().unwrap_or_default();
    match first.split_once('=') {
        Some(("PartitionName" | "NodeName", _)) | None => first,
        Some((key, _)) => key,
    }
}

fn daemons(options: &Options) -> String {
    let plugins = options.slurm.plugins();
    let tracker = if options.cgroups {
        "cgroup"
    } else {
        "linuxproc"
    };
    let mut conf = format!(
        "ClusterName=test
         SlurmctldHost=ctl(127.0.0.1)
         SlurmUser=slurm
         PluginDir={plugins}:{HOME}/plugins
         StateSaveLocation={HOME}/state
         SlurmctldPidFile=/run/slurmctld/pid
         SlurmdPidFile={HOME}/spool/%n.pid
         SlurmdSpoolDir={HOME}/spool/%n
         SlurmdParameters=config_overrides
         ProctrackType=proctrack/{tracker}
         PropagatePrioProcess=0
         PropagateResourceLimits=NONE
         MailProg=/bin/true
         MpiDefault=none
         MessageTimeout=30
         ReturnToService=2\n"
    );
    if options.backup {
        conf += "SlurmctldHost=backup(127.0.0.2)\nCommunicationParameters=NoCtldInAddrAny\n";
    }
    if options.accounting {
        conf += "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=ctl\n";
    }
    conf
}

fn scheduling(options: &Options) -> String {
    let Options { nodes, cpus, .. } = options;
    let last_port = 17000 + nodes;
    let soft = if options.slurm == Slurm::Bookworm {
        ""
    } else {
        ",time_min_as_soft_limit"
    };
    let mut conf = format!(
        "SelectType=select/cons_tres
         SelectTypeParameters=CR_CPU
         SchedulerParameters=bf_interval=2,batch_sched_delay=0{soft}
         EnforcePartLimits=ALL
         PrologSlurmctld=/bin/true
         MinJobAge=3600
         NodeName=n[1-{nodes}] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17001-{last_port}] CPUs={cpus} RealMemory=8192
         PartitionName=main Nodes=ALL Default=YES MaxTime=1-0 DefaultTime=1:00:00\n"
    );
    if options.has(Part::Plugin) {
        conf += "JobSubmitPlugins=foretime\n";
    }
    conf
}

pub fn cgroup(options: &Options) -> &'static str {
    // 22.05 has no `disabled`, but leaves cgroups alone unless a plugin asks for them.
    if options.cgroups || options.slurm == Slurm::Bookworm {
        "CgroupPlugin=cgroup/v1\n"
    } else {
        "CgroupPlugin=disabled\n"
    }
}

pub fn foretime(options: &Options) -> Result<String> {
    let mut conf: Table = include_str!("foretime.toml").parse()?;
    for extra in &options.foretime_conf {
        overlay(
            &mut conf,
            extra
                .parse()
                .with_context(|| format!("{extra:?} is not TOML"))?,
        );
    }
    Ok(conf.to_string())
}

fn overlay(base: &mut Table, extra: Table) {
    for (key, value) in extra {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(section)), Value::Table(extra)) => overlay(section, extra),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
