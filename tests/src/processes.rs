//! Watching and signalling processes that a test has started.

use std::{
    fs,
    os::fd::OwnedFd,
    process::{Child, Command, Stdio},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal},
};

use crate::{DEADLINE, Desk};

pub struct Process {
    pub pid: i32,
    /// Its command line, with spaces between the words.
    pub command: String,
    handle: OwnedFd,
}

impl Process {
    fn open(pid: i32) -> Option<Self> {
        let handle = pidfd_open(Pid::from_raw(pid)?, PidfdFlags::empty()).ok()?;
        Some(Self { pid, command: fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?.replace('\0', " "), handle })
    }

    pub fn of(child: &Child) -> Self {
        Self::open(child.id() as i32).unwrap()
    }

    /// The default session's process.
    pub fn of_session(desk: &Desk) -> Self {
        Self::of_state(&desk.json(&["state"]))
    }

    pub fn of_state(state: &serde_json::Value) -> Self {
        Self::open(state["pid"].as_i64().unwrap() as i32).unwrap()
    }

    /// A session's process with its bubblewrap, init, bus and registry, but no app of the tests'.
    pub fn with_helpers(self) -> Vec<Self> {
        self.with_descendants().into_iter().filter(|process| !process.command.starts_with("/usr/bin/python3")).collect()
    }

    pub fn with_descendants(self) -> Vec<Self> {
        self.descendants().into_iter().chain([self]).collect()
    }

    pub fn descendants(&self) -> Vec<Self> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten().flatten();
        let lists: String =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
        let children = lists.split_whitespace().filter_map(|pid| Self::open(pid.parse().unwrap()));
        children.flat_map(|child| child.descendants().into_iter().chain([child])).collect()
    }

    /// The descendant whose command line has this in it.
    pub fn descendant(&self, part: &str) -> Self {
        self.descendants()
            .into_iter()
            .find(|process| process.command.contains(part))
            .unwrap_or_else(|| panic!("no {part}"))
    }

    /// The processes of a session's probe.
    pub fn app(&self, toolkit: crate::Toolkit) -> Vec<Self> {
        self.descendant(toolkit.script().split(' ').next().unwrap()).with_descendants()
    }

    /// The milliseconds of processor time of those that still run.
    pub fn work_of(processes: &[Self]) -> f64 {
        processes.iter().filter(|process| !process.has_ended()).map(Self::processor_ms).sum()
    }

    pub fn signal(&self, signal: Signal) {
        pidfd_send_signal(&self.handle, signal).unwrap();
    }

    pub fn has_ended(&self) -> bool {
        poll(&mut [PollFd::new(&self.handle, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
    }

    #[track_caller]
    pub fn wait_for_end(&self) {
        poll(&mut [PollFd::new(&self.handle, PollFlags::IN)], Some(&DEADLINE.try_into().unwrap())).unwrap();
        assert!(self.has_ended(), "{} is still running", self.command);
    }

    /// A number from `/proc/PID/status`, such as `VmRSS`.
    pub fn status(&self, key: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':')).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    }

    /// Its proportional share of memory, in MiB.
    pub fn memory(&self) -> f64 {
        let rollup = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.pid)).unwrap();
        let line = rollup.lines().find_map(|line| line.strip_prefix("Pss:")).unwrap();
        line.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
    }

    /// The time of its threads that have ended counts too.
    pub fn processor_ms(&self) -> f64 {
        let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: both calls only fill in what they are given.
        assert!(unsafe {
            libc::clock_getcpuclockid(self.pid, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0
        });
        time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
    }

    pub fn open_fds(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.pid)).unwrap().count()
    }
}

/// A child of the test, which is ended when this is dropped.
pub struct Started(Child);

impl Started {
    pub fn new(command: &mut Command) -> Self {
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Self(child.unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}")))
    }

    pub fn process(&self) -> Process {
        Process::of(&self.0)
    }

    /// The child or the descendant that runs this program.
    pub fn program(&self, name: &str) -> Process {
        // A process has no command line until the kernel has loaded it.
        let is_it = |process: &Process| process.command.starts_with(&format!("{name} "));
        crate::poll(name, || self.process().with_descendants().into_iter().find(is_it))
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}
