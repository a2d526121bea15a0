//! Opening and closing a session's window.

use std::{os::fd::AsFd, path::PathBuf, rc::Rc, time::Instant};

use agentcomp_protocol::{Error, Result, bail};

use super::Window;
use crate::client::link::{self, Link};
use crate::{context::Context, handoff::Store, paint::Fonts, session::on_readable};

impl Context {
    /// Returns once the host has the window.
    pub async fn attach(self: &Rc<Self>, socket: PathBuf, title: String) -> Result<()> {
        // Without it, the window's Pause button could not work.
        Store::new()?;
        let (link, fonts) = self.beside(move || Ok((Link::connect(&socket)?, Fonts::load()?))).await?;
        self.detach();
        let (context, connection) = (self.clone(), link.connection.clone());
        let fd = connection.as_fd().try_clone_to_owned().map_err(Error::cannot("watch the display"))?;
        on_readable(&self.events, fd, move |_| {
            let mut window = context.window.borrow_mut();
            let Some(read) =
                window.as_mut().filter(|window| window.link.connection == connection).map(|window| window.link.read())
            else {
                return false;
            };
            drop(window);
            read.map_err(|error| context.lose_window(&error)).is_ok()
        })?;
        self.window.replace(Some(Window::open(link, fonts, &self.name, &title)));
        self.watch_latch();
        self.handoff.borrow_mut().survey();

        let (deadline, mut awaited) = (Instant::now() + link::PATIENCE, None);
        let is_shown = || {
            let mut window = self.window.borrow_mut();
            let Some(window) = window.as_mut() else { return Some(false) };
            let awaited = window.layout.map(|_| *awaited.get_or_insert_with(|| window.link.sync()));
            // The first drawing comes after this, in the same round of the loop.
            if awaited.is_none() && window.frame.told().size.is_some() {
                self.waker.ping();
            }
            awaited.is_some_and(|awaited| window.link.heard.syncs >= awaited).then_some(true)
        };
        if self.until(deadline, is_shown).await != Some(true) {
            self.detach();
            bail!(Failed, "the display did not take the window; see `logs`");
        }
        Ok(())
    }

    pub fn detach(&self) {
        if let Some(window) = self.window.take() {
            // The event loop has the socket open too, and lets go of it when it reads this.
            let _ = rustix::net::shutdown(&window.link.connection, rustix::net::Shutdown::Both);
            let mut desktop = self.desktop();
            desktop.end_loan();
            desktop.release_human();
        }
    }

    pub(super) fn lose_window(&self, error: &Error) {
        self.apps.borrow().log().note(&format!("the window has gone: {error}"));
        self.detach();
    }
}
