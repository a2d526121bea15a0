//! Our standing presence on the bus. It tells toolkits that accessibility is on and where its bus
//! is, and it notices when they say that something changed.

use std::{
    collections::{HashMap, VecDeque},
    io,
    os::unix::net::UnixStream,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use calloop::ping::Ping;
use zbus::{
    Message,
    message::{Header, Type},
};

use super::{
    calls::{Answer, Call, Object, ROOT},
    connection::{Address, Connection, DAEMON, answers},
    snapshot::Control,
    status::Announcer,
    toolkit::{Quirk, Toolkit},
    walk::Strays,
};

pub const REGISTRY: &str = "org.a11y.atspi.Registry";

/// Toolkits send only the events that someone has registered for.
const EVENTS: [&str; 3] = ["object:children-changed", "object:state-changed", "object:property-change"];

/// While any event is registered for it, Qt sends each key to the registry and acts on it only
/// after the reply, which is slow and lets later clicks overtake it. But it goes on sending a
/// kind of event after that is withdrawn. So Qt gets this one, just until it has noticed.
const QT_EVENT: &str = "object:state-changed:showing";

const REGISTRY_OBJECT: Address = Address(REGISTRY, "/org/a11y/atspi/registry");

/// What the service has seen, for the event loop.
#[derive(Default)]
pub struct Status {
    pub ready: AtomicBool,
    pub events: AtomicU64,
    /// The objects that have appeared last, oldest first.
    shown: Mutex<VecDeque<Object>>,
    focused: Mutex<Option<Object>>,
    lives: Mutex<HashMap<Object, Life>>,
}

/// Qt 5 gives its newest widget's path to the next one if that widget is destroyed, and says
/// nothing. But the next one then appears without having been hidden.
#[derive(Default)]
struct Life {
    hidden: bool,
    generation: u32,
}

const REMEMBERED: usize = 64;
const MAX_LIVES: usize = 100_000;

impl Status {
    pub fn strays(&self) -> Strays {
        Strays {
            shown: self.shown.lock().map(|shown| shown.iter().cloned().collect()).unwrap_or_default(),
            focused: self.focused.lock().ok().and_then(|focused| focused.clone()),
        }
    }

    pub fn stamp_generations(&self, controls: &mut [Control]) {
        let Ok(lives) = self.lives.lock() else { return };
        for control in controls.iter_mut().filter(|control| control.has(Quirk::ReusesPaths)) {
            control.generation = lives.get(&control.object).map_or(0, |life| life.generation);
        }
    }

    fn note(&self, event: &Message, header: &Header) -> Option<()> {
        self.events.fetch_add(1, Relaxed);
        // The rest of the body differs between versions.
        let body = event.body();
        let (state, on) = body.deserialize_ignore_signature::<(&str, i32)>().ok()?;
        let object = || Some(Object { bus: header.sender()?.as_str().into(), path: header.path()?.as_str().into() });
        if (state, on) == ("focused", 1) {
            *self.focused.lock().ok()? = object();
        }
        let object = (state == "showing").then(object)??;
        let mut lives = self.lives.lock().ok()?;
        if lives.len() >= MAX_LIVES {
            lives.clear();
        }
        let life = lives.entry(object.clone()).or_default();
        life.generation = life.generation.wrapping_add(u32::from(on != 0 && !life.hidden));
        life.hidden = on == 0;
        let mut shown = self.shown.lock().ok()?;
        shown.retain(|other| *other != object);
        shown.extend((on != 0).then_some(object));
        let excess = shown.len().saturating_sub(REMEMBERED);
        shown.drain(..excess);
        Some(())
    }
}

/// What a call of ours is waiting to learn.
enum Awaited {
    Registry,
    Apps,
    Toolkit(Object),
    QtRegistered(Object),
    QtNoticed,
}

struct Service<'a> {
    connection: Connection,
    status: &'a Status,
    awaited: HashMap<u32, Awaited>,
    apps: Vec<Object>,
    /// The Qt apps whose event is registered, and how many of them have yet to notice it.
    registered: Vec<Object>,
    unnoticed: usize,
}

/// Runs until the bus goes away.
pub fn serve(socket: UnixStream, own: Option<(UnixStream, String)>, status: &Status, waker: &Ping) -> io::Result<()> {
    let mut connection = Connection::to_bus(socket)?;
    let mut announcer =
        own.map(|(aside, address)| Announcer::new(&mut connection, Connection::to_bus(aside)?, address)).transpose()?;
    connection.call(DAEMON, DAEMON.0, "AddMatch", &"type='signal',interface='org.a11y.atspi.Event.Object'")?;
    connection.call(
        DAEMON,
        DAEMON.0,
        "AddMatch",
        &format!("type='signal',member='NameOwnerChanged',arg0='{REGISTRY}'"),
    )?;
    let awaited = [(connection.call(DAEMON, DAEMON.0, "NameHasOwner", &REGISTRY)?, Awaited::Registry)].into();
    let mut service = Service { connection, status, awaited, apps: vec![], registered: vec![], unnoticed: 0 };
    loop {
        let message = service.connection.next(None)?;
        let header = message.header();
        let member = header.member().map_or("", |member| member.as_str());
        match header.message_type() {
            Type::MethodCall => announcer
                .iter_mut()
                .try_for_each(|announcer| announcer.answer(&mut service.connection, &message, &header))?,
            // The registry has come up, or its list of apps has changed.
            Type::Signal if member == "NameOwnerChanged" || header.path().is_some_and(|path| path.as_str() == ROOT) => {
                service.list_apps()?
            }
            Type::Signal => drop(status.note(&message, &header)),
            _ => service.go_on(&message)?,
        }
        waker.ping();
    }
}

impl Service<'_> {
    fn ask(&mut self, object: &Object, call: Call, awaited: Awaited) -> io::Result<()> {
        self.awaited.insert(call.send(&mut self.connection, object, Default::default())?, awaited);
        Ok(())
    }

    fn list_apps(&mut self) -> io::Result<()> {
        self.status.events.fetch_add(1, Relaxed);
        self.ask(&Object { bus: REGISTRY.into(), path: ROOT.into() }, Call::Children, Awaited::Apps)
    }

    fn register(&mut self, event: &str, app: &Object) -> io::Result<u32> {
        self.connection.call(REGISTRY_OBJECT, REGISTRY, "RegisterEvent", &(event, &[""; 0][..], &*app.bus))
    }

    fn go_on(&mut self, reply: &Message) -> io::Result<()> {
        let answer = Answer(Some(reply.clone()));
        match answers(reply).and_then(|serial| self.awaited.remove(&serial)) {
            Some(Awaited::Registry) if reply.body().deserialize() == Ok(true) => self.list_apps()?,
            Some(Awaited::Apps) => {
                let Some(apps) = answer.objects_as_named() else { return Ok(()) };
                self.status.ready.store(true, Relaxed);
                let old = std::mem::replace(&mut self.apps, apps.clone());
                for app in apps.into_iter().filter(|app| !old.contains(app)) {
                    self.ask(&app.clone(), Call::ToolkitName, Awaited::Toolkit(app))?;
                }
            }
            Some(Awaited::Toolkit(app))
                if answer.string().is_some_and(|name| Toolkit::of(&name, "", None).has(Quirk::HoldsKeysForEvents)) =>
            {
                self.unnoticed += 1;
                self.registered.push(app.clone());
                let serial = self.register(QT_EVENT, &app)?;
                self.awaited.insert(serial, Awaited::QtRegistered(app));
            }
            Some(Awaited::Toolkit(app)) => EVENTS.iter().try_for_each(|event| self.register(event, &app).map(drop))?,
            // Any call will do: it arrives after the registry's news.
            Some(Awaited::QtRegistered(app)) => self.ask(&app, Call::ToolkitName, Awaited::QtNoticed)?,
            Some(Awaited::QtNoticed) => {
                self.unnoticed -= 1;
                // Older registries ignore the app, and withdraw the event for all of them.
                for app in self.registered.extract_if(.., |_| self.unnoticed == 0) {
                    self.connection.call(REGISTRY_OBJECT, REGISTRY, "DeregisterEvent", &(QT_EVENT, &*app.bus))?;
                }
            }
            Some(Awaited::Registry) | None => {}
        }
        Ok(())
    }
}
