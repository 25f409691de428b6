use std::process::ExitCode;

fn main() -> ExitCode {
    if let Some(code) = cargo_agent_tests::exec::wrapper_main() {
        return code;
    }
    ExitCode::SUCCESS
}
