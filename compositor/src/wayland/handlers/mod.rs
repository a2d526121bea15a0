//! What happens when an app sends a request: a file for each group of protocols.

mod guards;
mod layer;
mod limits;
pub mod qt_text_input;
mod selection;
mod shell;
mod subsurface;
mod surface;
mod text_input;

pub use self::{
    selection::{Clipboard, Contents},
    text_input::TextInputs,
};
