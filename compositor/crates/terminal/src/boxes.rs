//! Lines, blocks and Braille. A font's own leave gaps between cells.

use agentcomp_protocol::Rect;

/// For U+2500 to U+257F, the arms that go up, right, down and left: none, light, heavy or double.
/// Dashes are drawn whole and arcs as corners. Diagonals are left to the font.
const ARMS: [&str; 8] = [
    "0101 0202 1010 2020 0101 0202 1010 2020 0101 0202 1010 2020 0110 0210 0120 0220",
    "0011 0012 0021 0022 1100 1200 2100 2200 1001 1002 2001 2002 1110 1210 2110 1120",
    "2120 2210 1220 2220 1011 1012 2011 1021 2021 2012 1022 2022 0111 0112 0211 0212",
    "0121 0122 0221 0222 1101 1102 1201 1202 2101 2102 2201 2202 1111 1112 1211 1212",
    "2111 1121 2121 2112 2211 1122 1221 2212 1222 2122 2221 2222 0101 0202 1010 2020",
    "0303 3030 0310 0130 0330 0013 0031 0033 1300 3100 3300 1003 3001 3003 1310 3130",
    "3330 1013 3031 3033 0313 0131 0333 1303 3101 3303 1313 3131 3333 0110 0011 1001",
    "1100 0000 0000 0000 0001 1000 0100 0010 0002 2000 0200 0020 0201 1020 0102 2010",
];

/// For U+2596 to U+259F, the quarters that are filled. The bits go in reading order.
const QUARTERS: [u8; 10] = [0b0100, 0b1000, 0b0001, 0b1101, 0b1001, 0b0111, 0b1011, 0b0010, 0b0110, 0b1110];

/// The boxes that make up a character in a cell of this many pixels, and how strong they are, of 255.
pub fn shapes(c: char, (width, height): (i32, i32)) -> Option<(Vec<Rect>, u8)> {
    let (code, whole) = (u32::from(c) as i32, Rect::new(0, 0, width, height));
    // In eighths of the cell.
    let part = |left: i32, top: i32, right: i32, bottom: i32| {
        let [left, top, right, bottom] =
            [left * width, top * height, right * width, bottom * height].map(|at| (at + 4) / 8);
        Rect::new(left, top, right - left, bottom - top)
    };
    let boxes = match code {
        0x2500..=0x257f => lines(
            ARMS[(code as usize - 0x2500) / 16].split(' ').nth(code as usize % 16).filter(|&arms| arms != "0000")?,
            whole,
        ),
        0x2580 => vec![part(0, 0, 8, 4)],
        0x2581..=0x2588 => vec![part(0, 0x2588 - code, 8, 8)],
        0x2589..=0x258f => vec![part(0, 0, 0x2590 - code, 8)],
        0x2590 => vec![part(4, 0, 8, 8)],
        0x2591..=0x2593 => return Some((vec![whole], 64 * (code - 0x2590) as u8)),
        0x2594 => vec![part(0, 0, 8, 1)],
        0x2595 => vec![part(7, 0, 8, 8)],
        0x2596..=0x259f => {
            let filled = (0..4).filter(|bit| QUARTERS[code as usize - 0x2596] >> bit & 1 == 1);
            filled.map(|bit| part(bit % 2 * 4, bit / 2 * 4, bit % 2 * 4 + 4, bit / 2 * 4 + 4)).collect()
        }
        0x2800..=0x28ff => {
            let (dots, side) = ([(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)], (width / 4).max(1));
            let dot = |(x, y): (i32, i32)| {
                Rect::new(width * (2 * x + 1) / 4 - side / 2, height * (2 * y + 1) / 8 - side / 2, side, side)
            };
            (0..8).filter(|bit| code >> bit & 1 == 1).map(|bit| dot(dots[bit])).collect()
        }
        _ => return None,
    };
    Some((boxes, 255))
}

fn lines(arms: &str, cell: Rect) -> Vec<Rect> {
    let (weights, thin) =
        (arms.bytes().map(|digit| i32::from(digit - b'0')).collect::<Vec<_>>(), (cell.width / 8).max(1));
    let centre = Rect::new((cell.width - thin) / 2, (cell.height - thin) / 2, thin, thin);
    let mut boxes = vec![];
    for (arm, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight > 0) {
        let (ahead, end) =
            ([(0, -1), (1, 0), (0, 1), (-1, 0)][arm], [0, cell.width - thin, cell.height - thin, 0][arm]);
        let strokes: &[i32] = [&[0][..], &[-1, 0, 1], &[-1, 1]][weight as usize - 1];
        for &side in strokes {
            // Where double lines meet, the inner stroke stops short and the outer one goes past.
            let beside = weights[(arm as i32 + 4 + side) as usize % 4];
            let is_crossed = weights[(arm + 1) % 4].max(weights[(arm + 3) % 4]) > 1;
            let start = if weight == 3 && beside == 3 { 1 } else { -i32::from(is_crossed) };
            let from =
                centre.moved(thin * (ahead.0 * start - ahead.1 * side), thin * (ahead.1 * start + ahead.0 * side));
            boxes.push(from.union(if ahead.0 == 0 { Rect { y: end, ..from } } else { Rect { x: end, ..from } }));
        }
    }
    boxes
}
