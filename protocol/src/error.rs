//! Errors as users meet them: a kind for programs and a message for people.

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Failed,
    Usage,
    NotFound,
    Ambiguous,
    Covered,
    Disabled,
    Timeout,
    EmptyTree,
    NoSession,
    AppFailed,
    Sandbox,
    Held,
    Denied,
    Unmet,
}

impl ErrorKind {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into() }
    }

    pub fn exit_status(self) -> u8 {
        match self {
            Self::Usage => 2,
            Self::NotFound | Self::Ambiguous | Self::Covered | Self::Disabled => 3,
            Self::Timeout => 4,
            Self::Held | Self::Denied => 5,
            Self::Failed | Self::Unmet | Self::EmptyTree | Self::NoSession | Self::AppFailed | Self::Sandbox => 1,
        }
    }
}

/// The message names the cause and the next step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl Error {
    /// The same error, for one that came after the step's input had gone out.
    pub fn after_acting(self) -> Self {
        self.kind.error(format!("the action was done, but then: {self}"))
    }

    /// For `map_err`: turns a library's error into "cannot `what`: cause".
    pub fn cannot<E: std::fmt::Display>(what: impl std::fmt::Display) -> impl FnOnce(E) -> Self {
        move |cause| ErrorKind::Failed.error(format!("cannot {what}: {cause}"))
    }
}

/// Returns an error of the given kind, with a formatted message.
#[macro_export]
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::ErrorKind::$kind.error(format!($($message)+)))
    };
}
