//! The terminal's colours.

use alacritty_terminal::{
    term::color::Colors,
    vte::ansi::{NamedColor, Rgb},
};

pub const PAPER: u32 = 0x16_18_1d;
const INK: u32 = 0xdc_df_e4;
const PALETTE: [u32; 16] = [
    0x16_18_1d, 0xe0_55_61, 0x6f_bf_63, 0xd9_b3_4f, 0x4f_8f_e8, 0xc0_70_d8, 0x42_b3_c2, 0xc8_cc_d4, 0x6b_72_80,
    0xff_7b_86, 0x95_e0_88, 0xf5_d4_76, 0x7c_b4_ff, 0xde_9b_f0, 0x6c_d9_e6, 0xff_ff_ff,
];

/// By its number among the 256, or that of a [`NamedColor`]. The program may have changed it.
pub fn colour(changed: &Colors, index: usize) -> u32 {
    let level = |step: usize| if step == 0 { 0 } else { 55 + 40 * step as u32 };
    match (changed[index.min(NamedColor::Cursor as usize)], index) {
        (Some(Rgb { r, g, b }), _) => u32::from_be_bytes([0, r, g, b]),
        (_, 0..16) => PALETTE[index],
        (_, 16..232) => level((index - 16) / 36) << 16 | level((index - 16) / 6 % 6) << 8 | level((index - 16) % 6),
        (_, 232..256) => (8 + 10 * (index as u32 - 232)) * 0x01_01_01,
        _ if index == NamedColor::Background as usize => PAPER,
        _ => INK,
    }
}
