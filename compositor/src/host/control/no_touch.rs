//! What a build without libinput has in place of `touch`.

use std::os::fd::BorrowedFd;

use agentcomp_protocol::{Result, bail};

pub enum Touches {}

impl Touches {
    pub fn new() -> Result<Self> {
        bail!(
            Failed,
            "this build cannot read input devices; build with `--features libinput`, or take pause-on-touch out of the config"
        )
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        match *self {}
    }

    pub fn open(&mut self) -> Result<()> {
        match *self {}
    }

    pub fn close(&mut self) {}

    pub fn have_come(&mut self) -> bool {
        match *self {}
    }
}
