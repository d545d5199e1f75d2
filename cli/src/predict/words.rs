//! Lets foretime's own options stand anywhere among sbatch's.

use std::env;
use std::ffi::OsString;

use clap::{Args as _, Command, FromArgMatches};

use super::Args;

/// Parses the command line again with foretime's options first, since clap hands every word after
/// the script to the script. Words after `--` are never foretime's.
pub fn parse_again() -> Args {
    let mut command = Args::augment_args(Command::new("foretime predict")).about(None);
    command.build();
    let (mut own, mut others) = (
        vec![OsString::from("foretime predict")],
        vec![OsString::from("--")],
    );
    let mut words = env::args_os().skip_while(|word| word != "predict").skip(1);
    while let Some(word) = words.next().filter(|word| word != "--") {
        let text = word.to_string_lossy().into_owned();
        let long = text
            .strip_prefix("--")
            .and_then(|option| option.split('=').next());
        match command
            .get_arguments()
            .find(|option| long.is_some() && option.get_long() == long)
        {
            Some(option) => {
                let value_follows = option.get_action().takes_values() && !text.contains('=');
                own.push(word);
                own.extend(words.by_ref().take(value_follows.into()));
            }
            None => others.push(word),
        }
    }
    let matches = command.get_matches_from(own.into_iter().chain(others).chain(words));
    Args::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}
