//! The command line, one file a command.

pub fn main() -> std::process::ExitCode {
    eprintln!("dagscope has no commands yet");
    std::process::ExitCode::from(2)
}
