//! Starting terminals, reading them, and aiming at their cells.

use std::{os::fd::AsFd, time::Duration};

use agentcomp_protocol::{
    Acted, Command, ControlName, ErrorKind, Rect, Reply, Result, Size, Window, WindowId,
    action::{Cells, ScreenQuery},
    bail,
    target::{Narrowing, Target},
    text::quoted,
};
use agentcomp_terminal::{Answer, Question, TERMINAL_COMMAND, cell_box, size_of};

use crate::{
    runtime::Messages,
    services::{apps::Program, handoff::Knowledge},
    steps::{PATIENCE, Step, targeting::aim::Intent},
    wayland::scene::Recipient,
};

const ANSWERING: Duration = Duration::from_secs(6);

impl Step {
    /// Returns the terminal's own program, and the one that runs on it.
    pub async fn start_terminal(&self, mut command: Command, cells: Cells) -> Result<(u32, u32)> {
        let title =
            command.arguments.first().and_then(|name| std::path::Path::new(name).file_name()).unwrap_or_default();
        let mut arguments = vec![TERMINAL_COMMAND.into(), title.to_string_lossy().into_owned().into()];
        if cells != Cells::default() {
            let size = size_of(cells.columns.unwrap_or(80), cells.rows.unwrap_or(24))?;
            self.make_room(size)?;
            arguments.extend([size.width, size.height].map(|side| side.to_string().into()));
        }
        let (messages, theirs) = Messages::new(self.runtime().events())?;
        let id = self.context.apps.borrow_mut().start_own(arguments, &[theirs.as_fd()])?;
        drop(theirs);
        self.context.terminals.add(id, messages);
        let is_dead = || self.apps().program(id).is_none_or(|program| program.is_over());
        let pty = || self.context.terminals.with(id, |terminal| terminal.pty.clone());
        self.holds(self.answer_deadline(PATIENCE), || pty().is_some() || is_dead()).await;
        let Some(pty) = pty() else {
            self.apps().kill(id);
            bail!(
                Failed,
                "the terminal did not start: {}",
                self.apps().program(id).map(Program::last_output).unwrap_or_default()
            );
        };
        command.environment.splice(..0, ["TERM=xterm-256color", "COLORTERM=truecolor"].map(Into::into));
        let guest = self.context.apps.borrow_mut().launch(&command, |start| start.terminal = Some(pty), &[]);
        let guest = guest.inspect_err(|_| self.apps().kill(id))?;
        self.context.terminals.with(id, |terminal| terminal.guest.replace(guest));
        self.holds(self.answer_deadline(PATIENCE), || {
            self.apps().program(guest).is_none_or(|program| program.pid.is_some() || !program.is_running())
        })
        .await;
        match self.apps().program(guest).and_then(|program| self.refusal(program)) {
            Some(refusal) => Err(refusal).inspect_err(|_| self.apps().kill(id)),
            None => Ok((id, guest)),
        }
    }

    /// The output grows to hold a window of this logical size. Returns that size in pixels.
    fn make_room(&self, size: Size) -> Result<Size> {
        let scene = &mut self.compositor().scene;
        let (now, wanted) =
            (scene.output().size(), scene.output().to_pixels(Rect::new(0, 0, size.width as i32, size.height as i32)));
        let room = Size { width: now.width.max(wanted.width as u32), height: now.height.max(wanted.height as u32) }
            .checked()?;
        if room != now {
            scene.resize_output(room);
        }
        Ok(Size { width: wanted.width as u32, height: wanted.height as u32 })
    }

    /// The terminal whose window this is.
    pub fn terminal_of(&self, window: WindowId) -> Option<u32> {
        self.context.terminals.of(self.compositor().scene.window(window)?.app()?.process, &self.apps())
    }

    /// Says how the program on a terminal ended, if it has.
    pub fn end_of_guest(&self, terminal: u32) -> Option<String> {
        let (guest, apps) = (self.context.terminals.with(terminal, |terminal| terminal.guest)?, self.apps());
        apps.program(guest)
            .filter(|guest| !guest.is_running())
            .map(|guest| format!("{} {}", quoted(&guest.name()), guest.status))
    }

    /// The terminals among the windows, or in the one that is named, topmost first.
    pub fn terminal_windows(&self, name: Option<&str>) -> Result<Vec<(Window, u32)>> {
        let windows = name.map_or_else(
            || Ok(self.compositor().scene.describe()),
            |name| self.find_window(Some(name)).map(|window| vec![window]),
        )?;
        Ok(windows
            .into_iter()
            .filter_map(|window| Some((self.terminal_of(window.name.id)?, window)))
            .map(|(id, window)| (window, id))
            .collect())
    }

    fn topmost_terminal(&self, name: Option<&str>) -> Result<(Window, u32)> {
        let missing = || {
            ErrorKind::NotFound
                .error("there is no such terminal; start one with `spawn --terminal`, and read other apps with `ui`")
        };
        self.terminal_windows(name)?.into_iter().next().ok_or_else(missing)
    }

    async fn ask_terminal(&self, id: u32, question: Question) -> Result<Answer> {
        self.has_read_terminal.set(true);
        let number = self.context.terminals.with(id, |terminal| Some(terminal.ask(question))).unwrap_or_default();
        let answer = || {
            self.context
                .terminals
                .with(id, |terminal| Some(terminal.answer(number).map(Ok)))
                .unwrap_or(Some(Err(self.nothing_open())))
        };
        self.runtime()
            .until(self.answer_deadline(ANSWERING), answer)
            .await
            .unwrap_or_else(|| bail!(Timeout, "the terminal did not answer; see `logs`"))
    }

    pub async fn screen(&self, query: ScreenQuery) -> Result<Reply> {
        let (_, id) = self.topmost_terminal(query.window.as_deref())?;
        let answer = self
            .ask_terminal(id, Question { scrollback: query.scrollback.unwrap_or(0), ..Question::default() })
            .await?;
        if !self.options.scripted {
            self.handoff().human.catch_up(&self.controller, Knowledge::Points);
        }
        Ok(Reply { screen: Some(answer.screen), ..Reply::default() })
    }

    /// The whole lines of the terminals that this box touches.
    pub async fn terminal_text_in(&self, region: Rect) -> Result<Vec<String>> {
        let mut lines = vec![];
        for (window, id) in self.terminal_windows(None)? {
            let screen = self.ask_terminal(id, Question::default()).await?.screen;
            let place =
                |row| cell_box(0, row, screen.columns).scaled(self.scale()).moved(window.bounds.x, window.bounds.y);
            let touched = screen
                .lines
                .iter()
                .enumerate()
                .filter(|(row, line)| !line.is_empty() && place(*row).intersection(region).is_some());
            lines.extend(touched.map(|(_, line)| format!("line {}", quoted(line))));
        }
        Ok(lines)
    }

    /// The pixel in the middle of a cell.
    fn point_of(&self, window: &Window, column: usize, row: usize) -> (i32, i32) {
        cell_box(column, row, 1).scaled(self.scale()).moved(window.bounds.x, window.bounds.y).centre()
    }

    /// Where the first of these terminals that shows a text has it, with its line.
    pub async fn find_in_terminals(&self, terminals: &[(Window, u32)], text: &str) -> Result<Option<Acted>> {
        for (window, id) in terminals {
            if let Some(found) =
                self.ask_terminal(*id, Question { find: Some(text.into()), ..Question::default() }).await?.found.pop()
            {
                let (x, y) = self.point_of(window, found.column.into(), found.row.into());
                let reference = format!("cell:{},{}", found.column, found.row);
                return Ok(Some(Acted {
                    x,
                    y,
                    control: Some(ControlName { reference, role: "line".into(), name: found.line }),
                }));
            }
        }
        Ok(None)
    }

    /// `None` unless the window that is meant is a terminal. There a name is visible text.
    pub async fn aim_at_terminal(
        &self,
        target: &str,
        narrowing: &Narrowing,
        intent: Intent,
    ) -> Result<Option<(i32, i32)>> {
        let cell = narrowing.cell(target);
        let meant = self
            .find_window(narrowing.window.as_deref())
            .ok()
            .and_then(|window| Some((self.terminal_of(window.name.id)?, window)));
        let Some((id, window)) =
            meant.filter(|_| narrowing.role.is_none() && !matches!(narrowing.target(target), Target::Ref(_)))
        else {
            return if cell.is_some() {
                bail!(Usage, "{target} is a cell, and the window is no terminal; name one with --window")
            } else {
                Ok(None)
            };
        };
        let Answer { screen, mut found, .. } =
            self.ask_terminal(id, Question { find: Some(target.into()), ..Question::default() }).await?;
        if found.iter().any(|found| found.is_whole) {
            found.retain(|found| found.is_whole);
        }
        let (column, row) = match (cell, &found[..]) {
            (Some((column, row)), _) if column < screen.columns && row < screen.rows => (column, row),
            (Some(_), _) => bail!(
                Usage,
                "{target} is outside the terminal, which has {} columns and {} rows, counted from 0",
                screen.columns,
                screen.rows
            ),
            (None, [only]) => (only.column.into(), only.row.into()),
            (None, []) => bail!(NotFound, "the terminal does not show {}; see `screen`", quoted(target)),
            (None, several) => {
                let places: Vec<_> = several
                    .iter()
                    .take(12)
                    .map(|found| format!("cell:{},{} in {}", found.column, found.row, quoted(&found.line)))
                    .collect();
                bail!(
                    Ambiguous,
                    "the terminal shows {} {} times; give more of the text, or a cell:\n  {}",
                    quoted(target),
                    several.len(),
                    places.join("\n  ")
                )
            }
        };
        if intent == Intent::Click && !screen.mouse {
            bail!(
                Disabled,
                "the program in the terminal has not asked for the mouse, and would get no click; use `key`"
            );
        }
        let point = self.point_of(&window, column, row);
        if self
            .surface_at(point)
            .is_none_or(|surface| self.compositor().scene.layout()[surface].window != window.name.id)
        {
            bail!(Covered, "that part of the terminal is behind another window; `focus {}` first", window.name.id);
        }
        Ok(Some(point))
    }

    pub async fn resize_terminal(&self, cells: Cells, window: Option<&str>, at: Option<&str>) -> Result<Reply> {
        let (window, id) = self.topmost_terminal(window)?;
        let now = self.ask_terminal(id, Question { find: Some(String::new()), ..Question::default() }).await?.screen;
        let size = self
            .make_room(size_of(cells.columns.unwrap_or(now.columns as u32), cells.rows.unwrap_or(now.rows as u32))?)?;
        self.resize(size, Some(&window.name.id.to_string()), at).await
    }

    /// From now on, a terminal is only at rest when its program is too.
    pub fn follow_guest(&self, terminal: &Recipient, guest: u32) {
        let pid = self.apps().program(guest).and_then(|program| program.pid);
        if let Some(process) = terminal.process.zip(pid).and_then(|(terminal, pid)| terminal.acquaintance(pid)) {
            let _ = terminal.peer().map(|peer| peer.guest.set(process));
        }
    }
}
