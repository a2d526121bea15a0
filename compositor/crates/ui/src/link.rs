//! Our connection to a display.

use std::{
    io,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use agentcomp_protocol::{Error, ErrorKind, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use wayland_client::{
    Connection, Dispatch, EventQueue, Proxy, QueueHandle,
    backend::WaylandError,
    protocol::{
        wl_compositor::WlCompositor, wl_data_device::WlDataDevice, wl_data_device_manager::WlDataDeviceManager,
        wl_output::WlOutput, wl_registry::WlRegistry, wl_shm::WlShm, wl_subcompositor::WlSubcompositor,
    },
};
use wayland_protocols::{
    wp::{
        fractional_scale::v1::client::wp_fractional_scale_manager_v1::WpFractionalScaleManagerV1,
        viewporter::client::wp_viewporter::WpViewporter,
    },
    xdg::shell::client::xdg_wm_base::XdgWmBase,
};

use super::{events::Heard, transfer::Transfer};

/// How long the host may take to answer.
pub const PATIENCE: Duration = Duration::from_secs(5);

pub struct Link {
    pub path: PathBuf,
    pub connection: Connection,
    queue: EventQueue<Heard>,
    pub handle: QueueHandle<Heard>,
    pub heard: Heard,
    registry: WlRegistry,
    pub compositor: WlCompositor,
    pub subcompositor: WlSubcompositor,
    pub shm: WlShm,
    pub shell: XdgWmBase,
    pub viewporter: WpViewporter,
    pub fractional: Option<WpFractionalScaleManagerV1>,
}

impl Link {
    /// For the human's display. Blocks for two round trips.
    pub fn connect(path: &Path) -> Result<Self> {
        Self::open(path, false)
    }

    pub fn open(path: &Path, may_be_a_session: bool) -> Result<Self> {
        let unreachable = |cause: &dyn std::fmt::Display| {
            let next = "run this in the human's Wayland session, or set WAYLAND_DISPLAY to its socket";
            ErrorKind::Failed.error(format!("cannot use the display {}: {cause}; {next}", path.display()))
        };
        let stream = UnixStream::connect(path).map_err(|cause| unreachable(&cause))?;
        let connection = Connection::from_socket(stream).map_err(|cause| unreachable(&cause))?;
        let (mut queue, mut heard) = (connection.new_event_queue(), Heard::default());
        let handle = queue.handle();
        let registry = connection.display().get_registry(&handle, ());
        for _ in 0..2 {
            round_trip(&connection, &mut queue, &mut heard).map_err(|cause| unreachable(&cause))?;
        }
        if !may_be_a_session && heard.outputs.iter().any(|output| output.make == super::MAKE) {
            return Err(unreachable(&"it is an agentcomp session, where an agent could press the human's buttons"));
        }
        macro_rules! needed {
            ($version:literal, $interface:ty) => {
                match heard.bind::<$interface>(&registry, &handle, $version) {
                    Some(global) => global,
                    None => return Err(unreachable(&format!("it lacks {}", <$interface>::interface().name))),
                }
            };
        }
        Ok(Self {
            compositor: needed!(4, WlCompositor),
            subcompositor: needed!(1, WlSubcompositor),
            shm: needed!(1, WlShm),
            shell: needed!(4, XdgWmBase),
            viewporter: needed!(1, WpViewporter),
            fractional: heard.bind(&registry, &handle, 1),
            path: path.into(),
            connection,
            queue,
            handle,
            heard,
            registry,
        })
    }

    /// A global at this version or the host's own, if it has it.
    pub fn optional<I: Proxy + 'static>(&self, version: u32) -> Option<I>
    where
        Heard: Dispatch<I, ()>,
    {
        self.heard.bind(&self.registry, &self.handle, version)
    }

    /// With this, we are told what the clipboard holds while we have the focus.
    pub fn clipboard(&self) -> Option<(WlDataDeviceManager, WlDataDevice)> {
        let manager: WlDataDeviceManager = self.optional(3)?;
        Some((manager.clone(), manager.get_data_device(self.heard.seat.as_ref()?, &self.handle, ())))
    }

    /// Puts data on the clipboard, each with its type, as the last key asked.
    pub fn copy(&self, (manager, device): &(WlDataDeviceManager, WlDataDevice), copies: Vec<(String, Transfer)>) {
        let source = manager.create_data_source(&self.handle, copies.clone());
        copies.into_iter().for_each(|(kind, _)| source.offer(kind));
        device.set_selection(Some(&source), self.heard.press);
    }

    pub fn outputs(&self) -> impl Iterator<Item = &WlOutput> {
        self.heard.outputs.iter().map(|output| &output.proxy)
    }

    /// Takes in what has arrived. An error means that the host has gone.
    pub fn read(&mut self) -> Result<()> {
        read(&mut self.queue, &mut self.heard)
    }

    pub fn flush(&self) -> Result<()> {
        unless_blocked(self.connection.flush())
    }

    /// Whether the host has left so much unread that no more fits.
    pub fn is_clogged(&self) -> bool {
        poll(&mut [PollFd::new(&self.connection, PollFlags::OUT)], Some(&Timespec::default())) == Ok(0)
    }

    pub fn round_trip(&mut self) -> Result<()> {
        round_trip(&self.connection, &mut self.queue, &mut self.heard)
    }

    /// Asks for a sign that the host has dealt with all before. Returns what `heard.syncs` will then have reached.
    pub fn sync(&mut self) -> u32 {
        self.heard.sync(&self.connection, &self.handle)
    }

    /// A global that there is no doing without.
    pub fn needed<I: Proxy + 'static>(&self, versions: std::ops::RangeInclusive<u32>) -> Result<I>
    where
        Heard: Dispatch<I, ()>,
    {
        self.optional::<I>(*versions.end()).filter(|global| versions.contains(&global.version())).ok_or_else(|| {
            let (name, least) = (I::interface().name, versions.start());
            ErrorKind::Failed.error(format!(
                "the desktop cannot be driven, since its compositor lacks {name} (version {least} or later); use a session, with `spawn`"
            ))
        })
    }
}

fn unless_blocked<T>(result: Result<T, WaylandError>) -> Result<()> {
    match result {
        Err(WaylandError::Io(cause)) if cause.kind() == io::ErrorKind::WouldBlock => Ok(()),
        result => result.map(drop).map_err(Error::cannot("talk to the display")),
    }
}

fn read(queue: &mut EventQueue<Heard>, heard: &mut Heard) -> Result<()> {
    queue.prepare_read().map_or(Ok(()), |guard| unless_blocked(guard.read()))?;
    queue.dispatch_pending(heard).map(drop).map_err(Error::cannot("talk to the display"))
}

fn round_trip(connection: &Connection, queue: &mut EventQueue<Heard>, heard: &mut Heard) -> Result<()> {
    let (deadline, awaited) = (Instant::now() + PATIENCE, heard.sync(connection, &queue.handle()));
    while heard.syncs < awaited {
        unless_blocked(connection.flush())?;
        let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).unwrap_or_default();
        if poll(&mut [PollFd::new(connection, PollFlags::IN)], Some(&left)) == Ok(0) {
            bail!(Timeout, "it does not answer");
        }
        read(queue, heard)?;
    }
    Ok(())
}
