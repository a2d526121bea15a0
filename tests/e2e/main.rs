//! End-to-end tests: the built binary, real apps, and what those apps received.

mod batches;
mod conformance;
mod errors;
mod matrix;
mod pictures;
mod programs;
mod protocol;
mod sandbox;
mod sessions;
mod tasks;
mod trees;
mod windows;
