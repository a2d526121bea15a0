//! Starting apps and commands.

use std::{
    os::fd::OwnedFd,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_protocol::{
    AppStatus, Command, Error, ErrorKind, Launch, LaunchKind, Reply, Result, Settings, WindowId, bail, text::quoted,
};
use rustix::fs::{FileType, fstat};

use crate::{
    runtime::FOREVER,
    services::apps::Program,
    steps::{PATIENCE, Step, engine::needs::Need},
    wayland::scene::Recipient,
};

/// How long after a program ends its last output, or the window that it asked a running copy of
/// itself for, may still come.
const AFTERMATH: Duration = Duration::from_secs(1);

impl Step {
    pub async fn launch(&self, Launch { command, kind, unless_running, expected }: Launch) -> Result<Reply> {
        if let Some(expected) = expected {
            self.check_settings(&expected)?;
        }
        if command.arguments.is_empty() {
            return self.park(Need::Sight).await.map(|()| Reply::default());
        }
        self.controls().start_bus().await?;
        // The session may be about to end, and then the caller starts another.
        if !self
            .holds(self.deadline(FOREVER), || {
                !self.context.lifetime.is_quitting() && !self.context.lifetime.is_stopping()
            })
            .await
        {
            bail!(Timeout, "the session is being stopped, so nothing was started; try again");
        }
        self.park(Need::Sight).await?;
        let before = self.before();
        // A session has one browser.
        let unless_running = unless_running || kind == LaunchKind::Browser;
        let is_twin = |app: &&Program| unless_running && app.is_running() && app.arguments == command.arguments;
        let twin = self.apps().apps().find(is_twin).map(|app| app.id);
        let open: Vec<_> = self.compositor().scene.windows().map(|(placed, _)| placed.window).collect();
        // The program that draws the window, and the one that was asked for.
        let (drawer, id) = match (twin, &kind) {
            (Some(id), LaunchKind::Terminal(_)) => return Ok(self.described(id, Reply::default())),
            (Some(id), _) => (id, id),
            (None, LaunchKind::Plain) => {
                self.context.apps.borrow_mut().launch(&command, |_| {}, &[]).map(|id| (id, id))?
            }
            (None, &LaunchKind::Terminal(cells)) => self.start_terminal(command, cells).await?,
            (None, LaunchKind::Browser | LaunchKind::DevTools) => {
                self.start_browser(&command, kind == LaunchKind::Browser).map(|id| (id, id))?
            }
        };
        let old = if twin.is_some() { &[] } else { &open[..] };
        let app = self.first_window(drawer, old).await?;
        match (&kind, &app) {
            (LaunchKind::Terminal(_), Some(terminal)) => self.follow_guest(terminal, id),
            (LaunchKind::Browser | LaunchKind::DevTools, _) if twin.is_none() => self.await_first_tab().await?,
            _ => {}
        }
        if twin.is_some() {
            return Ok(self.described(id, Reply::default()));
        }
        let mut reply = self.conclude(app, before.clone()).await?;
        // A splash screen may have gone again by now.
        while self.compositor().scene.windows().all(|(placed, _)| old.contains(&placed.window))
            && self.apps().program(drawer).is_some_and(Program::is_running)
            && self.started.elapsed() < self.options.timeout.unwrap_or(PATIENCE)
        {
            reply = self.conclude(self.first_window(drawer, old).await?, before.clone()).await?;
        }
        reply.outcome = None;
        Ok(self.described(id, reply))
    }

    fn described(&self, id: u32, reply: Reply) -> Reply {
        Reply { apps: self.apps().program(id).map(Program::describe).into_iter().collect(), ..reply }
    }

    /// Waits for a window of the program that is not one of `old`, and returns its app.
    async fn first_window(&self, id: u32, old: &[WindowId]) -> Result<Option<Recipient>> {
        let waiting = Rc::new(());
        let window = || {
            let (apps, mut compositor) = (self.apps(), self.compositor());
            if let Some(session) = apps.program(id).and_then(|app| app.pid).filter(|_| !self.options.by_human) {
                compositor.scene.newcomers.add(session, &waiting);
            }
            // Only a program that has ended well can have handed its work to a copy that was running.
            let is_anothers = |app: &Recipient| {
                let (session, program) = (app.process.map(|process| process.inner_session), apps.program(id));
                match program.map(|program| program.status) {
                    Some(AppStatus::Running) => session.is_some_and(|session| apps.is_anothers(session, id)),
                    Some(AppStatus::Exited { status: 0 }) => false,
                    _ => session != program.and_then(|program| program.pid),
                }
            };
            let mut new = compositor.scene.windows().filter(|(placed, _)| !old.contains(&placed.window));
            new.find_map(|(_, window)| window.app().filter(|app| !is_anothers(app)))
        };
        let is = |test: fn(&Program) -> bool| self.apps().program(id).is_none_or(test);

        // A launcher may end well and leave the app to its children, which keep its output open.
        let deadline = self.deadline(PATIENCE);
        let is_over =
            |app: &Program| !app.is_running() && (app.status != AppStatus::Exited { status: 0 } || !app.is_printing());
        self.holds(deadline, || window().is_some() || is(is_over)).await;
        let may_hand_over = !old.is_empty() && is(|app| app.status == AppStatus::Exited { status: 0 });
        let aftermath = deadline.min(Instant::now() + AFTERMATH);
        self.holds(aftermath, || window().is_some() || (!may_hand_over && is(|app| !app.is_printing()))).await;
        window().map(Some).ok_or_else(|| self.no_window(id))
    }

    fn no_window(&self, id: u32) -> Error {
        let apps = self.apps();
        let Some(app) = apps.program(id) else { return ErrorKind::AppFailed.error("the app ended; see `logs`") };
        if let Some(refusal) = self.refusal(app) {
            return refusal;
        }
        let (name, output) = (quoted(&app.name()), app.last_output());
        let (kind, what, next) = if app.is_running() {
            (
                ErrorKind::Timeout,
                "has shown no window yet, and is still running".into(),
                "raise --timeout, or see `logs`; for a program with no window, use `exec`",
            )
        } else {
            let next = if output.contains("find the Qt platform plugin \"wayland\"") {
                "its Qt has no Wayland support, so install the package that `doctor` names, or use a session with --x11"
            } else if self.context.settings.no_sandbox {
                "see `logs`"
            } else if output.split(|c: char| !c.is_alphabetic()).any(|word| matches!(word, "snap" | "snapd")) {
                "apps that come as snaps cannot start in the sandbox, so install its .deb or upstream build"
            } else if output.contains("shared libraries") || output.contains("shared object file") {
                "the sandbox sees only system folders, so share the library's folder with --share-ro DIR"
            } else if output.contains("No such file") || output.contains("No module named") {
                "the sandbox sees only system folders, so share what the app needs with --share-ro DIR or --share DIR"
            } else if app.status == (AppStatus::Exited { status: 0 }) {
                "for a program with no window, use `exec`; if it passed its work to a running copy, see `windows`"
            } else {
                "check its arguments; an app that needs X11 takes a session with --x11"
            };
            (ErrorKind::AppFailed, format!("{} before it showed a window", app.status), next)
        };
        let output =
            if output.is_empty() { "It printed nothing.".into() } else { format!("Its last output:\n{output}") };
        kind.error(format!("{name} {what}; {next}. {output}"))
    }

    pub fn refusal(&self, program: &Program) -> Option<Error> {
        let (cause, name) = (program.refusal.as_ref()?, program.arguments.first()?);
        let next = match cause.kind() {
            std::io::ErrorKind::NotFound => {
                "install it or give its path; if it is a script, share its interpreter's folder with --share-ro DIR"
            }
            _ => "check that it is an executable for this machine, or a script with a #! line",
        };
        Some(ErrorKind::AppFailed.error(format!("cannot start {name:?}: {cause}; {next}")))
    }

    pub async fn execute(&self, command: Command, pipes: [OwnedFd; 3]) -> Result<Reply> {
        // A terminal or a file would give the command a way out of the sandbox.
        if !pipes.iter().all(|fd| fstat(fd).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Fifo)) {
            bail!(Usage, "a command's standard streams must be pipes");
        }
        self.controls().start_bus().await?;
        self.park(Need::Sight).await?;
        let id = self.context.apps.borrow_mut().execute(command, &pipes, false)?;
        drop(pipes);
        let _running = KillOnDrop(self, id);
        let ended = || {
            let apps = self.apps();
            if let Some(session) = apps.program(id).and_then(|command| command.pid) {
                self.compositor().scene.newcomers.add(session, &Rc::new(()));
            }
            let program = apps.program(id).filter(|program| !program.is_running())?;
            Some(self.refusal(program).map_or_else(|| Ok(program.describe()), Err))
        };
        match self.runtime().until(self.deadline(FOREVER), ended).await {
            Some(app) => Ok(Reply { apps: vec![app?], ..Reply::default() }),
            None => bail!(Timeout, "the command was still running at its timeout, and was killed"),
        }
    }

    /// Refuses a start that expects another session than this one is.
    fn check_settings(&self, asked: &Settings) -> Result<()> {
        let (ours, size) = (&self.context.settings, self.compositor().scene.output().size());
        let confinement = format!(
            "its confinement or owner differs: it was started with `{}`, and a start in it has to ask for the same",
            ours.confinement().join(" ")
        );
        let differences = [
            (ours.no_sandbox && !asked.no_sandbox, "it is unconfined, so an app only starts in it with --no-sandbox"),
            // What is in the sandbox can start an app there by itself.
            (asked.confinement() != ours.confinement() && !self.is_inside, &confinement[..]),
            (asked.size.is_some_and(|asked| asked != size), "it has another --size"),
            (asked.scale.is_some() && asked.scale != ours.scale, "it has another --scale"),
            (asked.x11 && !ours.x11, "it was started without --x11"),
            (asked.trace.is_some() && asked.trace != ours.trace, "it has another --trace, or none"),
            (asked.video.is_some() && asked.video != ours.video, "it has another --video, or none"),
            (asked.layer_shell && !ours.layer_shell, "it was started without --layer-shell"),
        ];
        match differences.iter().find(|(differs, _)| *differs) {
            Some((_, how)) => bail!(
                Failed,
                "session {:?} is already running, and {how}; pick another name with -s, or `stop` it first",
                self.context.name
            ),
            None => Ok(()),
        }
    }
}

struct KillOnDrop<'a>(&'a Step, u32);

impl Drop for KillOnDrop<'_> {
    fn drop(&mut self) {
        self.0.apps().kill(self.1);
    }
}
