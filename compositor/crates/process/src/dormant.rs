//! Telling that an app will do nothing soon by itself, so that there is no need to wait and see.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::Path,
    time::Duration,
};

use super::{Process, clock_time, threads};

#[cfg(target_arch = "x86_64")]
const POLL: libc::c_long = libc::SYS_poll;
#[cfg(not(target_arch = "x86_64"))]
const POLL: libc::c_long = libc::c_long::MIN;

/// With more threads or fds than this, to look takes as long as to wait.
const MOST: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sleep {
    /// Every thread waits for an fd or for another thread, and none with a short timeout.
    Sound,
    /// A thread is at work.
    NotYet,
    /// A timeout is short, or may be: we cannot see into the wait, or may not look.
    Light,
}

impl Process {
    /// The kernel tells how long a wait is, and not how much of it is left. So wake the main thread first.
    pub fn sleep(self, soon: Duration) -> Sleep {
        let mut clock = 0;
        // SAFETY: the pointer is to a live value.
        if unsafe { libc::clock_getcpuclockid(self.pid, &mut clock) } != 0 {
            return Sleep::Light;
        }
        let (before, main) = (clock_time(clock), self.pid.to_string());
        let of = |thread: std::path::PathBuf| match timeout_of(&thread, thread.ends_with(&main)) {
            Ok(timeout) if timeout >= soon => Sleep::Sound,
            Ok(_) => Sleep::Light,
            Err(sleep) => sleep,
        };
        let threads: Vec<_> = threads(self.pid).take(MOST + 1).collect();
        if threads.len() > MOST || self.may_have_timer_fd() {
            return Sleep::Light;
        }
        let lightest = threads.into_iter().map(of).max().unwrap_or(Sleep::Light);
        // A thread may have woken one that we had already seen. It has then used the processor.
        lightest.max(if clock_time(clock) == before { Sleep::Sound } else { Sleep::NotYet })
    }

    /// That of the wait that its main thread is in, which counts from when it began.
    pub fn timeout(self) -> Result<Duration, Sleep> {
        timeout_of(format!("/proc/{0}/task/{0}", self.pid).as_ref(), true)
    }

    fn may_have_timer_fd(self) -> bool {
        let Ok(fds) = fs::read_dir(format!("/proc/{}/fd", self.pid)) else { return true };
        let is_timer =
            |fd: fs::DirEntry| fs::read_link(fd.path()).is_ok_and(|kind| kind.ends_with("anon_inode:[timerfd]"));
        fds.flatten().enumerate().any(|(index, fd)| index >= MOST || is_timer(fd))
    }
}

fn timeout_of(thread: &Path, is_main: bool) -> Result<Duration, Sleep> {
    // "running", or the call's number and its arguments.
    let call = fs::read_to_string(thread.join("syscall")).map_err(|_| Sleep::Light)?;
    let mut words = call.split_whitespace();
    let number: libc::c_long = words.next().and_then(|word| word.parse().ok()).ok_or(Sleep::NotYet)?;
    let arguments = words.map_while(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    let [_, second, third, fourth, ..] = arguments.collect::<Vec<_>>()[..] else { return Err(Sleep::Light) };
    let until = |clock| time_at(thread, fourth).map(|end| end.saturating_sub(clock_time(clock)));
    let timeout = match number {
        POLL => Some(u64::try_from(third as i32).map_or(Duration::MAX, Duration::from_millis)),
        libc::SYS_ppoll => time_at(thread, third),
        // The main thread is in the middle of something.
        libc::SYS_futex if is_main => return Err(Sleep::NotYet),
        libc::SYS_futex => match (second as i32 & libc::FUTEX_CMD_MASK, second as i32 & libc::FUTEX_CLOCK_REALTIME) {
            (libc::FUTEX_WAIT, _) => time_at(thread, fourth),
            (libc::FUTEX_WAIT_BITSET, 0) => until(libc::CLOCK_MONOTONIC),
            (libc::FUTEX_WAIT_BITSET, _) => until(libc::CLOCK_REALTIME),
            _ => None,
        },
        _ => None,
    };
    timeout.ok_or(Sleep::Light)
}

/// The `timespec` at an address. With none, the wait has no end.
fn time_at(thread: &Path, address: u64) -> Option<Duration> {
    let mut time = [0_u64; 2];
    if address == 0 {
        return Some(Duration::MAX);
    }
    File::open(thread.join("mem")).ok()?.read_exact_at(bytemuck::bytes_of_mut(&mut time), address).ok()?;
    Duration::from_secs(time[0]).checked_add(Duration::from_nanos(time[1]))
}

#[cfg(test)]
mod tests {
    use std::{
        io::Read,
        process::{Command, Stdio},
        time::Instant,
    };

    use super::*;

    /// How a Python script sleeps, once it does. Its timers are a minute off, and `soon` is in seconds.
    fn sleep(script: &str, soon: u64) -> Sleep {
        let script = format!("import select, threading, time\nprint(flush=True)\n{script}");
        let mut child = Command::new("/usr/bin/python3").args(["-c", &script]).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let (process, start) = (Process::of(child.id() as i32).unwrap(), Instant::now());
        let waits = || fs::read_to_string(format!("/proc/{}/wchan", child.id())).unwrap();
        let mut sleep = Sleep::NotYet;
        while sleep == Sleep::NotYet && start.elapsed().as_secs() < 20 {
            if ["poll", "nanosleep"].iter().any(|call| waits().contains(call)) && !process.is_anything_working() {
                sleep = process.sleep(Duration::from_secs(soon));
            }
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        sleep
    }

    #[test]
    fn only_a_sleep_that_is_seen_to_last_is_sound() {
        let beside = |work: &str| format!("threading.Thread(target=lambda: {work}).start()\nselect.poll().poll()");
        for script in ["select.poll().poll(60_000)".into(), beside("threading.Event().wait(60)")] {
            assert_eq!((sleep(&script, 1), sleep(&script, 100)), (Sleep::Sound, Sleep::Light), "{script}");
        }
        assert_eq!(sleep(&beside("threading.Event().wait()"), 100), Sleep::Sound);
        let timer = "import ctypes\nctypes.CDLL(None).timerfd_create(1, 0)\nselect.poll().poll()";
        for script in ["select.epoll().poll()".into(), timer.into(), beside("time.sleep(60)")] {
            assert_eq!(sleep(&script, 1), Sleep::Light, "{script}");
        }
    }

    #[test]
    fn a_process_at_work_is_not_asleep() {
        assert_ne!(Process::of(std::process::id() as i32).unwrap().sleep(Duration::ZERO), Sleep::Sound);
    }
}
