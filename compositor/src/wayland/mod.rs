//! The Wayland server that apps connect to. Smithay wants all of its state in one type, which the modules here extend.

pub mod capture;
pub mod globals;
pub mod handlers;
pub mod peer;
pub mod scene;
pub mod seat;
pub mod xwm;

use std::{
    cell::{RefCell, RefMut},
    io,
    os::unix::net::UnixStream,
    rc::Rc,
    sync::Arc,
    time::Instant,
};

use agentcomp_protocol::{Error, Result, Size, WindowId, action::Button};
use smithay::reexports::wayland_server::{Client, Display, DisplayHandle};

use self::{
    capture::{Ahead, Canvas},
    globals::Protocols,
    handlers::{Clipboard, TextInputs},
    peer::Peer,
    scene::{FrameClock, Recipient, Scene},
    seat::{Devices, Switch},
};

/// How much may wait for an app that does not read, before it is disconnected.
const OUTGOING_BYTES: usize = 4 << 20;

pub struct Compositor {
    pub(crate) display: DisplayHandle,
    pub(crate) protocols: Protocols,
    pub(crate) scene: Scene,
    pub(crate) frames: FrameClock,
    pub(crate) canvas: Canvas,
    pub(crate) ahead: Option<Ahead>,
    pub(crate) devices: Devices,
    pub(crate) text_inputs: TextInputs,
    pub(crate) clipboard: Clipboard,
    pub(crate) x11: Option<xwm::Bridge>,
}

/// The connections of a [`Compositor`]'s apps.
pub type Server = Display<Compositor>;

/// The compositor, as the other layers share it.
#[derive(Clone)]
pub struct Shared(pub Rc<RefCell<Compositor>>);

impl Shared {
    /// The compositor, with its layout up to date. Never hold it across an await.
    pub fn get(&self) -> RefMut<'_, Compositor> {
        let mut compositor = self.0.borrow_mut();
        compositor.arrange();
        compositor
    }
}

impl Compositor {
    pub fn new(size: Size, scale: f64, shells: bool) -> Result<(Self, Server)> {
        let server = Server::new().map_err(Error::cannot("start a Wayland display"))?;
        let display = server.handle();
        display.set_default_max_buffer_size(OUTGOING_BYTES);
        let mut protocols = Protocols::new(&display, shells);
        let compositor = Self {
            devices: Devices::new(&display, &mut protocols.seats),
            scene: Scene::new(&display, size, scale),
            frames: FrameClock::new(),
            canvas: Canvas::default(),
            ahead: None,
            text_inputs: TextInputs::default(),
            clipboard: Clipboard::default(),
            x11: None,
            protocols,
            display,
        };
        Ok((compositor, server))
    }

    pub fn connect(&mut self, stream: UnixStream) -> io::Result<Client> {
        self.devices.keyboard().map_err(io::Error::other)?;
        let peer = Peer::new(&stream)?;
        self.display.insert_client(stream, Arc::new(peer))
    }

    /// Puts the window with this surface at a logical position.
    pub fn move_window(&mut self, client: &Client, surface: u32, position: (i32, i32)) {
        if let Ok(surface) = client.object_from_protocol_id(&self.display, surface) {
            self.scene.put(&surface, None, Some(position));
        }
    }

    /// Asks a window to close, and returns its app.
    pub(crate) fn close(&self, id: WindowId) -> Option<Recipient> {
        let window = self.scene.window(id)?;
        window.close().zip(self.x11.as_ref()).inspect(|(id, bridge)| bridge.close(*id));
        window.app()
    }

    pub fn set_button(&mut self, button: Button, down: bool) {
        self.set(Switch::Button(button), down);
    }

    /// Draws the conclusions from what apps and steps have done, and sends them out.
    /// Returns when it next has to be called, if nothing else happens.
    pub fn refresh(&mut self) -> Option<Instant> {
        self.arrange();
        let due = self.frames.tick().into_iter().chain(self.tend_loan()).min();
        self.instruct_x11();
        let _ = self.display.flush_clients();
        due
    }

    pub(crate) fn arrange(&mut self) {
        if self.scene.arrange() {
            self.follow_scene();
        }
    }

    /// Brings the picture up to date, and returns how many times it has been seen to change.
    pub(crate) fn compose(&mut self) -> u64 {
        let changes = self.canvas.compose(&self.scene, false);
        self.canvas.forget_slight();
        changes
    }
}
