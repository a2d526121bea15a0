//! From a name, a ref or a point to a place where input will reach it.

pub mod aim;
pub mod fields;
pub mod read;
pub mod reveal;
pub mod screens;
pub mod unplaced_popups;
