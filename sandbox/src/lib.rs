//! A policy, as data, becomes a running bubblewrap with a small init inside.
//! This crate knows nothing of Wayland.

pub mod autorun;
mod binary;
pub mod cgroup;
mod channel;
mod diagnosis;
mod folders;
mod gate;
mod guard;
pub mod home;
pub mod init;
mod lease;
pub mod lent;
mod outside;
mod plan;
mod policy;
mod seccomp;
pub mod shares;
mod start;

use std::{fmt::Display, io};

use agentcomp_protocol::ErrorKind;
pub use binary::{Binary, OWN_FOLDER};
pub use channel::{Program, Report, Start};
pub use gate::{HostRule, Notify};
pub use lease::Lease;
pub use policy::{HOME, Limits, Network, Policy, RUNTIME, SYSTEM_PATH, TEMPORARY};
pub use start::{Sandbox, Setup};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "bubblewrap is not installed (no `bwrap` on PATH), so apps cannot be confined; install the \
         `bubblewrap` package, or pass --no-sandbox to run apps that you trust without it"
    )]
    Missing,
    #[error(
        "bubblewrap could not set up the sandbox: {0}\n{advice}. Or pass --no-sandbox to run apps that you trust unconfined",
        advice = diagnosis::Facts::gather().advice()
    )]
    Refused(String),
    #[error("{0}")]
    Policy(String),
    #[error("{0}")]
    Limits(String),
    #[error("{0}")]
    Busy(String),
    #[error("cannot {0}: {1}")]
    Io(String, #[source] io::Error),
}

impl From<Error> for agentcomp_protocol::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Policy(_) => ErrorKind::Usage,
            Error::Missing | Error::Refused(_) | Error::Limits(_) => ErrorKind::Sandbox,
            Error::Io(..) | Error::Busy(_) => ErrorKind::Failed,
        }
        .error(error.to_string())
    }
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
