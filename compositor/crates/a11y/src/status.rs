//! What we tell an app that asks whether accessibility is on, and where its bus is.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use agentcomp_process::Process;
use zbus::{Message, Variant, message::Header};

use super::{
    calls::Answer,
    connection::{Connection, DAEMON},
    toolkit::{Quirk, Toolkit},
};

const NAME: &str = "org.a11y.Bus";
const ENABLED: &str = "IsEnabled";
const SCREEN_READER: &str = "ScreenReaderEnabled";

/// The most connections that are remembered as having been put off.
const MAX_ASKERS: usize = 10_000;

const BUS_PATIENCE: Duration = Duration::from_secs(3);

const DESCRIPTION: &str = r#"<node>
  <interface name="org.a11y.Bus"><method name="GetAddress"><arg type="s" direction="out"/></method></interface>
  <interface name="org.a11y.Status">
    <property name="IsEnabled" type="b" access="read"/>
    <property name="ScreenReaderEnabled" type="b" access="read"/>
  </interface>
</node>"#;

pub struct Announcer {
    address: String,
    /// For asking the bus who a caller is, while that caller waits.
    aside: Connection,
    /// The connections that have begun to ask as Qt does, and those that have been told "not yet".
    asking_as_qt: HashSet<String>,
    put_off: HashSet<String>,
}

impl Announcer {
    pub fn new(connection: &mut Connection, aside: Connection, address: String) -> std::io::Result<Self> {
        connection.call(DAEMON, DAEMON.0, "RequestName", &(NAME, 0u32))?;
        Ok(Self { address, aside, asking_as_qt: HashSet::new(), put_off: HashSet::new() })
    }

    fn cannot_wait(&mut self, asker: &str) -> bool {
        let reply = self.aside.ask(DAEMON, "GetConnectionUnixProcessID", &asker, Instant::now() + BUS_PATIENCE);
        let process =
            Answer(reply.ok()).unsigned().and_then(|pid| Process::below(std::process::id() as i32, pid as i32));
        process.is_some_and(|process| Toolkit::files_have(&process.mapped_files(), Quirk::NeedsAccessibilityAtOnce))
    }

    pub fn answer(&mut self, connection: &mut Connection, call: &Message, header: &Header) -> std::io::Result<()> {
        let (body, answer) = (call.body(), Message::method_return(header));
        let asker = header.sender().map(ToString::to_string).unwrap_or_default();
        let property = body.deserialize::<(&str, &str)>().ok().map(|(_, name)| name);
        if self.asking_as_qt.len().max(self.put_off.len()) >= MAX_ASKERS {
            (self.asking_as_qt, self.put_off) = Default::default();
        }
        let mut announces = false;
        let reply = match (header.member().map_or("", |member| member.as_str()), property) {
            ("GetAddress", _) => answer.build(&self.address),
            ("Introspect", _) => answer.build(&DESCRIPTION),
            // AccessKit asks this way, and before 0.22 it publishes only for a screen reader.
            ("GetAll", _) => {
                answer.build(&HashMap::from([ENABLED, SCREEN_READER].map(|name| (name, Variant::Bool(true)))))
            }
            // Other apps may behave differently for one, and we want them as a sighted person has them.
            ("Get", Some(SCREEN_READER)) => {
                self.asking_as_qt.insert(asker);
                answer.build(&Variant::Bool(false))
            }
            // Debian's Qt 5.15.19 never publishes if accessibility is on before its event loop runs, since it
            // then sets up on a connection that it has yet to make. But Qt asks again when our name comes back.
            ("Get", Some(ENABLED)) => {
                announces = self.asking_as_qt.remove(&asker) && !self.cannot_wait(&asker) && self.put_off.insert(asker);
                answer.build(&Variant::Bool(!announces))
            }
            _ => Message::error(header, "org.freedesktop.DBus.Error.UnknownMethod").build(&"no such method"),
        };
        reply.iter().for_each(|reply| connection.send(reply));
        if announces {
            // Both go out in one write, so no other app finds the name missing.
            connection.call(DAEMON, DAEMON.0, "ReleaseName", &NAME)?;
            connection.call(DAEMON, DAEMON.0, "RequestName", &(NAME, 0u32))?;
        }
        Ok(())
    }
}
