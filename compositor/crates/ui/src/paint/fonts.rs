//! Text in the system's fonts.

use agentcomp_protocol::{Result, bail};
use cosmic_text::{
    Align, Attrs, Buffer, CacheKeyFlags, Color, Ellipsize, EllipsizeHeightLimit, Family, FontSystem, Hinting, Metrics,
    Shaping, SwashCache, Weight,
};

use super::Image;

/// Best first.
const FAMILIES: [&str; 6] = ["Inter", "Adwaita Sans", "Noto Sans", "Cantarell", "Liberation Sans", "DejaVu Sans"];

const FIXED_FAMILIES: [&str; 4] = ["DejaVu Sans Mono", "Liberation Mono", "Noto Sans Mono", "Adwaita Mono"];

pub struct Fonts {
    system: FontSystem,
    glyphs: SwashCache,
}

#[derive(Clone, Copy)]
pub struct Pen {
    pub size: f32,
    pub bold: bool,
    pub italic: bool,
    /// Whether all letters have one width.
    pub fixed: bool,
    /// Extra space between letters, as a part of the size.
    pub tracking: f32,
    pub colour: u32,
}

impl Pen {
    pub const fn new(size: f32, colour: u32) -> Self {
        Self { size, bold: false, italic: false, fixed: false, tracking: 0.0, colour }
    }

    pub const fn bold(self) -> Self {
        Self { bold: true, ..self }
    }
}

impl Fonts {
    /// This reads the head of every font, so it blocks for a while.
    pub fn load() -> Result<Self> {
        let mut system = FontSystem::new();
        let installed: Vec<_> = system.db().faces().filter_map(|face| Some(&face.families.first()?.0[..])).collect();
        let Some(family) = FAMILIES
            .iter()
            .find(|family| installed.contains(family))
            .or(installed.first())
            .map(|name| name.to_string())
        else {
            bail!(Failed, "no font is installed, so no text can be drawn; `doctor` names a package");
        };
        let fixed = FIXED_FAMILIES.iter().find(|family| installed.contains(family)).map(ToString::to_string);
        system.db_mut().set_sans_serif_family(family);
        fixed.into_iter().for_each(|family| system.db_mut().set_monospace_family(family));
        Ok(Self { system, glyphs: SwashCache::new() })
    }

    fn set(&mut self, text: &str, pen: Pen, scale: f64, room: Option<i32>) -> Buffer {
        let size = pen.size * scale as f32;
        let mut buffer = Buffer::new_empty(Metrics::new(size, 2.0 * size));
        buffer.set_hinting(Hinting::Enabled);
        buffer.set_size(room.map(|room| (f64::from(room) * scale) as f32), None);
        buffer.set_ellipsize(Ellipsize::End(EllipsizeHeightLimit::Lines(1)));
        let weight = if pen.bold { Weight::BOLD } else { Weight::NORMAL };
        let attrs = Attrs::new()
            .family(if pen.fixed { Family::Monospace } else { Family::SansSerif })
            .weight(weight)
            .letter_spacing(pen.tracking);
        let attrs = if pen.italic { attrs.cache_key_flags(CacheKeyFlags::FAKE_ITALIC) } else { attrs };
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        buffer.set_text(&agentcomp_protocol::text::printable(&line), &attrs, Shaping::Advanced, Some(Align::Left));
        buffer.shape_until_scroll(&mut self.system, false);
        buffer
    }

    /// The logical width of a line.
    pub fn width(&mut self, text: &str, pen: Pen, scale: f64) -> i32 {
        let width = self.set(text, pen, scale, None).layout_runs().next().map_or(0.0, |run| run.line_w);
        (f64::from(width) / scale).ceil() as i32
    }

    /// Writes one line from a point on its baseline, and cuts it with an ellipsis to fit `room`.
    pub fn write(&mut self, image: &mut Image, text: &str, pen: Pen, (x, y): (i32, i32), room: Option<i32>) {
        let mut buffer = self.set(text, pen, image.scale, room);
        let baseline = buffer.layout_runs().next().map_or(0, |run| run.line_y as i32);
        let (x, y) =
            ((f64::from(x) * image.scale).round() as i32, (f64::from(y) * image.scale).round() as i32 - baseline);
        buffer.draw(&mut self.system, &mut self.glyphs, Color(0xff00_0000 | pen.colour), |dx, dy, _, _, colour| {
            image.blend((x + dx, y + dy), colour.0, colour.a());
        });
    }
}
