//! From the grid to pixels. Only the rows that differ from what a buffer has are drawn.

use std::collections::HashMap;

use agentcomp_protocol::{Rect, Result};
use agentcomp_ui::{
    buffers::Buffers,
    link::Link,
    paint::{Fonts, Image, Pen, mix},
    pane::Pane,
};
use alacritty_terminal::{
    index::{Column, Line, Point},
    term::cell::{Cell, Flags},
    vte::ansi::{Color, CursorShape, Rgb},
};

use super::{
    CELL, boxes, cell_box,
    grid::{Grid, characters},
    palette::{PAPER, colour},
};

/// A font of this size is as wide as a cell. The baseline is measured from a cell's top.
const FONT_SIZE: f32 = 15.0;
const BASELINE: i32 = 14;
const MAX_GLYPHS: usize = 4096;

/// All that decides a cell's pixels.
#[derive(Clone, PartialEq)]
struct Look {
    cell: Cell,
    ink: u32,
    paper: u32,
    cursor: Option<CursorShape>,
}

pub struct Painter {
    fonts: Fonts,
    glyphs: HashMap<(String, u16), Image>,
    /// Each with its rows, and the same for what the display has.
    buffers: Buffers<Vec<Vec<Look>>>,
    shown: Vec<Vec<Look>>,
    scale: f64,
}

fn looks(grid: &Grid) -> Vec<Vec<Look>> {
    let (term, cursor) = (&grid.term, grid.cursor());
    let selection = term.selection.as_ref().and_then(|selection| selection.to_range(term));
    let rgb = |of| match of {
        Color::Named(name) => colour(term.colors(), name as usize),
        Color::Indexed(index) => colour(term.colors(), index.into()),
        Color::Spec(Rgb { r, g, b }) => u32::from_be_bytes([0, r, g, b]),
    };
    let look = |row: usize, column: usize, cell: &Cell| {
        let cursor =
            (cursor.visible && (cursor.row, cursor.column) == (row, column)).then(|| term.cursor_style().shape);
        let point = Point::new(Line(row as i32 - term.grid().display_offset() as i32), Column(column));
        let is_inverse = cell.flags.contains(Flags::INVERSE)
            ^ (cursor == Some(CursorShape::Block))
            ^ selection.is_some_and(|range| range.contains(point));
        let (ink, paper) = if is_inverse { (rgb(cell.bg), rgb(cell.fg)) } else { (rgb(cell.fg), rgb(cell.bg)) };
        let strength = if cell.flags.contains(Flags::HIDDEN) {
            0
        } else if cell.flags.contains(Flags::DIM) {
            160
        } else {
            255
        };
        Look { cell: cell.clone(), ink: if strength == 255 { ink } else { mix(paper, ink, strength) }, paper, cursor }
    };
    (0..grid.size().1)
        .map(|row| grid.row(row as i32).iter().enumerate().map(|(column, cell)| look(row, column, cell)).collect())
        .collect()
}

impl Painter {
    pub fn new() -> Result<Self> {
        Ok(Self {
            fonts: Fonts::load()?,
            glyphs: HashMap::new(),
            buffers: Buffers::default(),
            shown: vec![],
            scale: 0.0,
        })
    }

    /// Attaches a buffer with the grid. Returns false if there is none free.
    pub fn draw(&mut self, link: &Link, pane: &Pane, grid: &Grid, (width, height): (i32, i32)) -> Result<bool> {
        let (scale, rows) = (pane.scale(link), looks(grid));
        let bounds = Rect::new(0, 0, width, height).scaled(scale);
        let is_new = (self.buffers.bounds, self.scale) != (bounds, scale);
        if std::mem::replace(&mut self.scale, scale) != scale || self.glyphs.len() > MAX_GLYPHS {
            self.glyphs.clear();
        }
        let Some(free) = self.buffers.free(link, bounds)? else { return Ok(false) };
        let slot = &mut self.buffers.slots[free];
        let old = slot.note.take().unwrap_or_default();
        let mut canvas = Canvas { pixels: slot.pixels(), bounds };
        if old.is_empty() {
            canvas.fill(bounds, PAPER, 255);
        }
        for (row, line) in rows.iter().enumerate().filter(|(row, line)| old.get(*row) != Some(line)) {
            let area = |column, count| cell_box(column, row, count).scaled(scale);
            let mut column = 0;
            for run in line.chunk_by(|a, b| a.paper == b.paper) {
                canvas.fill(area(column, run.len()), run[0].paper, 255);
                column += run.len();
            }
            for (column, look) in line.iter().enumerate() {
                let cells = if look.cell.flags.contains(Flags::WIDE_CHAR) { 2 } else { 1 };
                if look.cell.flags.contains(Flags::WIDE_CHAR) && look.cursor.is_some() {
                    canvas.fill(area(column, 2), look.paper, 255);
                }
                if let Some((shapes, strength)) =
                    boxes::shapes(look.cell.c, (area(column, 1).width, area(column, 1).height))
                {
                    shapes.into_iter().for_each(|shape| {
                        canvas.fill(shape.moved(area(column, 1).x, area(column, 1).y), look.ink, strength)
                    });
                } else if look.cell.extra.is_some() || !matches!(look.cell.c, ' ' | '\t') {
                    let style = look.cell.flags & (Flags::BOLD_ITALIC | Flags::WIDE_CHAR);
                    let glyph = self
                        .glyphs
                        .entry((characters(&look.cell).collect(), style.bits()))
                        .or_insert_with_key(|(text, _)| glyph(&mut self.fonts, text, style, scale));
                    canvas.stamp(glyph, area(column, (cells + 1).min(line.len() - column)), look.ink);
                }
                decorations(look, area(column, 1), scale).for_each(|line| canvas.fill(line, look.ink, 255));
            }
        }
        let changed = (0..rows.len()).filter(|&row| self.shown.get(row) != rows.get(row));
        let damage = if is_new {
            Some(bounds)
        } else {
            changed.map(|row| cell_box(0, row, rows[row].len()).scaled(scale)).reduce(Rect::union)
        };
        slot.attach(&pane.surface, damage.as_slice());
        (slot.note, self.shown) = (Some(rows.clone()), rows);
        Ok(true)
    }
}

/// In white, with a cell's room to spare for what leans or is too wide.
fn glyph(fonts: &mut Fonts, text: &str, style: Flags, scale: f64) -> Image {
    let room = if style.contains(Flags::WIDE_CHAR) { 2 * CELL.0 } else { CELL.0 };
    let mut pen = Pen {
        bold: style.contains(Flags::BOLD),
        italic: style.contains(Flags::ITALIC),
        fixed: true,
        ..Pen::new(FONT_SIZE, 0xff_ff_ff)
    };
    // One from another font may not fit.
    let width = fonts.width(text, pen, scale);
    pen.size *= (room as f32 / (width - 1).max(1) as f32).min(1.0);
    let mut image = Image::new((room + CELL.0, CELL.1), scale);
    fonts.write(&mut image, text, pen, ((room - width).max(0) / 2, BASELINE), None);
    image
}

fn decorations(look: &Look, cell: Rect, scale: f64) -> impl Iterator<Item = Rect> {
    let (thin, flags) = (scale.round() as i32, look.cell.flags);
    let across = move |at: i32, thickness| Rect { y: cell.y + cell.height * at / CELL.1, height: thickness, ..cell };
    let lines = [
        (flags.intersects(Flags::ALL_UNDERLINES), across(BASELINE + 1, thin)),
        (flags.contains(Flags::STRIKEOUT), across(CELL.1 / 2, thin)),
        (look.cursor == Some(CursorShape::Underline), across(CELL.1 - 2, thin)),
        (look.cursor == Some(CursorShape::Beam), Rect { width: 2 * thin, ..cell }),
    ];
    lines.into_iter().filter_map(|(is_drawn, line)| is_drawn.then_some(line))
}

struct Canvas<'a> {
    pixels: &'a mut [u32],
    bounds: Rect,
}

impl Canvas<'_> {
    fn rows(&mut self, area: Rect) -> impl Iterator<Item = &mut [u32]> {
        let area = area.intersection(self.bounds).unwrap_or_default();
        let rows =
            self.pixels.chunks_exact_mut(self.bounds.width as usize).skip(area.y as usize).take(area.height as usize);
        rows.map(move |row| &mut row[area.x as usize..area.right() as usize])
    }

    fn fill(&mut self, area: Rect, colour: u32, strength: u8) {
        for row in self.rows(area) {
            if strength == 255 {
                row.fill(colour)
            } else {
                row.iter_mut().for_each(|pixel| *pixel = mix(*pixel, colour, strength))
            }
        }
    }

    /// What is white takes the ink, and an emoji keeps its colours.
    fn stamp(&mut self, glyph: &Image, area: Rect, ink: u32) {
        for (row, source) in self.rows(area).zip(glyph.pixels.chunks_exact(glyph.bounds.width as usize)) {
            for (pixel, &dot) in row.iter_mut().zip(source).filter(|(_, dot)| **dot != 0) {
                let cover = (dot >> 24) as u8;
                *pixel = if dot == u32::from(cover) * 0x0101_0101 {
                    mix(*pixel, ink, cover)
                } else {
                    mix(*pixel, 0, cover).wrapping_add(dot)
                };
            }
        }
    }
}
