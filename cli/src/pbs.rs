//! `foretime pbs`: the hook, and the qmgr commands that install and remove it.

use std::path::Path;

use anyhow::Context;
use foretime_config::Config;

use crate::output;
use crate::site::Site;

const HOOK: &str = include_str!("../../pbs-hook/foretime_hook.py");

/// Each hook is the same file. It is made disabled, so that PBS never runs it without its code.
struct Hook {
    name: &'static str,
    events: &'static str,
    about: &'static str,
}

const SUBMIT: Hook = Hook {
    name: "foretime_submit",
    events: "queuejob,modifyjob",
    about: "# Estimates and tags. It runs last, to see what other hooks have made of the job.",
};

const EXECUTE: Hook = Hook {
    name: "foretime_execute",
    events: "execjob_launch,execjob_attach,execjob_end",
    about: "\
# Tells each node's agent which processes are a job's.
# With any execjob_launch hook, OpenPBS 23.06 cuts a program's arguments at a line break in them.
# To leave this hook out, use `foretime pbs install --without-agent`.",
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the qmgr commands that install or upgrade the hooks; pipe them to sh as root
    Install {
        /// Leave out the execution hook: jobs get estimates, but are not measured
        #[arg(long)]
        without_agent: bool,
    },
    /// Print the qmgr commands that remove the hooks and the estimates of waiting jobs
    Remove,
    /// Print the hook's code, with the socket paths of this site's configuration
    Hook(Site),
}

pub fn run(command: Command) -> anyhow::Result<()> {
    let text = match command {
        Command::Install { without_agent } => install(without_agent),
        Command::Remove => remove(),
        Command::Hook(site) => hook(&site.config()?)?,
    };
    Ok(output::print(text.trim_end())?)
}

fn install(without_agent: bool) -> String {
    let mut lines = String::from(
        "\
# Run as root on the PBS server. On an upgrade, `create` says that its object exists: that is fine.
qmgr -c 'create resource foretime type=string'
",
    );
    let hooks = [Some(SUBMIT), (!without_agent).then_some(EXECUTE)];
    for Hook {
        name,
        events,
        about,
    } in hooks.into_iter().flatten()
    {
        lines += &format!(
            r#"
{about}
qmgr -c 'create hook {name} enabled=false'
code=$(foretime pbs hook) &&
  printf '%s\n' "$code" | qmgr -c 'import hook {name} application/x-python default -' &&
  qmgr -c 'set hook {name} event="{events}", order=1000, alarm=120, enabled=true'
"#
        );
    }
    lines
}

fn remove() -> String {
    let (submit, execute) = (SUBMIT.name, EXECUTE.name);
    format!(
        r#"# Run as root on the PBS server.
qmgr -c 'delete hook {execute}'
# Opting a waiting job out clears its soft_walltime, if that is foretime's.
qmgr -c 'set hook {submit} event=modifyjob'
for job in $(qselect -s QHW); do qalter -l foretime=off "$job"; done
qmgr -c 'delete hook {submit}'
# PBS refuses this while any job, finished ones in its history too, has a tag. It can wait.
qmgr -c 'delete resource foretime'
"#
    )
}

fn hook(config: &Config) -> anyhow::Result<String> {
    let sockets = |config: &Config| [config.server.submit_socket(), config.agent.socket.clone()];
    let mut code = HOOK.to_owned();
    for (default, ours) in sockets(&Config::default()).iter().zip(sockets(config)) {
        code = code.replacen(&python_string(default)?, &python_string(&ours)?, 1);
    }
    Ok(code)
}

/// JSON's strings are also Python's.
fn python_string(path: &Path) -> anyhow::Result<String> {
    serde_json::to_string(path).with_context(|| format!("{} is not UTF-8", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hook_gets_the_configured_sockets() {
        let mut config = Config::default();
        config.server.run_dir = "/srv/\"x\"".into();
        config.agent.socket = "/srv/agent".into();
        let code = hook(&config).unwrap();
        assert!(code.contains(r#"SUBMIT_SOCKET = "/srv/\"x\"/submit.sock""#));
        assert!(code.contains(r#"AGENT_SOCKET = "/srv/agent""#));
    }

    #[test]
    fn the_execution_hook_can_be_left_out() {
        assert!(install(false).contains("execjob_launch"));
        assert!(!install(true).contains("execjob_launch"));
    }
}
