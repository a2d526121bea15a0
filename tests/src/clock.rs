//! A wall clock that a test can put forward, through libfaketime. The monotonic clock is left alone.

use std::{cell::Cell, fs};

use crate::Desk;

pub struct Clock<'a> {
    desk: &'a Desk,
    ahead: Cell<u64>,
}

impl<'a> Clock<'a> {
    /// It is the clock of the desk's programs from now on.
    pub fn new(desk: &'a Desk) -> Self {
        desk.set_variable("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1");
        desk.set_variable("FAKETIME_TIMESTAMP_FILE", &desk.write("work/clock", "+0"));
        ["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"]
            .iter()
            .for_each(|name| desk.set_variable(name, "1"));
        Self { desk, ahead: Cell::new(0) }
    }

    pub fn pass(&self, seconds: u64) {
        self.ahead.set(self.ahead.get() + seconds);
        fs::rename(self.desk.write("work/clock.new", format!("+{}", self.ahead.get())), self.desk.path("work/clock"))
            .unwrap();
    }
}
