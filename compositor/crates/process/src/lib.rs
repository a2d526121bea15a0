//! What the kernel says about an app's process. We only ever read by pid, and never signal.

pub mod detach;
mod dormant;

use std::{
    fs, io,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::Path,
    time::Duration,
};

use rustix::fs::{Mode, OFlags, ResolveFlags};

pub use self::dormant::Sleep;

/// The most threads that one look covers.
const MAX_THREADS: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Process {
    pid: i32,
    /// Its pid as the sandbox numbers it, which is how the bus knows it.
    pub inner_pid: i32,
    /// Its session id there: the pid of the program that we started it from.
    pub inner_session: i32,
}

impl Process {
    pub fn behind(stream: &UnixStream) -> Option<Self> {
        Self::of(agentcomp_protocol::runtime::process_behind(stream)?.as_raw_pid())
    }

    pub fn of(pid: i32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        // One number for each pid namespace, from ours inwards.
        let inner = |key| {
            let numbers = status.lines().find_map(|line| line.strip_prefix(key))?;
            numbers.split_whitespace().take(2).last()?.parse().ok()
        };
        Some(Self { pid, inner_pid: inner("NSpid:")?, inner_session: inner("NSsid:")? })
    }

    /// The process that this one, a child of init, knows by a pid.
    pub fn acquaintance(self, inner_pid: i32) -> Option<Self> {
        if !self.is_confined() {
            return Self::of(inner_pid);
        }
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid)).ok()?;
        Self::below(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()?, inner_pid)
    }

    /// The process that has this pid inside, among a process and its descendants.
    pub fn below(top: i32, inner_pid: i32) -> Option<Self> {
        let mut unseen = vec![top];
        for _ in 0..MAX_THREADS {
            let pid = unseen.pop()?;
            match Self::of(pid) {
                Some(process) if process.inner_pid == inner_pid => return Some(process),
                _ => unseen.extend(threads(pid).flat_map(|thread| children(&thread))),
            }
        }
        None
    }

    /// Whether it is in another pid namespace than ours, or hides whether it is.
    pub fn is_confined(self) -> bool {
        fs::read_link(format!("/proc/{}/ns/pid", self.pid)).ok() != fs::read_link("/proc/self/ns/pid").ok()
    }

    /// Finds a file as it would. No link leads out of its root.
    pub fn look_up(self, path: &[u8]) -> io::Result<OwnedFd> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let root = rustix::fs::open(format!("/proc/{}/root", self.pid), flags, Mode::empty())?;
        Ok(rustix::fs::openat2(root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS)?)
    }

    /// Whether its main thread is at work, or waiting for a core or the disk.
    pub fn is_working(self) -> bool {
        is_working(format!("/proc/{0}/task/{0}", self.pid).as_ref())
    }

    /// How many times its main thread has run out of work.
    pub fn rests(self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid)).ok()?;
        status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"))?.trim().parse().ok()
    }

    /// The paths of its libraries and of the other files that it has mapped, among other text.
    pub fn mapped_files(self) -> String {
        String::from_utf8_lossy(&fs::read(format!("/proc/{}/maps", self.pid)).unwrap_or_default()).into()
    }

    /// Whether it has yet to exit.
    pub fn is_alive(self) -> bool {
        fs::read_link(format!("/proc/{}/exe", self.pid))
            .map_or_else(|cause| cause.kind() != io::ErrorKind::NotFound, |_| true)
    }

    /// How much it has written to disk.
    pub fn bytes_written(self) -> u64 {
        let counts = fs::read_to_string(format!("/proc/{}/io", self.pid)).unwrap_or_default();
        counts.lines().find_map(|line| line.strip_prefix("write_bytes:")?.trim().parse().ok()).unwrap_or(0)
    }

    /// How long it has run.
    pub fn age(self) -> Duration {
        let stat = fs::read(format!("/proc/{}/stat", self.pid)).unwrap_or_default();
        // The start is the 20th field after the name, in hundredths of a second since the boot.
        let after_name =
            String::from_utf8_lossy(stat.rsplit(|&byte| byte == b')').next().unwrap_or_default()).into_owned();
        let start = after_name.split_whitespace().nth(19).and_then(|ticks| ticks.parse::<u64>().ok()).unwrap_or(0);
        clock_time(libc::CLOCK_BOOTTIME).saturating_sub(Duration::from_millis(start.saturating_mul(10)))
    }

    /// Whether it has processes of its own, as a browser does.
    pub fn has_helpers(self) -> bool {
        threads(self.pid).any(|thread| !children(&thread).is_empty())
    }

    /// Whether a child runs the same executable, or hides what it runs.
    pub fn runs_copies_of_itself(self) -> bool {
        let program = |pid: i32| fs::read_link(format!("/proc/{pid}/exe")).map_err(|cause| cause.kind());
        let own = program(self.pid);
        let is_copy = |other| other == own || other == Err(io::ErrorKind::PermissionDenied);
        threads(self.pid).flat_map(|thread| children(&thread)).map(program).any(is_copy)
    }

    /// Whether any thread of it or of its descendants is at work.
    pub fn is_anything_working(self) -> bool {
        let mut unseen: Vec<_> = threads(self.pid).collect();
        for _ in 0..MAX_THREADS {
            let Some(thread) = unseen.pop() else { break };
            if is_working(&thread) {
                return true;
            }
            unseen.extend(children(&thread).into_iter().flat_map(threads));
        }
        false
    }
}

fn threads(pid: i32) -> impl Iterator<Item = std::path::PathBuf> {
    fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn children(thread: &Path) -> Vec<i32> {
    let list = fs::read_to_string(thread.join("children")).unwrap_or_default();
    list.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

fn is_working(thread: &Path) -> bool {
    // The state follows the name, which is in brackets and may hold any bytes.
    let stat = fs::read(thread.join("stat")).unwrap_or_default();
    let state = stat.iter().rposition(|&byte| byte == b')').and_then(|end| stat.get(end + 2));
    matches!(state, Some(b'R' | b'D'))
}

/// Zero for the clock of a process that has gone.
pub fn clock_time(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live value.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
