//! What we draw over a picture on request: the pointer, and refs.

use agentcomp_protocol::Rect;

use super::Bitmap;

const BLACK: u32 = 0x00_0000;
const WHITE: u32 = 0xff_ffff;
const TAG: u32 = 0xc2_185b;

/// Our own arrow, so that it is the same whatever cursor theme an app has or lacks.
#[rustfmt::skip]
const ARROW: [&str; 19] = [
    "o",
    "oo",
    "o#o",
    "o##o",
    "o###o",
    "o####o",
    "o#####o",
    "o######o",
    "o#######o",
    "o########o",
    "o#########o",
    "o######ooooo",
    "o###o##o",
    "o##oo##o",
    "o#o  o##o",
    "oo   o##o",
    "o     o##o",
    "      o##o",
    "       oo",
];

/// The digits and then "e", six columns for each.
#[rustfmt::skip]
const GLYPHS: [&str; 9] = [
    " ####   ##   ####  ####     ########  ### ###### ####  ####       ",
    "##  ## ###  ##  ####  ##   #####     ##       ####  ####  ##      ",
    "##  ##  ##      ##    ##  ######    ##       ## ##  ####  ## #### ",
    "##  ##  ##     ##     ## ## ####### #####    ## ##  ####  ####  ##",
    "##  ##  ##    ##    ### ##  ##    ####  ##  ##   ####  #######  ##",
    "##  ##  ##   ##       ########    ####  ##  ##  ##  ##    ########",
    "##  ##  ##  ##        ##    ##    ####  ## ##   ##  ##    ####    ",
    "##  ##  ##  ##    ##  ##    ####  ####  ## ##   ##  ##   ## ##   #",
    " ####  #### ###### ####     ## ####  ####  ##    ####  ###   #### ",
];
const GLYPH_WIDTH: usize = 6;
const ADVANCE: i32 = GLYPH_WIDTH as i32 + 1;

fn stamp<'a>(bitmap: &mut Bitmap, (x, y): (i32, i32), rows: impl Iterator<Item = &'a str>, ink: u32) {
    for (row, line) in (0..).zip(rows) {
        for (column, dot) in (0..).zip(line.bytes()).filter(|(_, dot)| *dot != b' ') {
            bitmap.fill(Rect::new(x, y, 1, 1).moved(column, row), if dot == b'#' { ink } else { WHITE });
        }
    }
}

pub fn cursor(bitmap: &mut Bitmap, tip: (i32, i32)) {
    stamp(bitmap, tip, ARROW.into_iter(), BLACK);
}

#[derive(Clone)]
pub struct Label {
    pub reference: String,
    pub bounds: Rect,
    /// Whether a menu or a window hides a corner other than the top left one.
    pub is_cut: bool,
}

/// Outlines each box, and tags a corner of it. Tags go over all of the outlines.
pub fn refs(bitmap: &mut Bitmap, labels: &[Label]) {
    for label in labels {
        label.bounds.edges().into_iter().for_each(|edge| bitmap.fill(edge, TAG));
    }
    for (label, tag) in tags(labels, (bitmap.width as i32, bitmap.height as i32)) {
        bitmap.fill(tag, TAG);
        for (index, c) in (0..).zip(label.chars()) {
            let start = c.to_digit(10).unwrap_or(10) as usize * GLYPH_WIDTH;
            let glyph = GLYPHS.iter().map(|row| &row[start..start + GLYPH_WIDTH]);
            stamp(bitmap, (tag.x + 2 + index * ADVANCE, tag.y + 2), glyph, WHITE);
        }
    }
}

/// A box that has no free corner gets none: two tags that overlap read as a third ref.
fn tags(labels: &[Label], room: (i32, i32)) -> Vec<(&str, Rect)> {
    let mut tags: Vec<(_, Rect)> = vec![];
    for &Label { reference: ref label, bounds, is_cut } in labels {
        let (width, height) = (ADVANCE * label.len() as i32 + 3, GLYPHS.len() as i32 + 4);
        let (right, bottom) = (bounds.x.max(bounds.right() - width), bounds.y.max(bounds.bottom() - height));
        let free = [(bounds.x, bounds.y), (right, bounds.y), (bounds.x, bottom), (right, bottom)]
            .into_iter()
            .take(if is_cut { 1 } else { 4 })
            .map(|(x, y)| Rect::new(x.min(room.0 - width).max(0), y.min(room.1 - height).max(0), width, height))
            .find(|tag| tags.iter().all(|(_, other)| other.intersection(*tag).is_none()));
        tags.extend(free.map(|tag| (label.as_str(), tag)));
    }
    tags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_takes_a_free_corner_or_none() {
        let label = |bounds, is_cut| Label { reference: "e1".into(), bounds, is_cut };
        let [outer, cut] = [false, true].map(|is_cut| label(Rect::new(10, 10, 100, 40), is_cut));
        let places = |labels: &[_]| Vec::from_iter(tags(labels, (200, 200)).iter().map(|(_, tag)| (tag.x, tag.y)));
        assert_eq!(places(&[outer.clone(), outer, cut, label(Rect::new(12, 12, 8, 8), false)]), [(10, 10), (93, 10)]);
        assert_eq!(places(&[label(Rect::new(195, 195, 5, 5), false)]), [(183, 187)]);
    }
}
