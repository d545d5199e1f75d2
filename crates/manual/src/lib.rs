//! The hidden `manual` subcommand, by which packages get their man pages and completions from the
//! same definitions as `--help`.

use std::path::PathBuf;
use std::{fs, io};

use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// Gets `man1/`, and a completion file for each of bash, zsh and fish
    folder: PathBuf,
}

impl Args {
    pub fn write<Cli: CommandFactory>(&self) -> io::Result<()> {
        let pages = self.folder.join("man1");
        fs::create_dir_all(&pages)?;
        clap_mangen::generate_to(Cli::command(), pages)?;
        let name = Cli::command().get_name().to_owned();
        for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
            clap_complete::generate_to(shell, &mut Cli::command(), &name, &self.folder)?;
        }
        Ok(())
    }
}
