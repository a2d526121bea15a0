//! Composing surfaces with pixman.

use agentcomp_a11y::Kind;
use agentcomp_protocol::{Rect, WindowId};
use smithay::{
    backend::renderer::utils::{
        Buffer, CommitCounter, RendererSurfaceState, RendererSurfaceStateUserData, with_renderer_surface_state,
    },
    reexports::{
        pixman::{self, Filter, FormatCode, Image, Operation, Repeat},
        wayland_server::{
            Resource,
            protocol::{wl_shm::Format, wl_surface::WlSurface},
        },
    },
    utils::{Logical, Point, Rectangle, Transform},
    wayland::{
        compositor::{SurfaceData, TraversalAction, with_surface_tree_upward},
        shm::with_buffer_contents,
    },
};

use crate::wayland::scene::Scene;

const BACKGROUND: u32 = 0x20_2428;
const OUTLINE: u32 = 0x70_767c;

/// One thing to draw, in session pixels.
pub struct Element {
    area: Rect,
    /// Without a surface, it is the outline that tells a window from what is behind it.
    content: Option<Content>,
}

struct Content {
    surface: WlSurface,
    commit: CommitCounter,
    source: Rectangle<f64, Logical>,
}

/// Bottom to top: all of the scene, or one window with its popups.
pub fn elements(scene: &Scene, only: Option<WindowId>) -> Vec<Element> {
    let mut elements = vec![];
    let state = |states: &SurfaceData| {
        let state = states.data_map.get::<RendererSurfaceStateUserData>()?.lock().ok()?;
        Some((state.view()?, state.current_commit()))
    };
    for placed in scene.layout().iter().filter(|placed| only.is_none_or(|window| placed.window == window)) {
        if placed.kind == Kind::Window {
            elements.push(Element { area: scene.output().to_pixels(placed.geometry).grown(1), content: None });
        }
        with_surface_tree_upward(
            &placed.surface,
            Point::<i32, Logical>::from((placed.extent.x, placed.extent.y)),
            |_, states, &at| {
                state(states)
                    .map_or(TraversalAction::SkipChildren, |(view, _)| TraversalAction::DoChildren(at + view.offset))
            },
            |surface, states, &at| {
                let Some((view, commit)) = state(states) else { return };
                // The size is rounded apart from the position, as the app rounds its buffer's.
                let corner = scene.output().to_pixels(Rect::new(at.x, at.y, 0, 0).moved(view.offset.x, view.offset.y));
                let area = scene.output().to_pixels(Rect::new(0, 0, view.dst.w, view.dst.h)).moved(corner.x, corner.y);
                elements.push(Element {
                    area,
                    content: Some(Content { surface: surface.clone(), commit, source: view.src }),
                });
            },
            |_, _, _| true,
        );
    }
    elements
}

/// Where two lists may look different. `None` is anywhere.
pub fn damage(old: &[Element], new: &[Element]) -> Option<Vec<Rect>> {
    let mut damage = vec![];
    for index in 0..old.len().max(new.len()) {
        match (old.get(index), new.get(index)) {
            (Some(old), Some(new)) if old.is_placed_like(new) => {
                if let (Some(before), Some(now)) = (&old.content, &new.content) {
                    with_renderer_surface_state(&now.surface, |state| damage.extend(new.damage(state, before.commit)))?;
                }
            }
            (old, new) => damage.extend(old.into_iter().chain(new).map(|element| element.area)),
        }
    }
    Some(damage)
}

/// An element with all that it takes to draw it, on any thread. It keeps its app's buffer in use.
pub struct Layer {
    area: Rect,
    source: Option<(Buffer, Mapping)>,
    opaque: bool,
}

/// The affine map from a pixel of an element to one of its buffer.
type Mapping = [[f64; 3]; 3];

pub fn layers(elements: &[Element]) -> Vec<Layer> {
    let layer = |element: &Element| {
        let Some(content) = &element.content else {
            return Some(Layer { area: element.area, source: None, opaque: false });
        };
        with_renderer_surface_state(&content.surface, |state| {
            let whole = Rectangle::from_size(state.surface_size()?);
            let opaque = state.opaque_regions().unwrap_or_default().iter().any(|region| region.contains_rect(whole));
            Some(Layer { area: element.area, source: Some((state.buffer()?.clone(), element.mapping(state)?)), opaque })
        })?
    };
    elements.iter().filter_map(layer).collect()
}

/// Fills `pixels` with the part of the picture that `area` covers.
pub fn paint(layers: &[Layer], area: Rect, pixels: &mut [u32]) {
    paint_within(layers, area, area, pixels);
    // Pixman leaves the unused byte as it likes.
    pixels.iter_mut().for_each(|pixel| *pixel &= 0x00ff_ffff);
}

/// The same for just `area`, where `pixels` cover `whole`.
pub fn paint_within(layers: &[Layer], area: Rect, whole: Rect, pixels: &mut [u32]) {
    let lowest = layers.iter().rposition(|layer| layer.opaque && layer.area.intersection(area) == Some(area));
    let (width, height) = (whole.width as usize, whole.height as usize);
    let Ok(mut target) = Image::from_slice_mut(FormatCode::X8R8G8B8, width, height, pixels, width * 4, false) else {
        return;
    };
    let fill = |target: &mut Image, parts: &[Rect], colour: u32| {
        let visible = parts.iter().filter_map(|part| Some(part.intersection(area)?.moved(-whole.x, -whole.y)));
        let boxes: Vec<_> =
            visible.map(|r| pixman::Box32 { x1: r.x, y1: r.y, x2: r.right(), y2: r.bottom() }).collect();
        let [_, red, green, blue] = colour.to_be_bytes().map(|channel| u16::from(channel) * 0x101);
        let _ = target.fill_boxes(Operation::Src, pixman::Color::new(red, green, blue, u16::MAX), &boxes);
    };
    if lowest.is_none() {
        fill(&mut target, &[area], BACKGROUND);
    }
    for (index, layer) in layers.iter().enumerate().skip(lowest.unwrap_or(0)) {
        let Some(part) = layer.area.intersection(area) else { continue };
        let operation = if lowest == Some(index) { Operation::Src } else { Operation::Over };
        match &layer.source {
            Some(source) => layer.composite(source, operation, &mut target, whole, part),
            None => fill(&mut target, &layer.area.edges(), OUTLINE),
        }
    }
}

impl Element {
    pub fn zoomed(self, factor: f64) -> Self {
        Self { area: self.area.scaled(factor), ..self }
    }

    fn is_placed_like(&self, other: &Self) -> bool {
        let identity = |element: &Self| element.content.as_ref().map(|content| (content.surface.id(), content.source));
        self.area == other.area && identity(self) == identity(other)
    }

    fn mapping(&self, state: &RendererSurfaceState) -> Option<Mapping> {
        let (source, size) = (state.view()?.src, state.buffer_size()?.to_f64());
        let map = |x: f64, y: f64| {
            let x = source.loc.x + x * source.size.w / f64::from(self.area.width);
            let y = source.loc.y + y * source.size.h / f64::from(self.area.height);
            Point::<f64, Logical>::from((x, y)).to_buffer(
                f64::from(state.buffer_scale()),
                state.buffer_transform(),
                &size,
            )
        };
        Some(mapping_of(map))
    }

    fn damage(&self, state: &RendererSurfaceState, since: CommitCounter) -> Vec<Rect> {
        let damaged = state.damage_since(Some(since));
        let (Some([[sx, _, x], [_, sy, y], _]), Transform::Normal) = (self.mapping(state), state.buffer_transform())
        else {
            return damaged.iter().map(|_| self.area).take(1).collect();
        };
        let to_pixels = |rect: &Rectangle<i32, _>| {
            let rect = rect.to_f64();
            let scaled = [(rect.loc.x - x) / sx, (rect.loc.y - y) / sy, rect.size.w / sx, rect.size.h / sy];
            // Filtering spreads a buffer's pixel over its neighbours.
            let spread = 2 + (1.0 / sx.min(sy)).min(16_384.0) as i32;
            Rect::from(scaled.map(|n| n as i32)).moved(self.area.x, self.area.y).grown(spread)
        };
        damaged.iter().map(to_pixels).collect()
    }
}

impl Layer {
    /// A pool that its app has truncated reads as zeros, and Smithay disconnects that app.
    fn composite(
        &self,
        &(ref buffer, mapping): &(Buffer, Mapping),
        operation: Operation,
        target: &mut Image,
        area: Rect,
        part: Rect,
    ) {
        let _ = with_buffer_contents(buffer, |pool, length, data| {
            let [offset, width, height, stride] =
                [data.offset, data.width, data.height, data.stride].map(|n| n as usize);
            if offset + stride * height > length {
                return;
            }
            let format = if data.format == Format::Argb8888 { FormatCode::A8R8G8B8 } else { FormatCode::X8R8G8B8 };
            // SAFETY: the rows lie within the mapped pool, as checked above, and the guard on
            // `create_buffer` aligned them. Pixman only reads them, and only within this closure.
            let image = unsafe {
                Image::from_raw_mut(format, width, height, pool.add(offset).cast_mut().cast(), stride, false)
            };
            if let Ok(image) = image {
                blend((image, mapping, self.area), operation, target, area, part);
            }
        });
    }
}

/// Draws a `part` of an image, whose place is `place`, on a target that covers `area`.
fn blend(
    (mut image, mapping, place): (Image, Mapping, Rect),
    operation: Operation,
    target: &mut Image,
    area: Rect,
    part: Rect,
) {
    if mapping != [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]] {
        let _ = image.set_transform(pixman::Transform::new(mapping));
        let _ = image.set_filter(Filter::Bilinear, &[]);
        image.set_repeat(Repeat::Pad);
    }
    let (from, to) = (part.moved(place.x.saturating_neg(), place.y.saturating_neg()), part.moved(-area.x, -area.y));
    target.composite32(operation, &image, None, (from.x, from.y), (0, 0), (to.x, to.y), (part.width, part.height));
}

/// The mapping that agrees with an affine function.
pub fn mapping_of(map: impl Fn(f64, f64) -> Point<f64, smithay::utils::Buffer>) -> Mapping {
    let (corner, right, down) = (map(0.0, 0.0), map(1.0, 0.0), map(0.0, 1.0));
    let row = |corner: f64, right: f64, down: f64| [right - corner, down - corner, corner];
    [row(corner.x, right.x, down.x), row(corner.y, right.y, down.y), [0.0, 0.0, 1.0]]
}

/// Pixels that are no app's, and the place where they are to be drawn.
pub struct Copied<'a> {
    pub bytes: &'a [u8],
    pub format: FormatCode,
    pub size: (usize, usize),
    pub mapping: Mapping,
    pub place: Rect,
}

impl Copied<'_> {
    /// Fills `pixels` with what `area`, a part of its place, shows.
    pub fn paint(&self, area: Rect, pixels: &mut [u32]) {
        let ((width, height), columns) = (self.size, area.width as usize);
        // SAFETY: the bytes are aligned for pixels and hold `height` rows in this format, and pixman only reads them.
        let image = unsafe {
            Image::from_raw_mut(
                self.format,
                width,
                height,
                self.bytes.as_ptr().cast_mut().cast(),
                self.bytes.len() / height.max(1),
                false,
            )
        };
        let target =
            Image::from_slice_mut(FormatCode::X8R8G8B8, columns, area.height as usize, pixels, columns * 4, false);
        if let (Ok(image), Ok(mut target)) = (image, target) {
            blend((image, self.mapping, self.place), Operation::Src, &mut target, area, area);
        }
        pixels.iter_mut().for_each(|pixel| *pixel &= 0x00ff_ffff);
    }
}
