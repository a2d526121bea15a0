//! From the apps' buffers to an encoded picture.

mod canvas;
mod cores;
mod deflate;
pub mod draw;
mod marks;
mod picture;
mod png;
mod simd;

pub use canvas::{Canvas, bands_of};
pub use picture::Shot;
