//! Sizes and boxes, in session pixels.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, bail};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub const SIDES: std::ops::RangeInclusive<u32> = 64..=8192;

    pub fn checked(self) -> Result<Self> {
        if !Self::SIDES.contains(&self.width) || !Self::SIDES.contains(&self.height) {
            let (least, most) = Self::SIDES.into_inner();
            bail!(Usage, "the size {self} is out of range; give {least} to {most} pixels a side");
        }
        Ok(self)
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match numbers(text, &['x', 'X', '×']) {
            Some([width, height]) => Self { width, height }.checked(),
            None => bail!(Usage, "{text:?} is not a size; write WIDTHxHEIGHT, such as 1280x800"),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// In JSON, `[x, y, width, height]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "[i32; 4]", into = "[i32; 4]")]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

// Apps choose many of these numbers, so the arithmetic saturates.
impl Rect {
    pub const fn new(x: i32, y: i32, width: i32, height: i32) -> Self {
        Self { x, y, width, height }
    }

    fn between(left: i32, top: i32, right: i32, bottom: i32) -> Self {
        Self::new(left, top, right.saturating_sub(left), bottom.saturating_sub(top))
    }

    pub fn right(self) -> i32 {
        self.x.saturating_add(self.width)
    }

    pub fn bottom(self) -> i32 {
        self.y.saturating_add(self.height)
    }

    pub fn is_empty(self) -> bool {
        self.width <= 0 || self.height <= 0
    }

    pub fn centre(self) -> (i32, i32) {
        (self.x.saturating_add(self.width / 2), self.y.saturating_add(self.height / 2))
    }

    pub fn contains(self, (x, y): (i32, i32)) -> bool {
        (self.x..self.right()).contains(&x) && (self.y..self.bottom()).contains(&y)
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let (right, bottom) = (self.right().min(other.right()), self.bottom().min(other.bottom()));
        Some(Self::between(self.x.max(other.x), self.y.max(other.y), right, bottom)).filter(|r| !r.is_empty())
    }

    /// The smallest box that holds both.
    pub fn union(self, other: Self) -> Self {
        let (right, bottom) = (self.right().max(other.right()), self.bottom().max(other.bottom()));
        Self::between(self.x.min(other.x), self.y.min(other.y), right, bottom)
    }

    /// The outermost pixels of each side.
    pub fn edges(self) -> [Self; 4] {
        let (top, left) = (Self { height: 1, ..self }, Self { width: 1, ..self });
        [top, left, top.moved(0, self.height.saturating_sub(1)), left.moved(self.width.saturating_sub(1), 0)]
    }

    pub fn moved(self, dx: i32, dy: i32) -> Self {
        Self { x: self.x.saturating_add(dx), y: self.y.saturating_add(dy), ..self }
    }

    pub fn grown(self, margin: i32) -> Self {
        let moved = self.moved(-margin, -margin);
        Self::between(moved.x, moved.y, self.right().saturating_add(margin), self.bottom().saturating_add(margin))
    }

    /// Rounds the edges and not the size, so that boxes that touch still do.
    pub fn scaled(self, factor: f64) -> Self {
        let scale = |n: i32| (f64::from(n) * factor).round() as i32;
        Self::between(scale(self.x), scale(self.y), scale(self.right()), scale(self.bottom()))
    }
}

impl From<[i32; 4]> for Rect {
    fn from([x, y, width, height]: [i32; 4]) -> Self {
        Self { x, y, width, height }
    }
}

impl From<Rect> for [i32; 4] {
    fn from(rect: Rect) -> Self {
        [rect.x, rect.y, rect.width, rect.height]
    }
}

impl FromStr for Rect {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match numbers::<i32, 4>(text, &[',']).map(Self::from) {
            Some(rect) if !rect.is_empty() => Ok(rect),
            _ => bail!(Usage, "{text:?} is not a region; write X,Y,WIDTH,HEIGHT, such as 0,0,400,300"),
        }
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{},{},{}", self.x, self.y, self.width, self.height)
    }
}

pub(crate) fn numbers<T: FromStr, const N: usize>(text: &str, separators: &[char]) -> Option<[T; N]> {
    let numbers: Option<Vec<T>> = text.split(separators).map(|n| n.trim().parse().ok()).collect();
    numbers?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_parse_as_people_write_them() {
        for text in ["800x600", "800X600", "800 × 600"] {
            assert_eq!(text.parse(), Ok(Size { width: 800, height: 600 }));
        }
        for text in ["", "800", "0x0", "800x600x24", "-800x600", "99999x600"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }

    #[test]
    fn extreme_boxes_do_not_overflow() {
        let far = Rect::new(i32::MIN, i32::MIN, 1, 1);
        let huge = Rect::new(5, 5, i32::MAX, i32::MAX);
        assert_eq!(far.intersection(huge), None);
        assert_eq!(far.union(huge).grown(3).width, i32::MAX);
        assert_eq!(huge.scaled(2.0), Rect::new(10, 10, i32::MAX - 10, i32::MAX - 10));
    }
}
