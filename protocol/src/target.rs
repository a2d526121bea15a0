//! What an action aims at.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::geometry::numbers;

// Narrows the names in an action's targets.
#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Narrowing {
    /// Take the target as a name, even if it looks like a point or a ref
    #[arg(long = "name")]
    pub by_name: bool,
    /// Only controls with this role, such as button or textbox
    #[arg(long)]
    pub role: Option<String>,
    /// Only controls in this window: its id, title or app id
    #[arg(long)]
    pub window: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target<'a> {
    Point(i32, i32),
    Ref(u64),
    Name(&'a str),
}

impl Narrowing {
    /// The column and the row of a terminal's cell, written `cell:4,0`.
    pub fn cell(&self, text: &str) -> Option<(usize, usize)> {
        numbers(text.trim_start_matches('@').strip_prefix("cell:").filter(|_| !self.by_name)?, &[','])
            .map(|[column, row]| (column, row))
    }

    pub fn target<'a>(&self, text: &'a str) -> Target<'a> {
        if self.by_name {
            Target::Name(text)
        } else if let Some([x, y]) = numbers::<f64, 2>(text, &[','])
            && (x + y).is_finite()
        {
            Target::Point(x.floor() as i32, y.floor() as i32)
        } else if let Some(Ok(number)) = text.strip_prefix("@e").or(text.strip_prefix("@E")).map(str::parse) {
            Target::Ref(number)
        } else {
            Target::Name(text)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_a_point_a_ref_or_a_name() {
        let plain = Narrowing::default();
        assert_eq!(plain.target("10, 20.7"), Target::Point(10, 20));
        assert_eq!(plain.target("@e14"), Target::Ref(14));
        for name in ["7", "e14", "@everyone", "1,2,3", "inf,nan"] {
            assert_eq!(plain.target(name), Target::Name(name));
        }
        assert_eq!(Narrowing { by_name: true, ..plain }.target("1,5"), Target::Name("1,5"));
    }
}
