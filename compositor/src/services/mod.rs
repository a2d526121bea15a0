//! What a session runs and keeps beside its compositor. Each service owns its state, and holds the others that it needs.

pub mod apps;
pub mod browser;
pub mod controls;
pub mod handoff;
pub mod lifetime;
pub mod quit;
pub mod recording;
pub mod redact;
pub mod terminals;
pub mod xwayland;
