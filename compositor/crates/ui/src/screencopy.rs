//! Copying the host's screens.
//!
//! Each has a standing request, which is answered when it next changes. To know that nothing is still to come, we also
//! ask for one pixel whether it has changed or not. The host answers both as it draws a frame.

use std::sync::{Arc, Mutex};

use agentcomp_protocol::{Rect, Result, bail};
use memmap2::MmapMut;
use smithay::reexports::pixman::FormatCode;
use wayland_client::{
    Connection, Dispatch, QueueHandle, WEnum,
    protocol::{wl_buffer::WlBuffer, wl_output::WlOutput, wl_shm::Format},
};
use wayland_protocols::xdg::xdg_output::zv1::client::{zxdg_output_manager_v1::ZxdgOutputManagerV1, zxdg_output_v1};
use wayland_protocols_wlr::screencopy::v1::client::{
    zwlr_screencopy_frame_v1::{self, Flags, ZwlrScreencopyFrameV1},
    zwlr_screencopy_manager_v1::ZwlrScreencopyManagerV1,
};

use crate::{
    buffers,
    events::{Heard, Output, hear, overhear},
    link::Link,
};

overhear!(ZwlrScreencopyManagerV1, ZxdgOutputManagerV1);

hear!(zxdg_output_v1::ZxdgOutputV1, WlOutput, |heard, _, proxy, _| {
    Said::LogicalPosition { x, y } => place(heard, proxy, |area| (area.x, area.y) = (x, y)),
    Said::LogicalSize { width, height } => place(heard, proxy, |area| (area.width, area.height) = (width, height)),
});

/// A copy also fails when its screen changes its mode, and the next one then works.
const MAX_FAILURES: u32 = 8;

fn place(heard: &mut Heard, proxy: &WlOutput, change: impl FnOnce(&mut Rect)) {
    if let Some(output) = heard.outputs.iter_mut().find(|output| output.proxy == *proxy) {
        change(&mut output.area);
    }
}

hear!(zwlr_screencopy_frame_v1::ZwlrScreencopyFrameV1, Arc<Mutex<Told>>, |_, _, told, _| {
    Said::Buffer { format, width, height, stride } => tell(told, |told| told.shape = Some(Shape { format, width, height, stride })),
    Said::Flags { flags: WEnum::Value(flags) } => tell(told, |told| told.is_inverted = flags.contains(Flags::YInvert)),
    Said::Ready { .. } => tell(told, |told| told.is_copied = Some(true)),
    Said::Failed => tell(told, |told| told.is_copied = Some(false)),
});

fn tell(told: &Mutex<Told>, change: impl FnOnce(&mut Told)) {
    let _ = told.lock().map(|mut told| change(&mut told));
}

#[derive(Clone, Copy, Default)]
pub struct Told {
    shape: Option<Shape>,
    is_inverted: bool,
    is_copied: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
struct Shape {
    format: WEnum<Format>,
    width: u32,
    height: u32,
    stride: u32,
}

impl Shape {
    fn formats(self) -> Result<(Format, FormatCode)> {
        let (format, code, bytes) = match self.format {
            WEnum::Value(format @ (Format::Xrgb8888 | Format::Argb8888)) => (format, FormatCode::X8R8G8B8, 4),
            WEnum::Value(format @ (Format::Xbgr8888 | Format::Abgr8888)) => (format, FormatCode::X8B8G8R8, 4),
            WEnum::Value(format @ (Format::Xrgb2101010 | Format::Argb2101010)) => (format, FormatCode::X2R10G10B10, 4),
            WEnum::Value(format @ (Format::Xbgr2101010 | Format::Abgr2101010)) => (format, FormatCode::X2B10G10R10, 4),
            WEnum::Value(format @ Format::Rgb888) => (format, FormatCode::R8G8B8, 3),
            WEnum::Value(format @ Format::Bgr888) => (format, FormatCode::B8G8R8, 3),
            other => bail!(Failed, "the desktop copies its screen as {other:?}, which we cannot read"),
        };
        if u64::from(self.stride) < u64::from(self.width) * bytes
            || self.stride.checked_mul(self.height).is_none_or(|all| all > 1 << 30)
        {
            bail!(Failed, "the desktop named a buffer that cannot hold its screen");
        }
        Ok((format, code))
    }
}

/// One request for a copy at a time, and the memory for it.
#[derive(Default)]
struct Tap {
    /// The request, what has been said of it, and whether it has been given the buffer.
    request: Option<(ZwlrScreencopyFrameV1, Arc<Mutex<Told>>, bool)>,
    memory: Option<(Shape, MmapMut, WlBuffer)>,
}

impl Tap {
    fn ask(&mut self, request: impl FnOnce(Arc<Mutex<Told>>) -> ZwlrScreencopyFrameV1) {
        let told = Arc::<Mutex<Told>>::default();
        self.request.get_or_insert_with(|| (request(told.clone()), told, false));
    }

    /// Takes the request as far as it can go, and returns its end.
    fn advance(&mut self, link: &Link, on_change: bool) -> Result<Option<Told>> {
        let Some((frame, told, has_buffer)) = &mut self.request else { return Ok(None) };
        let told = told.lock().map(|told| *told).unwrap_or_default();
        if told.is_copied.is_some() {
            frame.destroy();
            self.request = None;
            return Ok(Some(told));
        }
        let Some(shape) = told.shape.filter(|_| !*has_buffer) else { return Ok(None) };
        self.memory.take_if(|(old, ..)| *old != shape).inspect(|(.., buffer)| buffer.destroy());
        let is_new = self.memory.is_none();
        if is_new {
            let size = (shape.width as i32, shape.height as i32);
            let (memory, buffer) =
                buffers::allocate(link, size, shape.stride as i32, shape.formats()?.0, Arc::default())?;
            self.memory = Some((shape, memory, buffer));
        }
        if let Some((.., buffer)) = &self.memory {
            if on_change && !is_new { frame.copy_with_damage(buffer) } else { frame.copy(buffer) }
        }
        *has_buffer = true;
        Ok(None)
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.request.iter().for_each(|(frame, ..)| frame.destroy());
        self.memory.iter().for_each(|(.., buffer)| buffer.destroy());
    }
}

struct Screen {
    output: WlOutput,
    whole: Tap,
    pixel: Tap,
    /// The look that the pixel has been asked for in, and the last one that it has come in.
    asked: u64,
    answered: u64,
    failures: u32,
}

/// A screen's pixels as its panel has them: turned as the output is, and from some renderers upside down.
pub struct Pixels<'a> {
    pub bytes: &'a [u8],
    pub format: FormatCode,
    pub size: (usize, usize),
    pub is_inverted: bool,
    pub output: &'a Output,
}

pub struct Screencopy {
    copier: ZwlrScreencopyManagerV1,
    placer: ZxdgOutputManagerV1,
    screens: Vec<Screen>,
    /// The newest look that is wanted.
    wanted: u64,
}

impl Screencopy {
    pub fn bind(link: &Link) -> Result<Self> {
        Ok(Self { copier: link.needed(2..=2)?, placer: link.needed(1..=1)?, screens: vec![], wanted: 0 })
    }

    /// Has the host say where new screens are.
    pub fn follow_outputs(&mut self, link: &Link) {
        self.screens.retain(|screen| link.outputs().any(|output| *output == screen.output));
        for output in link.outputs() {
            if self.screens.iter().all(|screen| screen.output != *output) {
                self.placer.get_xdg_output(output, &link.handle, output.clone());
                self.screens.push(Screen {
                    output: output.clone(),
                    whole: Tap::default(),
                    pixel: Tap::default(),
                    asked: 0,
                    answered: 0,
                    failures: 0,
                });
            }
        }
    }

    /// Forgets all that it has copied.
    pub fn shut(&mut self) {
        for screen in &mut self.screens {
            (screen.whole, screen.pixel, screen.asked, screen.failures) =
                (Tap::default(), Tap::default(), screen.answered, 0);
        }
    }

    /// Asks for a frame of each screen that is drawn after now. [`Screencopy::has_seen`] takes the result.
    pub fn look(&mut self) -> u64 {
        self.wanted += 1;
        self.wanted
    }

    pub fn has_seen(&self, look: u64) -> bool {
        self.screens.iter().all(|screen| screen.answered >= look)
    }

    /// Whether the host would have told us of any change.
    pub fn are_open(&self) -> bool {
        self.screens.iter().all(|screen| screen.whole.request.is_some())
    }

    /// Passes on each screen that has been copied.
    pub fn advance(&mut self, link: &Link, keep_open: bool, mut take: impl FnMut(Pixels)) -> Result<()> {
        for (screen, output) in self.screens.iter_mut().zip(&link.heard.outputs) {
            let (whole, pixel) = (screen.whole.advance(link, true)?, screen.pixel.advance(link, false)?);
            if let (Some(Told { is_copied: Some(true), is_inverted, .. }), Some((shape, bytes, _))) =
                (whole, &screen.whole.memory)
            {
                let (format, size) = (shape.formats()?.1, (shape.width as usize, shape.height as usize));
                take(Pixels { bytes, format, size, is_inverted, output });
            }
            let has_failed = [whole, pixel].iter().flatten().any(|told| told.is_copied == Some(false));
            if has_failed {
                screen.failures += 1;
            } else if pixel.is_some() {
                (screen.answered, screen.failures) = (screen.asked, 0);
            }
            if screen.failures > MAX_FAILURES {
                bail!(Failed, "the desktop refuses to copy a screen, which may be off");
            }
            let is_behind = screen.answered < self.wanted;
            if keep_open || is_behind {
                screen.whole.ask(|told| self.copier.capture_output(0, &screen.output, &link.handle, told));
            }
            if is_behind && screen.pixel.request.is_none() {
                screen.asked = self.wanted;
                screen
                    .pixel
                    .ask(|told| self.copier.capture_output_region(0, &screen.output, 0, 0, 2, 2, &link.handle, told));
            }
        }
        Ok(())
    }
}
