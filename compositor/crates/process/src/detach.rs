//! Starting our own binary as a process that outlives its starter.

use std::{
    env, io,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use agentcomp_protocol::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};

/// Its standard output is a pipe, for its [`verdict`].
pub fn start(arguments: &[&std::ffi::OsStr]) -> Result<Child> {
    let mut command = Command::new(env::current_exe().map_err(Error::cannot("find our own executable"))?);
    command.args(arguments).current_dir("/").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    // SAFETY: between fork and exec, the closure only makes system calls on its own stack values.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            agentcomp_sandbox::init::heed_all_signals();
            libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
            // A pipe that we inherited would keep its reader waiting for as long as the process lives.
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
            Ok(())
        });
    }
    command.spawn().map_err(Error::cannot("start a process"))
}

/// Waits for the process to [`tell`] how its start went.
pub fn verdict<T: DeserializeOwned>(mut child: Child) -> Result<T> {
    let died = "agentcomp's own process died as it started; check the machine's memory and limits";
    let verdict = child.stdout.take().and_then(|pipe| serde_json::from_reader(io::BufReader::new(pipe)).ok());
    verdict.unwrap_or_else(|| Err(agentcomp_protocol::ErrorKind::Failed.error(died)))
}

pub fn tell<T: Serialize>(verdict: Result<T, &Error>) -> Result<()> {
    let _ = serde_json::to_writer(io::stdout(), &verdict).map(|()| io::Write::flush(&mut io::stdout()));
    let null = std::fs::File::create("/dev/null");
    null.and_then(|null| Ok(rustix::stdio::dup2_stdout(null)?)).map_err(Error::cannot("detach"))
}
