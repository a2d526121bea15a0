//! The session's own clipboard. It is not the human's.

use agentcomp_protocol::{Reply, Result, bail};
use agentcomp_ui::transfer::{OWNER_PATIENCE, read_all};

use crate::{steps::Step, wayland::handlers::Contents};

impl Step {
    pub async fn write_clipboard(&self, text: &str) -> Result<Reply> {
        self.compositor().set_clipboard(text);
        if let Some(app) = self.focused_app() {
            self.delivered(&app).await?;
        }
        Ok(Reply::default())
    }

    pub async fn read_clipboard(&self) -> Result<Reply> {
        self.holds(self.answer_deadline(OWNER_PATIENCE), || !self.compositor().clipboard.is_lent()).await;
        let deadline = self.answer_deadline(OWNER_PATIENCE);
        self.x11_answers(None, deadline).await;
        if !self.holds(deadline, || self.compositor().x11.as_ref().is_none_or(|bridge| !bridge.is_copying())).await {
            bail!(Timeout, "the X11 app that has the clipboard does not say what is on it; try again, or copy again");
        }
        let contents = self.compositor().clipboard_contents()?;
        let text = match contents {
            Contents::Ours(text) => text.to_string(),
            Contents::Coming(pipe) => {
                let deadline = self.answer_deadline(OWNER_PATIENCE);
                String::from_utf8_lossy(&self.runtime().beside(move || read_all(pipe, deadline)).await?).into()
            }
        };
        Ok(Reply { text: Some(text), ..Reply::default() })
    }
}
