//! The session's reading of its apps' controls, and the refs that it has given them.

use std::{
    cell::{RefCell, RefMut},
    io,
    os::unix::net::SocketAddr,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_a11y::{Answer, Bus, Call, Coordinates, Looks, Object, Outline, Refs, Scope, Snapshot, Stage, Surface};
use agentcomp_protocol::{ControlName, Result, Tree, action::TreeQuery, bail};

use super::{apps::Apps, browser::Browser};
use crate::{
    runtime::Runtime,
    wayland::{
        Shared,
        scene::{Foreign, Placed},
    },
};

const START_LIMIT: Duration = Duration::from_secs(20);

pub struct Controls {
    runtime: Rc<Runtime>,
    compositor: Shared,
    apps: Rc<RefCell<Apps>>,
    browser: Rc<RefCell<Option<Browser>>>,
    bus: Bus,
    refs: RefCell<Refs>,
    looks: RefCell<Looks>,
}

impl Controls {
    pub fn new(
        runtime: Rc<Runtime>,
        compositor: Shared,
        apps: Rc<RefCell<Apps>>,
        browser: Rc<RefCell<Option<Browser>>>,
        bus: io::Result<SocketAddr>,
    ) -> Self {
        Self {
            runtime,
            compositor,
            apps,
            browser,
            bus: Bus::new(bus),
            refs: RefCell::default(),
            looks: RefCell::default(),
        }
    }

    /// Starts the session's own bus, and returns once apps can publish on it. One that starts before that never does.
    pub async fn start_bus(&self) -> Result<()> {
        if let Some(address) = self.apps.borrow_mut().start_bus()? {
            self.bus.serve(Some(address), self.runtime.waker())?;
        }
        let outcome = || self.bus.is_ready().then_some(Ok(())).or_else(|| self.apps.borrow().bus_failure().map(Err));
        let started = self.runtime.until(Instant::now() + START_LIMIT, outcome).await;
        started.unwrap_or_else(|| bail!(Timeout, "the session's bus did not start; see `logs`"))
    }

    pub fn bus(&self) -> &Bus {
        &self.bus
    }

    /// The scene, as a reading needs it.
    pub fn stage(&self) -> Stage {
        let browser = self.browser.borrow().as_ref().filter(|browser| browser.is_plain).map(|browser| browser.id);
        let browser = browser.and_then(|id| self.apps.borrow().program(id)?.pid);
        let scene = &self.compositor.get().scene;
        let focus = scene.focused_window();
        let surface = |placed: &Placed| {
            let window = scene.window(placed.window)?;
            let process = window.app().and_then(|app| app.process);
            Some(Surface {
                window: placed.window,
                kind: placed.kind,
                geometry: placed.geometry,
                extent: placed.extent,
                layers: placed.layers(),
                scale: scene.output().scale(),
                title: window.title(),
                pid: process.map(|process| process.inner_pid),
                process,
                focused: focus == Some(placed.window),
                parent: scene.parent_of(window).and_then(|parent| parent.id()),
                modal: window.is_modal(),
                is_browser: process.is_some_and(|process| Some(process.inner_session) == browser),
            })
        };
        Stage {
            scale: scene.output().scale(),
            output: scene.output().pixels(),
            is_foreign: scene.foreign.is_some(),
            surfaces: scene
                .foreign
                .as_ref()
                .map_or_else(|| scene.layout().iter().filter_map(surface).collect(), Foreign::surfaces),
        }
    }

    /// Nothing is cached, since toolkits do not report every change.
    pub async fn read(&self, scope: Scope, deadline: Instant) -> Result<Snapshot> {
        let (stage, (bus, _wanted)) = (self.stage(), self.bus.cancellable());
        self.runtime.beside(move || bus.read(stage, scope, deadline)).await
    }

    pub async fn ask(&self, calls: Vec<(Object, Coordinates, Call)>, deadline: Instant) -> Result<Vec<Answer>> {
        let (bus, _wanted) = self.bus.cancellable();
        self.runtime.beside(move || bus.ask(&calls, deadline)).await
    }

    pub fn refs(&self) -> RefMut<'_, Refs> {
        self.refs.borrow_mut()
    }

    pub fn name(&self, snapshot: &Snapshot, index: usize) -> ControlName {
        self.refs().name(snapshot, index)
    }

    /// The outline below these controls, as one of the agent's looks.
    pub fn look(&self, snapshot: &Snapshot, tops: &[usize], query: &TreeQuery) -> Tree {
        Outline { snapshot, refs: &mut self.refs(), query }.tree(tops, &mut self.looks.borrow_mut())
    }
}
