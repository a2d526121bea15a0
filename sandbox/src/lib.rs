//! A policy, as data, becomes a running bubblewrap with a small init inside.
//! This crate knows nothing of Wayland.

mod channel;
pub mod home;
pub mod init;
mod lease;
mod plan;
mod policy;
mod seccomp;
mod start;

use std::{fmt::Display, io};

pub use channel::{Program, Report, Start};
pub use lease::Lease;
pub use policy::{HOME, Policy, RUNTIME, SYSTEM_PATH};
pub use start::{Sandbox, Setup};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "bubblewrap is not installed (no `bwrap` on PATH), so apps cannot be confined; install the \
         `bubblewrap` package, or pass --no-sandbox to run apps that you trust without it"
    )]
    Missing,
    #[error(
        "bubblewrap could not set up the sandbox: {0}\nIt needs unprivileged user namespaces, which \
         Docker's default profile and Ubuntu's AppArmor rules deny. Allow them, or pass --no-sandbox \
         to run apps that you trust unconfined"
    )]
    Refused(String),
    #[error("{0}")]
    Policy(String),
    #[error("cannot {0}: {1}")]
    Io(String, #[source] io::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

fn cannot<E: Into<io::Error>>(what: impl Display) -> impl FnOnce(E) -> Error {
    move |cause| Error::Io(what.to_string(), cause.into())
}

fn memfd(data: &[u8]) -> io::Result<std::fs::File> {
    use std::os::unix::fs::FileExt;
    let file = std::fs::File::from(rustix::fs::memfd_create(c"agentcomp", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all_at(data, 0)?;
    Ok(file)
}
