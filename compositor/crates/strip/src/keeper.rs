//! The process that shows the strip on the host's screen for as long as a pause lasts.

use std::{fs::File, path::Path};

use agentcomp_latch::Store;
use agentcomp_process::detach;
use agentcomp_protocol::{Error, Result, bail};
use agentcomp_ui::link::Link;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Overlay;

/// The first argument that makes our binary run [`be_strip`].
pub const STRIP_COMMAND: &str = "__strip";

pub fn be_strip(host: &Path) -> Result<()> {
    let keeper = Keeper::start(host);
    detach::tell(keeper.as_ref().map(drop))?;
    keeper?.map_or(Ok(()), Keeper::run)
}

struct Keeper {
    store: Store,
    claim: File,
    link: Link,
    overlay: Overlay,
}

impl Keeper {
    /// `None` means that the display has a strip already.
    fn start(host: &Path) -> Result<Option<Self>> {
        let store = Store::new()?;
        let Some(claim) = store.claim_strip(host).map_err(Error::cannot("claim the strip"))? else { return Ok(None) };
        let link = Link::connect(host)?;
        if link.heard.outputs.is_empty() {
            bail!(Failed, "the display {} has no screen; connect one", host.display());
        }
        let mut keeper = Self { overlay: Overlay::new(&link)?, store, claim, link };
        // One pass asks for the surfaces, and the next draws them.
        for _ in 0..2 {
            keeper.present()?;
            keeper.link.round_trip()?;
        }
        Ok(Some(keeper))
    }

    fn run(mut self) -> Result<()> {
        let watch = self.store.watch().ok();
        loop {
            for button in self.overlay.take_input(&mut self.link)? {
                // If it cannot be written, the strip stays, and so does the way to try again.
                let _ = button.event(&self.link.path).map(|event| self.store.apply(event));
            }
            if !self.store.read().is_paused() {
                // A pause that is set after this finds the claim free, and starts another process.
                let _lock = self.store.lock();
                if !self.store.read().is_paused() {
                    drop(self.claim);
                    return Ok(());
                }
            }
            self.present()?;
            let mut fds = vec![PollFd::new(&self.link.connection, PollFlags::IN)];
            fds.extend(watch.iter().map(|watch| PollFd::new(watch, PollFlags::IN)));
            let _ = poll(&mut fds, Some(&Timespec { tv_sec: 1, tv_nsec: 0 }));
            watch.iter().for_each(agentcomp_latch::drain);
            self.link.read()?;
        }
    }

    fn present(&mut self) -> Result<()> {
        let statuses = self.store.statuses();
        // The window that the human is in has a strip in about the same place.
        let is_doubled = self.overlay.has_layers()
            && statuses.iter().any(|status| status.watched && status.host.as_ref() == Some(&self.link.path));
        let notice = self.store.read().notice(agentcomp_latch::now(), &statuses, None).filter(|_| !is_doubled);
        self.overlay.present(&self.link, notice.as_ref(), |_| None)?;
        self.link.flush()
    }
}
