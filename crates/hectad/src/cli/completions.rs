//! `hectad completions`

use super::terminal;
use crate::Result;

/// Print the script that makes a shell complete hectad's commands and options
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hectad completions bash > ~/.local/share/bash-completion/completions/hectad
  hectad completions fish > ~/.config/fish/completions/hectad.fish")]
pub struct CompletionsArgs {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: CompletionsArgs, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "hectad", &mut script);
    terminal::print_output(String::from_utf8_lossy(&script))
}
