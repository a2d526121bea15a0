//! Requests and replies as Wayland messages. The XML file is the specification.

pub mod bulk;
pub(crate) mod client;
pub mod generated;
pub mod human;
pub mod server;
#[cfg(test)]
mod tests;

/// Implements `From` both ways between our enums and the generated ones of `$module`.
macro_rules! convert_enums {
    ($module:ident) => {
        use $crate::{action, wire::convert_enums as pair};
        pair!($module::Button, action::Button, [Left, Right, Middle, Back, Forward]);
        pair!($module::Direction, action::Direction, [Up, Down, Left, Right]);
        pair!($module::Format, action::Format, [Png, Jpeg]);
        pair!($module::Change, $crate::Change, [Changed, Unchanged, Changing]);
        pair!($module::News, $crate::NewsKind, [
            WindowOpened, WindowClosed, Title, Focus, AppStarted, AppEnded, Picture, Clipboard
        ]);
        pair!($module::Failure, $crate::ErrorKind, [
            Failed, Usage, NotFound, Ambiguous, Covered, Disabled, Timeout, EmptyTree, NoSession, AppFailed, Sandbox,
            Held, Denied, Unmet
        ]);
    };
    ($wire:ty, $ours:ty, [$($variant:ident),+]) => {
        impl From<$ours> for $wire {
            fn from(value: $ours) -> Self {
                type Other = $ours;
                match value { $(Other::$variant => Self::$variant),+ }
            }
        }
        impl From<$wire> for $ours {
            fn from(value: $wire) -> Self {
                type Other = $wire;
                match value { $(Other::$variant => Self::$variant),+ }
            }
        }
    };
}
use convert_enums;

/// The scale travels in 120ths, as in Wayland's own fractional-scale protocol.
const SCALE_STEPS: f64 = 120.0;

/// An empty string on the wire is an argument that was not given.
fn given(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}
