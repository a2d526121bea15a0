//! What `agentcomp` hands over to.

fn main() -> std::process::ExitCode {
    agentcomp::main()
}
