//! What users run.

fn main() -> std::process::ExitCode {
    agentcomp_front::main()
}
