//! End-to-end tests: the built binary, real apps, and what those apps received.

mod attach;
mod batches;
mod browser;
mod clients;
mod conformance;
mod desktops;
mod drives;
mod errors;
mod expect;
mod files;
mod matrix;
mod network;
mod pauses;
mod pictures;
mod programs;
mod protocol;
mod random;
mod run;
mod sandbox;
mod sessions;
mod tasks;
mod terminal;
mod traces;
mod trees;
mod windows;
mod x11;
