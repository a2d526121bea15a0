//! A terminal's process: a window, a pseudoterminal, and the side channel on fd 3.

use std::{
    collections::VecDeque,
    env,
    fs::File,
    io::{self, BufRead, BufReader, Write},
    os::{fd::FromRawFd, unix::net::UnixStream},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use agentcomp_protocol::{Error, Result, runtime::xdg_folder};
use agentcomp_ui::{link::Link, pane::Pane};
use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::{Mode, OFlags},
    pty::{self, OpenptFlags},
    termios::{self, InputModes, OptionalActions, Winsize},
};

use super::{Answer, CELL, Question, Said, cells_in, draw::Painter, grid::Grid, input::Input, intake::Intake};

/// This much output at once is a stream.
const STREAM: usize = 8192;
/// While output streams in, frames are this far apart, so that drawing takes little from it.
const STREAMING_FRAME: Duration = Duration::from_millis(50);
/// An echo, an answer and a prompt come one after the other, and are drawn together.
const GATHERING: Duration = Duration::from_millis(2);
/// Past this much that the program has not read, it gets no more answers to its queries.
const MAX_UNREAD: usize = 32 << 20;

struct App {
    link: Link,
    pane: Pane,
    toplevel: wayland_protocols::xdg::shell::client::xdg_toplevel::XdgToplevel,
    painter: Painter,
    input: Input,
    grid: Grid,
    master: File,
    intake: Arc<Intake>,
    unread: VecDeque<u8>,
    session: BufReader<UnixStream>,
    /// In logical pixels.
    size: (i32, i32),
    title: String,
    is_drawn: bool,
    drawn_at: Instant,
    /// When the first change came that is not drawn.
    touched_at: Instant,
    unshown: Arc<AtomicU32>,
    /// Whether the session has an answer that it takes for current, and whether that is so.
    is_watched: bool,
    is_as_answered: bool,
}

/// The arguments are the title, and for a window that is not to fill the output, its width and height.
pub fn be_terminal() -> Result<()> {
    // Apps share our uid. This keeps them from tracing us, and so from forging what is on the screen.
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
    let arguments: Vec<_> = env::args().skip(2).collect();
    let (title, side) =
        (arguments.first().cloned().unwrap_or_default(), |index: usize| arguments.get(index)?.parse().ok());
    let display =
        xdg_folder("XDG_RUNTIME_DIR").unwrap_or_default().join(env::var_os("WAYLAND_DISPLAY").unwrap_or_default());
    let mut link = Link::open(&display, true)?;
    let (input, pane) = (Input::new(&link), Pane::new(&link));
    let (_, toplevel) = pane.toplevel(&link, &title);
    toplevel.set_app_id("terminal".into());
    let own_size = side(1).zip(side(2)).inspect(|&(width, height)| {
        toplevel.set_min_size(width, height);
        toplevel.set_max_size(width, height);
    });
    pane.surface.commit();
    link.flush()?;
    let painter = Painter::new()?;
    while pane.told().size.is_none() {
        link.round_trip()?;
    }
    let size = pane.told().size.filter(|size| size.0 > 0).or(own_size).unwrap_or((80 * CELL.0 + 2, 24 * CELL.1 + 2));
    let (master, path) = open_pty().map_err(Error::cannot("open a pseudoterminal"))?;
    let intake = master.try_clone().and_then(Intake::start).map_err(Error::cannot("read the pseudoterminal"))?;
    // SAFETY: the session gives us this socket, and nothing else here owns it.
    let session = BufReader::new(unsafe { UnixStream::from_raw_fd(3) });
    let (grid, unread, unshown) = (Grid::new(cells_in(size), title.clone()), VecDeque::new(), Arc::default());
    let mut app = App {
        link,
        pane,
        toplevel,
        painter,
        input,
        grid,
        master,
        intake,
        unread,
        session,
        size,
        title,
        is_drawn: false,
        drawn_at: Instant::now(),
        touched_at: Instant::now(),
        unshown,
        is_watched: false,
        is_as_answered: false,
    };
    app.tell_size();
    app.say(&Said::Ready(path))?;
    while !app.pane.told().closed {
        app.go_round()?;
    }
    Ok(())
}

fn open_pty() -> io::Result<(File, std::path::PathBuf)> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    pty::unlockpt(&master).and_then(|()| rustix::io::ioctl_fionbio(&master, true))?;
    let path = pty::ptsname(&master, vec![])?.to_string_lossy().into_owned();
    // It stays open, so that the screen outlasts the program with no error on our side.
    let slave = std::mem::ManuallyDrop::new(rustix::fs::open(&path, OFlags::RDWR | OFlags::NOCTTY, Mode::empty())?);
    let mut settings = termios::tcgetattr(&*slave)?;
    settings.input_modes |= InputModes::IUTF8;
    termios::tcsetattr(&*slave, OptionalActions::Now, &settings)?;
    Ok((master.into(), path.into()))
}

impl App {
    fn go_round(&mut self) -> Result<()> {
        let is_streaming = self.take_output(false);
        for event in std::mem::take(&mut self.link.heard.events) {
            let view = (self.grid.term.grid().display_offset(), self.grid.term.selection.clone());
            self.unread.extend(self.input.take(event, &self.link, &mut self.grid));
            if view != (self.grid.term.grid().display_offset(), self.grid.term.selection.clone()) {
                self.touch();
            }
        }
        self.unread.extend(self.input.repeat(&self.link, &mut self.grid));
        while let Ok(length @ 1..) = self.master.write(self.unread.as_slices().0) {
            self.unread.drain(..length);
        }
        self.follow_size();
        let is_due = !is_streaming || self.drawn_at.elapsed() > STREAMING_FRAME;
        if is_due && !self.is_as_answered && std::mem::take(&mut self.is_watched) {
            self.say(&Said::Changed)?;
        }
        if is_due && self.drawing_time().is_none_or(|time| time <= Instant::now()) {
            self.present()?;
        }
        // Only now does the session get the answer to its ping, with its input passed on.
        self.link.flush()?;

        let due = [
            self.input.repeating.map(|(_, due)| due),
            self.grid.held_until(),
            self.drawing_time().filter(|_| self.unshown.load(Relaxed) == 0),
            is_streaming.then(Instant::now),
        ]
        .into_iter()
        .flatten()
        .min();
        let timeout = due.and_then(|due| due.saturating_duration_since(Instant::now()).try_into().ok());
        let wanted = if self.unread.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
        let mut fds = [
            PollFd::new(&self.link.connection, PollFlags::IN),
            PollFd::new(self.session.get_ref(), PollFlags::IN),
            PollFd::new(&self.master, wanted),
            PollFd::new(&self.intake.bell, PollFlags::IN),
        ];
        let _ = poll(&mut fds, timeout.as_ref());
        let [has_events, has_question, ..] = fds.map(|fd| !fd.revents().is_empty());
        if has_events {
            self.link.read()?;
        }
        if has_question { self.answer() } else { Ok(()) }
    }

    fn touch(&mut self) {
        if self.is_drawn {
            self.touched_at = Instant::now();
        }
        (self.is_drawn, self.is_as_answered) = (false, false);
    }

    fn drawing_time(&self) -> Option<Instant> {
        (!self.is_drawn).then_some(self.touched_at + GATHERING)
    }

    /// Returns whether more is likely to follow.
    fn take_output(&mut self, to_the_end: bool) -> bool {
        if self.grid.held_until().is_some_and(|until| until <= Instant::now()) {
            self.unread.extend(self.grid.release());
            self.touch();
        }
        let output = self.intake.take(to_the_end);
        for part in output.chunks(STREAM) {
            let answers = self.grid.feed(part);
            self.unread.extend(Some(answers).filter(|_| self.unread.len() < MAX_UNREAD).unwrap_or_default());
            self.touch();
        }
        output.len() >= STREAM
    }

    fn follow_size(&mut self) {
        let told = self.pane.told().size.filter(|&size| size.0 > 0 && size.1 > 0 && size != self.size);
        if let Some(size) = told {
            self.size = size;
            self.touch();
            self.grid.resize(cells_in(size));
            self.tell_size();
        }
    }

    fn tell_size(&self) {
        let (ws_col, ws_row) = (self.grid.size().0 as u16, self.grid.size().1 as u16);
        let _ = termios::tcsetwinsize(
            &self.master,
            Winsize { ws_row, ws_col, ws_xpixel: ws_col * CELL.0 as u16, ws_ypixel: ws_row * CELL.1 as u16 },
        );
    }

    fn present(&mut self) -> Result<()> {
        if self.title != self.grid.title {
            self.title.clone_from(&self.grid.title);
            self.toplevel.set_title(self.title.clone());
        }
        let is_asked = std::mem::take(&mut self.pane.told().unanswered);
        self.is_drawn &= !is_asked;
        if !self.is_drawn
            && self.unshown.load(Relaxed) == 0
            && self.painter.draw(&self.link, &self.pane, &self.grid, self.size)?
        {
            self.unshown.store(1, Relaxed);
            self.pane.viewport.set_destination(self.size.0, self.size.1);
            self.pane.surface.frame(&self.link.handle, self.unshown.clone());
            self.pane.surface.commit();
            (self.is_drawn, self.drawn_at) = (true, Instant::now());
        }
        Ok(())
    }

    fn answer(&mut self) -> Result<()> {
        loop {
            let mut bytes = vec![];
            self.session.read_until(0, &mut bytes).map_err(Error::cannot("hear the session"))?;
            let question: Question = serde_json::from_slice(&bytes[..bytes.len().saturating_sub(1)])
                .map_err(Error::cannot("hear the session"))?;
            // All that a program printed before it exited is part of the answer.
            self.take_output(true);
            let (screen, found) = match &question.find {
                Some(text) => (self.grid.outline(), self.grid.find(text)),
                None => (self.grid.screen(question.scrollback as usize), vec![]),
            };
            // A picture that follows has to show what was read.
            if question.find.is_none() || !found.is_empty() {
                self.unshown.store(0, Relaxed);
                self.present().and_then(|()| self.link.flush())?;
            }
            self.say(&Said::Answer(Answer { number: question.number, screen, found }.into()))?;
            (self.is_watched, self.is_as_answered) = (true, true);
            if self.session.buffer().is_empty() {
                return Ok(());
            }
        }
    }

    fn say(&mut self, said: &Said) -> Result<()> {
        let mut bytes = serde_json::to_vec(said).map_err(Error::cannot("write JSON"))?;
        bytes.push(0);
        self.session.get_mut().write_all(&bytes).map_err(Error::cannot("reach the session"))
    }
}
