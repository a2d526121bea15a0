//! The parts of a session that its steps are given.

use std::{cell::RefCell, rc::Rc};

use agentcomp_protocol::Settings;

use super::{
    engine::{pages::Pages, queue::Queue},
    verbs::viewer::Viewers,
};
use crate::{
    host::{Attachment, Desktop},
    runtime::Runtime,
    services::{
        apps::Apps, browser::Browser, controls::Controls, handoff::Handoff, lifetime::Lifetime, quit::Quit,
        recording::Recording, terminals::Terminals,
    },
    wayland::Shared,
};

pub struct Context {
    pub name: String,
    pub settings: Settings,
    pub runtime: Rc<Runtime>,
    pub compositor: Shared,
    pub desktop: Desktop,
    pub apps: Rc<RefCell<Apps>>,
    pub browser: Rc<RefCell<Option<Browser>>>,
    pub controls: Rc<Controls>,
    pub handoff: Rc<RefCell<Handoff>>,
    pub lifetime: Rc<Lifetime>,
    pub terminals: Terminals,
    pub recording: Recording,
    pub window: Rc<Attachment>,
    pub notes: agentcomp_journal::Waiting,
    pub queue: Queue,
    pub pages: Pages,
    pub viewers: Viewers,
}

impl Context {
    /// Whether the session can end with nothing lost: it runs programs, but has no window and nothing that the user started.
    pub fn is_empty(&self) -> bool {
        self.desktop.ways().runs_programs
            && self.compositor.get().scene.is_empty()
            && !self.apps.borrow().runs_anything()
    }

    pub fn quit(&self) -> Quit<'_> {
        let Self { runtime, compositor, apps, terminals, controls, .. } = self;
        Quit { runtime, compositor, apps, terminals, controls }
    }
}
