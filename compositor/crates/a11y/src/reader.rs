//! The blocking side of reading: it runs beside the event loop, and everything has a deadline.

use std::{
    collections::HashMap,
    io,
    os::unix::net::UnixStream,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    calls::{Answer, Call, Coordinates, Object, ROOT},
    connection::{Connection, DAEMON},
    connections::{Cancelled, Connections},
    pipeline::Pipeline,
    service::REGISTRY,
    snapshot::{Snapshot, Stage},
    toolkit::{Quirk, Toolkit},
    walk::{App, STRAGGLING, Scope, Strays, Viewports, Walk},
};

const BUS_PATIENCE: Duration = Duration::from_secs(3);

/// What never changes about a connection: its process and, once it has said, its toolkit.
type Known = (Option<i32>, Option<Toolkit>);

pub struct Reader {
    connections: Connections,
    known: HashMap<Arc<str>, Known>,
    viewports: Viewports,
    /// The processes that did not answer the last reading.
    silent: Vec<i32>,
}

impl Reader {
    pub fn new(socket: UnixStream) -> io::Result<Self> {
        Ok(Self {
            connections: Connections::new(Connection::to_bus(socket)?),
            known: HashMap::new(),
            viewports: Viewports::default(),
            silent: vec![],
        })
    }

    pub fn heed(&mut self, cancelled: Cancelled) {
        self.connections.cancelled = cancelled;
    }

    /// Makes the calls together, and returns their answers in order.
    pub fn ask(&mut self, calls: &[(Object, Coordinates, Call)], deadline: Instant) -> io::Result<Vec<Answer>> {
        let mut pipeline = Pipeline::new(&mut self.connections);
        calls
            .iter()
            .enumerate()
            .for_each(|(index, (object, coordinates, call))| pipeline.ask(object, *coordinates, *call, index));
        let mut all: Vec<_> = calls.iter().map(|_| Answer(None)).collect();
        while let Some((_, index, answer)) = pipeline.next(deadline)? {
            all[index] = answer;
        }
        Ok(all)
    }

    pub fn read(&mut self, stage: Stage, scope: Scope, strays: &Strays, deadline: Instant) -> io::Result<Snapshot> {
        // An app that hangs may use up half of the time, and the others still get read.
        let halfway = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
        let apps = self.apps(&stage, halfway)?;
        let snapshot = Walk::new(Pipeline::new(&mut self.connections), stage, scope).run(
            &apps,
            strays,
            &mut self.viewports,
            (halfway, deadline),
        )?;
        let silent = snapshot.stage.surfaces.iter().filter(|surface| snapshot.silent.contains(&surface.window));
        self.silent = silent.filter_map(|surface| surface.pid).collect();
        // It may be the bus that has stopped, and not an app.
        if snapshot.exhausted || !snapshot.silent.is_empty() {
            self.connections.to(DAEMON.0).ask(DAEMON, "GetId", &(), Instant::now() + BUS_PATIENCE)?;
        }
        Ok(snapshot)
    }

    /// The apps on the bus that have a window.
    fn apps(&mut self, stage: &Stage, deadline: Instant) -> io::Result<Vec<App>> {
        let registry = Object { bus: REGISTRY.into(), path: ROOT.into() };
        let listed = self.ask(&[(registry, Coordinates::Screen, Call::Children)], deadline)?;
        let cause = if Instant::now() < deadline { io::ErrorKind::NotConnected } else { io::ErrorKind::TimedOut };
        let roots = listed.first().and_then(Answer::objects_as_named).ok_or(cause)?;
        self.known.retain(|bus, _| roots.iter().any(|root| root.bus == *bus));
        self.connections.keep_only(|bus| self.known.contains_key(bus));
        self.viewports.keep_only(|bus| self.known.contains_key(bus));
        let mut apps = vec![];
        for root in roots {
            if !self.known.contains_key(&root.bus) {
                let pid = self.process_of(&root.bus, deadline)?;
                self.known.insert(root.bus.clone(), (pid, None));
            }
            if let Some(&(Some(pid), toolkit)) = self.known.get(&root.bus)
                && stage.surfaces.iter().any(|surface| surface.pid == Some(pid))
            {
                apps.push(App { root, pid, toolkit, was_silent: self.silent.contains(&pid) });
            }
        }
        let is_alone = apps.len() == 1;
        let unknown: Vec<_> = apps.iter_mut().filter(|app| app.toolkit.is_none()).collect();
        let about = |app: &&mut App| {
            [Call::ToolkitName, Call::ToolkitVersion, Call::Name]
                .map(|call| (app.root.clone(), Coordinates::Screen, call))
        };
        let calls: Vec<_> = unknown.iter().flat_map(about).collect();
        let longest = match unknown.iter().all(|app| app.was_silent) {
            _ if is_alone => Duration::MAX,
            true => STRAGGLING / 20,
            false => STRAGGLING,
        };
        let patience = Instant::now() + longest.min(deadline.saturating_duration_since(Instant::now()) / 2);
        for (app, answers) in unknown.into_iter().zip(self.ask(&calls, patience)?.as_chunks::<3>().0) {
            let [toolkit, version, name] = answers.each_ref().map(|answer| answer.string().unwrap_or_default());
            app.toolkit =
                (answers.iter().all(|answer| answer.0.is_some())).then(|| Toolkit::of(&toolkit, &version, Some(&name)));
            self.known.insert(app.root.bus.clone(), (Some(app.pid), app.toolkit));
            let process =
                stage.surfaces.iter().find_map(|surface| surface.process.filter(|_| surface.pid == Some(app.pid)));
            if let Some(process) = process.filter(|_| app.has(Quirk::HasOwnSocket))
                && let Some(address) =
                    self.ask(&[(app.root.clone(), Coordinates::Screen, Call::Address)], patience)?[0].text()
            {
                let _ = self.connections.connect(app.root.bus.clone(), &address, process);
            }
        }
        Ok(apps)
    }

    fn process_of(&mut self, bus: &str, deadline: Instant) -> io::Result<Option<i32>> {
        let reply = self.connections.to(DAEMON.0).ask(DAEMON, "GetConnectionUnixProcessID", &bus, deadline)?;
        Ok(Answer(Some(reply)).unsigned().and_then(|pid| pid.try_into().ok()))
    }
}
