//! What users run.

// To load libgcc_s takes a twentieth of a step, so its unwinder is linked in.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    agentcomp::front()
}
