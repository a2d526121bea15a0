//! What every step goes through: its needs, its turn, parking, settling and its entry in the records.

pub mod entry;
pub mod needs;
pub mod pages;
pub mod park;
pub mod progress;
pub mod queue;
pub mod rest;
pub mod settle;
pub mod timers;
