//! The session's own clipboard. It is not the human's.

use std::{cell::RefCell, io::Read, rc::Rc, time::Duration};

use agentcomp_protocol::{Reply, Result, bail, wire::bulk::MAX_TEXT};

use super::Step;
use crate::{handlers::Contents, session::on_readable};

const OWNER_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Transfer {
    bytes: Vec<u8>,
    ended: bool,
}

impl Step {
    pub(super) async fn write_clipboard(&self, text: &str) -> Result<Reply> {
        self.desktop().set_clipboard(text);
        if let Some(app) = self.focused_app() {
            self.delivered(&app).await?;
        }
        Ok(Reply::default())
    }

    pub(super) async fn read_clipboard(&self) -> Result<Reply> {
        self.holds(self.answer_deadline(OWNER_PATIENCE), || !self.desktop().clipboard.is_lent()).await;
        let contents = self.desktop().clipboard_contents()?;
        let text = match contents {
            Contents::Ours(text) => text.to_string(),
            Contents::Coming(pipe) => {
                let transfer = Rc::new(RefCell::new(Transfer::default()));
                let shared = Rc::downgrade(&transfer);
                on_readable(&self.events, pipe, move |mut pipe| {
                    let Some(transfer) = shared.upgrade() else { return false };
                    let (mut transfer, mut buffer) = (transfer.borrow_mut(), [0; 65_536]);
                    let length = pipe.read(&mut buffer).unwrap_or(0);
                    transfer.bytes.extend(&buffer[..length]);
                    transfer.ended = length == 0 || transfer.bytes.len() as u64 > MAX_TEXT;
                    !transfer.ended
                })?;
                if !self.holds(self.answer_deadline(OWNER_PATIENCE), || transfer.borrow().ended).await {
                    bail!(Timeout, "the app that owns the clipboard did not hand over its text; copy it again");
                }
                let bytes = transfer.take().bytes;
                if bytes.len() as u64 > MAX_TEXT {
                    bail!(
                        Failed,
                        "the clipboard holds more than {} MiB; have the app save it to a file",
                        MAX_TEXT >> 20
                    );
                }
                String::from_utf8_lossy(&bytes).into()
            }
        };
        Ok(Reply { text: Some(text), ..Reply::default() })
    }
}
