//! MariaDB and slurmdbd. The database is bookworm's whatever the Slurm, and so is its client
//! library: with the later releases' slurmdbd dies of error 5027.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::shell::{Run, command};
use crate::{HOME, Slurm, namespace};

const EMPTY_DATABASE: &str = "/opt/database";

/// Sizes for a database that lives in memory, beside a dozen others.
const SMALL: &str = "--innodb-log-file-size=8M --innodb-buffer-pool-size=32M --key-buffer-size=1M \
    --aria-pagecache-buffer-size=1M";

/// Makes the system tables once, at set-up, so that a cluster only has to copy them.
pub fn make_empty_database(root: &Path) -> Result<()> {
    let install = format!(
        "mariadb-install-db --no-defaults --force --skip-test-db --user=root \
         --auth-root-authentication-method=normal --datadir={EMPTY_DATABASE} {SMALL}"
    );
    let mut chroot = namespace::contained("--net");
    chroot.env_remove("TMPDIR").arg("chroot").arg(root);
    chroot.args(install.split_whitespace()).read().map(drop)
}

pub fn copy_empty_database() -> Result<()> {
    let root = Slurm::Bookworm.mounted();
    command(&format!("cp -r {root}{EMPTY_DATABASE} {HOME}/database")).run()
}

pub fn mariadbd() -> Command {
    let (programs, root) = (Slurm::Bookworm.programs(), Slurm::Bookworm.mounted());
    command(&format!(
        "{programs}/mariadbd --no-defaults --user=root --basedir={root}/usr \
         --datadir={HOME}/database --tmpdir={HOME}/database --socket={HOME}/database/socket \
         --bind-address=127.0.0.1 --innodb-use-native-aio=0 {SMALL}"
    ))
}

pub fn slurmdbd(slurm: Slurm) -> Command {
    let mut slurmdbd = command(&format!("{}/slurmdbd -D", slurm.programs()));
    let client = format!("{}/libmariadb.so.3", Slurm::Bookworm.libraries());
    slurmdbd.env("LD_PRELOAD", client);
    slurmdbd
}

pub fn slurmdbd_conf(slurm: Slurm) -> String {
    let plugins = slurm.plugins();
    format!(
        "DbdHost=ctl\nSlurmUser=slurm\nPluginDir={plugins}\nPidFile={HOME}/state/slurmdbd.pid\n\
         StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\nStorageUser=root\n"
    )
}
