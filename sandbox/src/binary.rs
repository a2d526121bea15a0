//! Our two executables, which are always in one folder.

use std::{env, io, path::PathBuf};

/// Where they are inside a sandbox.
pub const OWN_FOLDER: &str = "/run/agentcomp";

#[derive(Clone, Copy)]
pub enum Binary {
    /// The small one that users run. It is also init.
    Front,
    Core,
}

impl Binary {
    pub const BOTH: [Self; 2] = [Self::Front, Self::Core];

    pub fn name(self) -> &'static str {
        match self {
            Self::Front => "agentcomp",
            Self::Core => "agentcomp-core",
        }
    }

    /// It is beside the one that runs, and never looked for on PATH, where another version may be.
    pub fn path(self) -> io::Result<PathBuf> {
        Ok(env::current_exe()?.with_file_name(self.name()))
    }

    pub fn path_inside(self) -> PathBuf {
        [OWN_FOLDER, self.name()].iter().collect()
    }
}
