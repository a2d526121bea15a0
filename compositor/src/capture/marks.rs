//! What we draw over a picture on request: the pointer, and refs.

use agentcomp_protocol::Rect;

use super::picture::Bitmap;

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

/// Outlines each box, and tags its top left corner. Tags go over all of the outlines.
pub fn refs(bitmap: &mut Bitmap, labels: &[(&str, Rect)]) {
    for (_, bounds) in labels {
        bounds.edges().into_iter().for_each(|edge| bitmap.fill(edge, TAG));
    }
    let advance = GLYPH_WIDTH as i32 + 1;
    for (label, bounds) in labels {
        let (width, height) = (advance * label.len() as i32 + 3, GLYPHS.len() as i32 + 4);
        let corner = |at: i32, length: i32, room: usize| at.min(room as i32 - length).max(0);
        let tag =
            Rect::new(corner(bounds.x, width, bitmap.width), corner(bounds.y, height, bitmap.height), width, height);
        bitmap.fill(tag, TAG);
        for (index, c) in (0..).zip(label.chars()) {
            let start = c.to_digit(10).unwrap_or(10) as usize * GLYPH_WIDTH;
            let glyph = GLYPHS.iter().map(|row| &row[start..start + GLYPH_WIDTH]);
            stamp(bitmap, (tag.x + 2 + index * advance, tag.y + 2), glyph, WHITE);
        }
    }
}
