//! What happens when an app sends a request: a file for each group of protocols.

mod guards;
mod layer;
mod limits;
mod loan;
mod peer;
pub mod qt_text_input;
mod selection;
mod shell;
mod subsurface;
mod surface;
mod text_input;
mod transfer;

pub use peer::Peer;
pub use selection::{Clipboard, Contents, TEXT_TYPES};
pub use text_input::TextInputs;
pub use transfer::{OWNER_PATIENCE, Transfer, read_all, transfer};
