//! The `hectad` command.

fn main() -> std::process::ExitCode {
    hectad::cli::run(std::env::args_os()).into()
}
