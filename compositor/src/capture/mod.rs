//! From the apps' buffers to an encoded picture.

mod ahead;
mod canvas;
mod compare;
mod cores;
mod deflate;
pub mod draw;
mod marks;
mod picture;
mod png;
mod simd;

pub use ahead::Ahead;
pub use canvas::{Canvas, Frame, bands_of};
pub use compare::Reference;
pub use marks::Label;
pub use picture::Shot;
