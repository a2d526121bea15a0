//! Watching one pixel of a wlroots compositor's screen.

use std::{
    fs::File,
    os::{
        fd::AsFd,
        unix::{fs::FileExt, net::UnixStream},
    },
};

use agentcomp_tests::{Desk, wire::memory};
use wayland_client::{
    Connection, Dispatch, EventQueue, QueueHandle, delegate_noop,
    globals::{GlobalListContents, registry_queue_init},
    protocol::{
        wl_buffer::WlBuffer,
        wl_output::WlOutput,
        wl_registry::{self, WlRegistry},
        wl_shm::{Format, WlShm},
        wl_shm_pool::WlShmPool,
    },
};
use wayland_protocols_wlr::screencopy::v1::client::{
    zwlr_screencopy_frame_v1::{Event, ZwlrScreencopyFrameV1},
    zwlr_screencopy_manager_v1::ZwlrScreencopyManagerV1,
};

pub struct Eye {
    queue: EventQueue<Seen>,
    manager: ZwlrScreencopyManagerV1,
    output: WlOutput,
    buffer: WlBuffer,
    memory: File,
}

struct Seen(bool);

impl Eye {
    pub fn new(desk: &Desk) -> Self {
        let connection = Connection::from_socket(UnixStream::connect(desk.path("run/wayland-1")).unwrap()).unwrap();
        let (globals, queue) = registry_queue_init::<Seen>(&connection).unwrap();
        let (handle, memory) = (queue.handle(), memory(4));
        let shm: WlShm = globals.bind(&handle, 1..=1, ()).unwrap();
        let buffer =
            shm.create_pool(memory.as_fd(), 4, &handle, ()).create_buffer(0, 1, 1, 4, Format::Xrgb8888, &handle, ());
        Self {
            manager: globals.bind(&handle, 2..=2, ()).unwrap(),
            output: globals.bind(&handle, 1..=1, ()).unwrap(),
            queue,
            buffer,
            memory,
        }
    }

    /// Returns with the first frame in which the pixel has this colour.
    pub fn wait_for(&mut self, (x, y): (i32, i32), colour: u32) {
        let mut pixel = [0; 4];
        while u32::from_ne_bytes(pixel) & 0xff_ffff != colour {
            let frame = self.manager.capture_output_region(0, &self.output, x, y, 1, 1, &self.queue.handle(), ());
            frame.copy_with_damage(&self.buffer);
            let mut seen = Seen(false);
            while !seen.0 {
                self.queue.blocking_dispatch(&mut seen).unwrap();
            }
            frame.destroy();
            self.memory.read_exact_at(&mut pixel, 0).unwrap();
        }
    }
}

impl Dispatch<ZwlrScreencopyFrameV1, ()> for Seen {
    fn event(seen: &mut Self, _: &ZwlrScreencopyFrameV1, event: Event, (): &(), _: &Connection, _: &QueueHandle<Self>) {
        assert!(!matches!(event, Event::Failed));
        seen.0 |= matches!(event, Event::Ready { .. });
    }
}

impl Dispatch<WlRegistry, GlobalListContents> for Seen {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

delegate_noop!(Seen: ignore WlBuffer);
delegate_noop!(Seen: ignore WlOutput);
delegate_noop!(Seen: ignore WlShm);
delegate_noop!(Seen: WlShmPool);
delegate_noop!(Seen: ZwlrScreencopyManagerV1);
