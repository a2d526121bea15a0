//! The session's half: messages become a request, and a reply becomes events.

use std::{
    mem::take,
    os::fd::{AsFd, OwnedFd},
    time::Duration,
};

use wayland_server::{Resource, WEnum};

pub use super::generated::server::{
    agentcomp_agent_v1::{AgentcompAgentV1 as Agent, Request as AgentMessage},
    agentcomp_step_v1::{AgentcompStepV1 as Step, Request as Message},
};
use super::{
    SCALE_STEPS, bulk, convert_enums,
    generated::server::agentcomp_step_v1::{self as wire, Condition},
    given,
};
use crate::{
    AppStatus, Command, ErrorKind, Launch, LaunchKind, News, Options, Picture, Reply, Request, Result, Settings, Size,
    Verb,
    action::{
        Action, Begin, Browse, Cells, Claim, Click, Drag, Expect, Fill, Key, Likeness, Move, Part, PictureQuery, Say,
        ScreenQuery, Scroll, Select, Stroke, TreeQuery, Wait,
    },
    target::Narrowing,
    text::clipped,
};

convert_enums!(wire);

const MAX_MASKS: usize = 100;

/// A step whose verb may be still to come.
#[derive(Default)]
pub struct Draft {
    started: bool,
    /// An option was bad. The client could not know that when it sent the rest.
    refused: bool,
    options: Options,
    narrowing: Narrowing,
    masks: Vec<String>,
    command: Command,
    kind: LaunchKind,
    expected: Option<Settings>,
}

impl Draft {
    /// For a step that takes no verb.
    pub fn started() -> Self {
        Self { started: true, ..Self::default() }
    }

    /// Takes one message, and returns the request once it is whole. Bad ones are answered here.
    pub fn take(&mut self, step: &Step, message: Message) -> Option<Request> {
        if self.refused || matches!(message, Message::Destroy) {
            return None;
        }
        if self.started {
            step.post_error(wire::Error::AlreadyStarted, "this step has already started");
            return None;
        }
        let verb = self.read(step, message).transpose()?;
        self.started = true;
        match verb {
            Ok(verb) => return Some(Request { verb, options: take(&mut self.options) }),
            Err(error) => {
                self.refused = true;
                answer(step, Err(error));
            }
        }
        None
    }

    fn read(&mut self, step: &Step, message: Message) -> Result<Option<Verb>> {
        let duration = |milliseconds: u32| Some(Duration::from_millis(milliseconds.into()));
        match message {
            Message::SetTimeout { milliseconds } => self.options.timeout = duration(milliseconds),
            Message::SetSettle { milliseconds } => self.options.settle = duration(milliseconds),
            Message::SetDrive { token } => self.options.drive = Some(token),
            Message::SetHuman { .. } => self.options.by_human = true,
            Message::SetScripted => self.options.scripted = true,
            Message::SetNarrowing { by_name, role, window } => {
                self.narrowing = Narrowing { by_name: by_name != 0, role: given(role), window: given(window) };
            }
            Message::AddTree { all, changed, window, within, search, max_nodes, chrome } => {
                self.options.tree = Some(TreeQuery {
                    all: all != 0,
                    chrome: chrome != 0,
                    changed: changed != 0,
                    window: given(window),
                    within: given(within),
                    search: given(search),
                    max_nodes: positive(max_nodes),
                });
            }
            Message::AddPicture { format, quality, window, control, region, max_size, cursor, refs } => {
                self.options.picture = Some(PictureQuery {
                    format: Some(known(step, format)?.into()),
                    quality: positive(quality),
                    window: given(window),
                    control: given(control),
                    region: given(region).map(|region| region.parse()).transpose()?,
                    max_size: positive(max_size),
                    full: false,
                    cursor: cursor != 0,
                    refs: refs != 0,
                });
            }
            Message::AddMask { .. } if self.masks.len() == MAX_MASKS => {
                crate::bail!(Usage, "a picture takes at most {MAX_MASKS} masks; join some")
            }
            Message::AddMask { mask } => self.masks.push(mask),
            Message::AddPagePicture { format, quality, max_size } => {
                let format = Some(known(step, format)?.into());
                self.options.picture = Some(PictureQuery {
                    full: true,
                    format,
                    quality: positive(quality),
                    max_size: positive(max_size),
                    ..PictureQuery::default()
                });
            }
            Message::SetKind { kind, columns, rows } => {
                self.kind = match known(step, kind)? {
                    wire::ProgramKind::Plain => LaunchKind::Plain,
                    wire::ProgramKind::Terminal => {
                        LaunchKind::Terminal(Cells { columns: positive(columns), rows: positive(rows) })
                    }
                    wire::ProgramKind::Browser => LaunchKind::Browser,
                    wire::ProgramKind::Devtools => LaunchKind::DevTools,
                }
            }
            Message::SetProgram { file } => self.command.program = Some(file),
            Message::SetContext { directory, environment } => {
                self.command.directory = given(directory);
                self.command.environment = bulk::read_list(environment)?;
            }
            Message::SetConfinement { settings } => self.expected = Some(bulk::read_json(settings, 1 << 20)?),
            verb => return self.verb(step, verb).map(Some),
        }
        Ok(None)
    }

    fn verb(&mut self, step: &Step, message: Message) -> Result<Verb> {
        let narrowing = take(&mut self.narrowing);
        let text = |fd| bulk::read_text(fd, bulk::MAX_TEXT);
        let mut command = |fd: OwnedFd| Ok(Command { arguments: bulk::read_list(fd)?, ..take(&mut self.command) });
        let read_stroke = |kind, hold: u32| {
            let kind = known(step, kind)?;
            let hold = (hold > 0).then(|| f64::from(hold) / 1000.0);
            Ok(Stroke { down: kind == wire::Stroke::Down, up: kind == wire::Stroke::Up, hold })
        };
        Ok(Verb::Act(match message {
            Message::Click { target, button, count, modifiers, stroke, hold } => Action::Click(Click {
                target,
                narrowing,
                button: known(step, button)?.into(),
                count,
                modifiers: given(modifiers),
                stroke: read_stroke(stroke, hold)?,
            }),
            Message::Move { target } => Action::Move(Move { target, narrowing }),
            Message::Drag { source, destination, button, modifiers } => Action::Drag(Drag {
                from: source,
                to: destination,
                narrowing,
                button: known(step, button)?.into(),
                modifiers: given(modifiers),
            }),
            Message::Scroll { direction, notches, target, modifiers } => Action::Scroll(Scroll {
                direction: known(step, direction)?.into(),
                notches,
                at: given(target),
                narrowing,
                modifiers: given(modifiers),
            }),
            Message::TypeText { text: fd } => Action::Type { text: text(fd)? },
            Message::Fill { target, text: fd } => Action::Fill(Fill { target, text: text(fd)?, narrowing }),
            Message::Select { target, option } => Action::Select(Select { target, option, narrowing }),
            Message::Key { chords, stroke, hold } => Action::Key(Key {
                keys: chords.split_whitespace().map(Into::into).collect(),
                stroke: read_stroke(stroke, hold)?,
            }),
            Message::Wait { condition, subject } => {
                let wait = Wait { narrowing, ..Wait::default() };
                Action::Wait(match known(step, condition)? {
                    Condition::Present => Wait { target: Some(subject), ..wait },
                    Condition::Gone => Wait { target: Some(subject), gone: true, ..wait },
                    Condition::Text => Wait { text: Some(subject), ..wait },
                    Condition::Change => Wait { change: true, ..wait },
                    Condition::Idle => Wait { idle: true, ..wait },
                    Condition::Exit => Wait { exit: true, ..wait },
                })
            }
            Message::Expect { target, gone, value, text, states } => Action::Expect(Expect {
                target,
                gone: gone != 0,
                value,
                text: given(text),
                state: states.split_whitespace().map(Into::into).collect(),
                narrowing,
            }),
            Message::ExpectPicture { reference, window, control, region, tolerance, max_pixels } => {
                Action::ExpectPicture(Likeness {
                    reference: bulk::read(reference, bulk::MAX_PICTURE)?,
                    part: Part {
                        window: given(window),
                        control: given(control),
                        region: given(region).map(|region| region.parse()).transpose()?,
                    },
                    masks: take(&mut self.masks),
                    tolerance: tolerance.min(255) as u8,
                    max_pixels,
                })
            }
            Message::Focus { window } => Action::Focus { window },
            Message::Close { window } => Action::Close { window: given(window) },
            Message::Resize { width, height, window, position } => Action::Resize {
                size: Some(Size { width, height }.checked()?),
                cells: Cells::default(),
                window: given(window),
                at: given(position),
            },
            Message::ResizeTerminal { columns, rows, window, position } => Action::Resize {
                size: None,
                cells: Cells { columns: positive(columns), rows: positive(rows) },
                window: given(window),
                at: given(position),
            },
            Message::GetScreen { scrollback, window } => {
                Action::Screen(ScreenQuery { scrollback: positive(scrollback), window: given(window) })
            }
            Message::GetClipboard => Action::ClipboardGet,
            Message::SetClipboard { text: fd } => Action::ClipboardSet { text: text(fd)? },
            Message::BeginDrive { line, who, pid, tied } => {
                Action::DriveBegin(Begin { line, who: given(who), pid: (pid != 0).then_some(pid), tied: tied != 0 })
            }
            Message::SayDrive { line, token } => Action::DriveSay(Say { line, claim: Claim { token: given(token) } }),
            Message::EndDrive { token } => Action::DriveEnd(Claim { token: given(token) }),
            Message::Attach { socket, title } => return Ok(Verb::Attach { socket, title: label(&title) }),
            Message::Detach => return Ok(Verb::Detach),
            Message::GetWindows => Action::Windows,
            Message::GetState => return Ok(Verb::State),
            Message::GetLogs => return Ok(Verb::Logs),
            Message::Watch => return Ok(Verb::Watch),
            Message::Stop => return Ok(Verb::Stop { force: false }),
            Message::ForceStop => return Ok(Verb::Stop { force: true }),
            Message::Launch { command: fd, unless_running } => {
                let (command, expected) = (command(fd)?, self.expected.take());
                return Ok(Verb::Launch(Launch {
                    command,
                    kind: self.kind,
                    unless_running: unless_running != 0,
                    expected,
                }));
            }
            Message::Execute { command: fd, input, output, errors } => {
                return Ok(Verb::Execute { command: command(fd)?, pipes: [input, output, errors] });
            }
            Message::Navigate { url } => Action::Browse(Browse::Goto { url: text(url)? }),
            Message::Traverse { steps: ..0 } => Action::Browse(Browse::Back),
            Message::Traverse { steps: 0 } => Action::Browse(Browse::Reload),
            Message::Traverse { .. } => Action::Browse(Browse::Forward),
            Message::GetTabs => Action::Browse(Browse::Tabs),
            Message::OpenTab { url } => Action::Browse(Browse::OpenTab { url: given(text(url)?) }),
            Message::ActivateTab { tab } => Action::Browse(Browse::ActivateTab { tab }),
            Message::CloseTab { tab } => Action::Browse(Browse::CloseTab { tab: given(tab) }),
            Message::SetViewport { width, height, scale } => Action::Browse(Browse::Viewport {
                size: positive(width).map(|width| Size { width, height }.checked()).transpose()?,
                scale: positive(scale).map(|scale| f64::from(scale) / SCALE_STEPS),
            }),
            Message::Evaluate { script } => Action::Browse(Browse::Eval { script: text(script)? }),
            Message::GetConsole { clear } => Action::Browse(Browse::Console { clear: clear != 0 }),
            Message::AnswerDialog { accept, text: fd } => {
                Action::Browse(Browse::Dialog { accept: accept != 0, text: given(text(fd)?) })
            }
            Message::CallDevtools { method, params } => {
                Action::Browse(Browse::Cdp { method, params: bulk::read_json(params, bulk::MAX_TEXT)? })
            }
            Message::GetDevtoolsUrl => Action::Browse(Browse::CdpUrl),
            Message::Look => return Ok(Verb::Look),
            // They are named, so that a new request does not compile until it has its arm.
            Message::Destroy
            | Message::SetTimeout { .. }
            | Message::SetSettle { .. }
            | Message::SetDrive { .. }
            | Message::SetHuman { .. }
            | Message::SetScripted
            | Message::SetNarrowing { .. }
            | Message::AddTree { .. }
            | Message::AddPicture { .. }
            | Message::AddMask { .. }
            | Message::AddPagePicture { .. }
            | Message::SetKind { .. }
            | Message::SetProgram { .. }
            | Message::SetContext { .. }
            | Message::SetConfinement { .. } => crate::bail!(Usage, "that request is no verb"),
        }))
    }
}

/// Zero on the wire is a number that was not given.
fn positive(number: u32) -> Option<u32> {
    (number > 0).then_some(number)
}

fn known<T>(step: &Step, value: WEnum<T>) -> Result<T> {
    value.into_result().map_err(|cause| {
        step.post_error(wire::Error::BadEnum, cause.to_string());
        ErrorKind::Usage.error(cause.to_string())
    })
}

/// Text that is safe in a message: one holds 4,096 bytes, and a string cannot hold a NUL.
fn fitted(text: &str, bytes: usize) -> String {
    clipped(text, bytes).replace('\0', " ")
}

fn label(text: &str) -> String {
    fitted(text, 1200)
}

pub fn tell(step: &Step, news: &News) {
    step.news(news.kind.into(), news.id, label(&news.detail));
}

pub fn show(step: &Step, picture: &Picture) {
    let (size, [x, y, width, height]) = (picture.size, picture.source.into());
    step.picture(picture.data.as_fd(), picture.format.into(), size.width, size.height, x, y, width, height);
}

/// Ends a step.
pub fn answer(step: &Step, result: Result<Reply>) {
    match result.and_then(|reply| send(step, reply)) {
        Ok(()) => step.done(),
        Err(error) => step.failed(error.kind.into(), fitted(&error.message, 4000)),
    }
}

fn send(step: &Step, reply: Reply) -> Result<()> {
    if let Some(acted) = reply.target {
        let (reference, role, name) = acted.control.map(|c| (c.reference, c.role, label(&c.name))).unwrap_or_default();
        step.acted(acted.x, acted.y, reference, role, name);
    }
    if let Some(outcome) = reply.outcome {
        step.outcome(outcome.picture.into(), outcome.watched_ms);
    }
    reply.opened.iter().for_each(|window| step.opened(window.id.0, label(&window.title)));
    reply.closed.iter().for_each(|window| step.closed(window.id.0, label(&window.title)));
    for window in reply.windows {
        let [x, y, width, height] = window.bounds.into();
        let (title, app_id) = (label(&window.name.title), label(&window.app_id));
        let parent = window.parent.map_or(0, |id| id.0);
        step.window(window.name.id.0, title, app_id, x, y, width, height, window.focused.into(), parent);
    }
    if let Some(state) = reply.state {
        step.state(
            state.name,
            state.pid,
            label(&state.owner.unwrap_or_default()),
            state.sandboxed.into(),
            state.size.width,
            state.size.height,
            (state.scale * SCALE_STEPS).round() as u32,
            state.pointer.0,
            state.pointer.1,
            state.last_actor.unwrap_or_default(),
            bulk::write_json(&state.settings)?.as_fd(),
            state.attached.into(),
            state.paused.into(),
        );
        state.question.iter().for_each(|title| step.question(label(title)));
        if let Some(drive) = state.drive {
            step.drive(label(&drive.line), label(&drive.who), drive.pid.unwrap_or(0), drive.seconds);
        }
    }
    for app in reply.apps {
        let (status, code) = match app.status {
            AppStatus::Running => (wire::AppStatus::Running, 0),
            AppStatus::Exited { status } => (wire::AppStatus::Exited, status),
            AppStatus::Killed { signal } => (wire::AppStatus::Killed, signal),
        };
        step.app(app.id, label(&app.command), status, code);
    }
    if let Some(tree) = reply.tree {
        step.tree(bulk::write_json(&tree)?.as_fd());
    }
    reply.picture.iter().for_each(|picture| show(step, picture));
    if let Some(screen) = reply.screen {
        step.screen(bulk::write_json(&screen)?.as_fd());
    }
    if !reply.tabs.is_empty() {
        step.tabs(bulk::write_json(&reply.tabs)?.as_fd());
    }
    if !reply.console.is_empty() {
        step.console(bulk::write_json(&reply.console)?.as_fd());
    }
    reply.viewport.inspect(|viewport| {
        step.viewport(viewport.size.width, viewport.size.height, (viewport.scale * SCALE_STEPS).round() as u32)
    });
    reply.dialog.inspect(|dialog| step.dialog(label(&dialog.kind), label(&dialog.message)));
    if reply.notes_waiting {
        step.notes_waiting();
    }
    if reply.human_acted {
        step.human_acted();
    }
    if let Some(text) = reply.text {
        step.text(bulk::write(text.as_bytes())?.as_fd());
    }
    Ok(())
}
