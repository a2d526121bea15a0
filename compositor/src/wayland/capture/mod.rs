//! From the apps' buffers to an encoded picture.

mod ahead;
mod canvas;
mod compare;
pub mod draw;
mod marks;
mod picture;

pub use self::{
    ahead::Ahead,
    canvas::{Canvas, Frame, bands_of},
    compare::Reference,
    marks::Label,
    picture::Shot,
};

/// Pixels as `0x00RRGGBB`, row by row.
struct Bitmap {
    pixels: Vec<u32>,
    width: usize,
    height: usize,
}
