//! Noticing that the human touches a real mouse or keyboard. Of an event we only look at its kind, and never at its key.

use std::{
    fs::File,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::fs::OpenOptionsExt,
    },
    path::Path,
};

use agentcomp_protocol::{Result, bail};
use input::{Event, Libinput, LibinputInterface, event::DeviceEvent};

struct Opener;

impl LibinputInterface for Opener {
    fn open_restricted(&mut self, path: &Path, _: i32) -> Result<OwnedFd, i32> {
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
        file.map(Into::into).map_err(|cause| -cause.raw_os_error().unwrap_or(libc::EIO))
    }

    fn close_restricted(&mut self, _: OwnedFd) {}
}

/// The devices are only open between [`Touches::open`] and [`Touches::close`].
pub struct Touches(Libinput);

impl Touches {
    pub fn new() -> Result<Self> {
        let mut libinput = Libinput::new_with_udev(Opener);
        if libinput.udev_assign_seat(&std::env::var("XDG_SEAT").unwrap_or("seat0".into())).is_err() {
            bail!(Failed, "udev does not list the input devices; take pause-on-touch out of the config");
        }
        libinput.suspend();
        Ok(Self(libinput))
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }

    pub fn open(&mut self) -> Result<()> {
        self.have_come();
        let is_open = self.0.resume().is_ok() && self.0.dispatch().is_ok();
        if !is_open || !self.0.any(|event| matches!(event, Event::Device(DeviceEvent::Added(_)))) {
            bail!(
                Failed,
                "no input device can be read, so a touch would not pause; join the group `input`, or take pause-on-touch out of the config"
            );
        }
        Ok(())
    }

    pub fn close(&mut self) {
        self.0.suspend();
    }

    /// Since the last call.
    pub fn have_come(&mut self) -> bool {
        let _ = self.0.dispatch();
        self.0.by_ref().filter(|event| !matches!(event, Event::Device(_) | Event::Switch(_))).count() > 0
    }
}
