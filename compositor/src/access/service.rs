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
    Message, Variant,
    message::{Header, Type},
};

use super::{
    calls::{Answer, Call, ROOT},
    link::{Address, DAEMON, Link, answers},
    snapshot::{Control, Object},
    toolkit::Toolkit,
};

pub const REGISTRY: &str = "org.a11y.atspi.Registry";

/// Toolkits send only the events that someone has registered for.
const EVENTS: [&str; 3] = ["object:children-changed", "object:state-changed", "object:property-change"];

/// While any event is registered for it, Qt sends each key to the registry and acts on it only
/// after the reply, which is slow and lets later clicks overtake it. But it goes on sending a
/// kind of event after that is withdrawn. So Qt gets this one, just until it has noticed.
const QT_EVENT: &str = "object:state-changed:showing";

const REGISTRY_OBJECT: Address = Address(REGISTRY, "/org/a11y/atspi/registry");

const DESCRIPTION: &str = r#"<node>
  <interface name="org.a11y.Bus"><method name="GetAddress"><arg type="s" direction="out"/></method></interface>
  <interface name="org.a11y.Status">
    <property name="IsEnabled" type="b" access="read"/>
    <property name="ScreenReaderEnabled" type="b" access="read"/>
  </interface>
</node>"#;

/// What the service has seen, for the event loop.
#[derive(Default)]
pub struct Status {
    pub ready: AtomicBool,
    pub events: AtomicU64,
    /// The objects that have appeared last, oldest first.
    shown: Mutex<VecDeque<Object>>,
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
    pub fn lately_shown(&self) -> Vec<Object> {
        self.shown.lock().map(|shown| shown.iter().cloned().collect()).unwrap_or_default()
    }

    pub fn stamp_generations(&self, controls: &mut [Control]) {
        let Ok(lives) = self.lives.lock() else { return };
        for control in controls.iter_mut().filter(|control| control.toolkit == Toolkit::Qt) {
            control.generation = lives.get(&control.object).map_or(0, |life| life.generation);
        }
    }

    fn note(&self, event: &Message, header: &Header) -> Option<()> {
        self.events.fetch_add(1, Relaxed);
        // The rest of the body differs between versions.
        let body = event.body();
        let ("showing", on) = body.deserialize_ignore_signature::<(&str, i32)>().ok()? else { return None };
        let object = Object { bus: header.sender()?.as_str().into(), path: header.path()?.as_str().into() };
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
    link: Link,
    status: &'a Status,
    awaited: HashMap<u32, Awaited>,
    apps: Vec<Object>,
    /// How many Qt apps have yet to notice their event.
    unnoticed: usize,
}

/// Runs until the bus goes away.
pub fn serve(socket: UnixStream, address: Option<&str>, status: &Status, waker: &Ping) -> io::Result<()> {
    let mut link = Link::to_bus(socket)?;
    if address.is_some() {
        link.call(DAEMON, DAEMON.0, "RequestName", &("org.a11y.Bus", 0u32))?;
    }
    link.call(DAEMON, DAEMON.0, "AddMatch", &"type='signal',interface='org.a11y.atspi.Event.Object'")?;
    link.call(DAEMON, DAEMON.0, "AddMatch", &format!("type='signal',member='NameOwnerChanged',arg0='{REGISTRY}'"))?;
    let awaited = [(link.call(DAEMON, DAEMON.0, "NameHasOwner", &REGISTRY)?, Awaited::Registry)].into();
    let mut service = Service { link, status, awaited, apps: vec![], unnoticed: 0 };
    loop {
        let message = service.link.next(None)?;
        let header = message.header();
        let member = header.member().map_or("", |member| member.as_str());
        match header.message_type() {
            Type::MethodCall => reply(&message, &header, member, address.unwrap_or_default())
                .iter()
                .for_each(|reply| service.link.send(reply)),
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
        self.awaited.insert(call.send(&mut self.link, object, Default::default())?, awaited);
        Ok(())
    }

    fn list_apps(&mut self) -> io::Result<()> {
        self.status.events.fetch_add(1, Relaxed);
        self.ask(&Object { bus: REGISTRY.into(), path: ROOT.into() }, Call::Children, Awaited::Apps)
    }

    fn register(&mut self, event: &str, app: &Object) -> io::Result<u32> {
        self.link.call(REGISTRY_OBJECT, REGISTRY, "RegisterEvent", &(event, &[""; 0][..], &*app.bus))
    }

    fn go_on(&mut self, reply: &Message) -> io::Result<()> {
        let answer = Answer(Some(reply.clone()));
        match answers(reply).and_then(|serial| self.awaited.remove(&serial)) {
            Some(Awaited::Registry) if reply.body().deserialize() == Ok(true) => self.list_apps()?,
            Some(Awaited::Apps) => {
                let Some(apps) = answer.applications() else { return Ok(()) };
                self.status.ready.store(true, Relaxed);
                let old = std::mem::replace(&mut self.apps, apps.clone());
                for app in apps.into_iter().filter(|app| !old.contains(app)) {
                    self.ask(&app.clone(), Call::ToolkitName, Awaited::Toolkit(app))?;
                }
            }
            Some(Awaited::Toolkit(app)) if answer.string().is_some_and(|name| Toolkit::named(&name) == Toolkit::Qt) => {
                self.unnoticed += 1;
                let serial = self.register(QT_EVENT, &app)?;
                self.awaited.insert(serial, Awaited::QtRegistered(app));
            }
            Some(Awaited::Toolkit(app)) => EVENTS.iter().try_for_each(|event| self.register(event, &app).map(drop))?,
            // Any call will do: it arrives after the registry's news.
            Some(Awaited::QtRegistered(app)) => self.ask(&app, Call::ToolkitName, Awaited::QtNoticed)?,
            Some(Awaited::QtNoticed) => {
                self.unnoticed -= 1;
                if self.unnoticed == 0 {
                    self.link.call(REGISTRY_OBJECT, REGISTRY, "DeregisterEvent", &QT_EVENT)?;
                }
            }
            Some(Awaited::Registry) | None => {}
        }
        Ok(())
    }
}

fn reply(call: &Message, header: &Header, member: &str, address: &str) -> zbus::Result<Message> {
    // Apps behave differently for a screen reader, and we want them as a sighted person has them.
    let properties = HashMap::from([("IsEnabled", Variant::Bool(true)), ("ScreenReaderEnabled", Variant::Bool(false))]);
    let body = call.body();
    let property = body.deserialize::<(&str, &str)>().ok().and_then(|(_, name)| properties.get(name));
    let answer = Message::method_return(header);
    match (member, property) {
        ("GetAddress", _) => answer.build(&address),
        ("Introspect", _) => answer.build(&DESCRIPTION),
        ("GetAll", _) => answer.build(&properties),
        ("Get", Some(value)) => answer.build(value),
        _ => Message::error(header, "org.freedesktop.DBus.Error.UnknownMethod").build(&"no such method"),
    }
}
