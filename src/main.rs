use std::process::ExitCode;

use cargo_agent_tests::{cli, exec};

fn main() -> ExitCode {
    exec::wrapper_main().unwrap_or_else(cli::main)
}
