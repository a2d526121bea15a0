//! A pseudoterminal's output, read on a thread so that the kernel's share of a flood has another core.

use std::{
    fs::File,
    io::{self, Read},
    os::fd::OwnedFd,
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread,
};

use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};

/// The most that is read ahead. It is more than the kernel holds.
const AHEAD: u64 = 128 << 10;

pub struct Intake {
    /// It does not block. It is only read with `unparsed` locked, which keeps the order.
    master: File,
    unparsed: Mutex<Vec<u8>>,
    taken: Condvar,
    /// Readable when there is something to take.
    pub bell: OwnedFd,
}

impl Intake {
    pub fn start(master: File) -> io::Result<Arc<Self>> {
        let bell = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        let intake = Arc::new(Self { master, unparsed: Mutex::default(), taken: Condvar::new(), bell });
        let shared = intake.clone();
        thread::Builder::new().spawn(move || while shared.read_ahead().is_some() {})?;
        Ok(intake)
    }

    fn read_ahead(&self) -> Option<()> {
        let _ = poll(&mut [PollFd::new(&self.master, PollFlags::IN)], None);
        let mut unparsed =
            self.taken.wait_while(self.unparsed.lock().ok()?, |bytes| bytes.len() as u64 >= AHEAD).ok()?;
        let (was_empty, mut buffer) = (unparsed.is_empty(), [0; 4096]);
        let length = (&self.master).read(&mut buffer).unwrap_or(0);
        unparsed.extend(&buffer[..length]);
        if was_empty && length > 0 {
            let _ = rustix::io::write(&self.bell, &1u64.to_ne_bytes());
        }
        Some(())
    }

    /// `to_the_end` also takes all that the kernel has at this moment.
    pub fn take(&self, to_the_end: bool) -> Vec<u8> {
        let mut unparsed = self.unparsed.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = rustix::io::read(&self.bell, &mut [0; 8]);
        if to_the_end {
            let _ = (&self.master).take(AHEAD).read_to_end(&mut unparsed);
        }
        self.taken.notify_one();
        std::mem::take(&mut unparsed)
    }
}
