use std::process::ExitCode;

fn main() -> ExitCode {
    swapcheck::run(std::env::args_os().skip(1)).into()
}
