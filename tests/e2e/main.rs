//! End-to-end tests: the built binary, real apps, and what those apps received.

mod batches;
mod clients;
mod conformance;
mod errors;
mod files;
mod matrix;
mod network;
mod pictures;
mod programs;
mod protocol;
mod random;
mod sandbox;
mod sessions;
mod tasks;
mod trees;
mod windows;
