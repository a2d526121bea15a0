//! The session's own clipboard. It is not the human's.

use agentcomp_protocol::{Reply, Result, bail};

use super::Step;
use crate::handlers::{Contents, OWNER_PATIENCE, read_all};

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
        if !self.x11_clipboard_known(self.answer_deadline(OWNER_PATIENCE)).await {
            bail!(Timeout, "the X11 app that has the clipboard does not say what is on it; try again, or copy again");
        }
        let contents = self.desktop().clipboard_contents()?;
        let text = match contents {
            Contents::Ours(text) => text.to_string(),
            Contents::Coming(pipe) => {
                let deadline = self.answer_deadline(OWNER_PATIENCE);
                String::from_utf8_lossy(&self.beside(move || read_all(pipe, deadline)).await?).into()
            }
        };
        Ok(Reply { text: Some(text), ..Reply::default() })
    }
}
