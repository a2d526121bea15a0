//! The client's half: a request becomes messages, and events become a reply.

use std::{os::fd::AsFd, time::Duration};

use wayland_client::WEnum;

use super::{
    SCALE_STEPS, bulk, convert_enums,
    generated::client::agentcomp_step_v1::{self as wire, AgentcompStepV1 as Step, Condition, Event},
    given,
};
use crate::{
    Acted, App, AppStatus, Command, ControlName, Dialog, Drive, Error, ErrorKind, Launch, LaunchKind, News, Outcome,
    Picture, Rect, Reply, Request, Result, Size, State, Verb, Viewport, Window, WindowId, WindowName,
    action::{Action, Browse, Likeness, PictureQuery, Stroke, TreeQuery, Wait},
    bail,
    target::Narrowing,
};

convert_enums!(wire);

/// A message holds 4,096 bytes, and none has more than three strings that users choose.
const MAX_STRING: usize = 1200;

fn short(text: &str) -> Result<String> {
    if text.len() > MAX_STRING || text.contains('\0') {
        bail!(
            Usage,
            "a name, a line or a list of keys has at most {MAX_STRING} bytes and no NUL; shorten it, or use a ref"
        );
    }
    Ok(text.into())
}

/// An unset shell variable must not come to mean the default target.
fn optional(text: &Option<String>) -> Result<String> {
    if text.as_deref() == Some("") {
        bail!(Usage, "an argument is empty; give it a value, or leave it out");
    }
    short(text.as_deref().unwrap_or_default())
}

fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}

pub fn send(step: &Step, Request { verb, options }: Request) -> Result<()> {
    if let Some(timeout) = options.timeout {
        step.set_timeout(milliseconds(timeout));
    }
    if let Some(settle) = options.settle {
        step.set_settle(milliseconds(settle));
    }
    if let Some(token) = &options.drive {
        step.set_drive(crate::text::clipped(token, 64).replace('\0', " "));
    }
    if options.scripted {
        step.set_scripted();
    }
    if let Some(query) = &options.tree {
        add_tree(step, query)?;
    }
    if let Some(query) = &options.picture {
        add_picture(step, query)?;
    }
    match verb {
        Verb::Act(action) => act(step, &action)?,
        Verb::Human(_) => bail!(Usage, "that is the human's, and has an interface of its own"),
        Verb::Look => step.look(),
        Verb::State => step.get_state(),
        Verb::Logs => step.get_logs(),
        Verb::Watch => step.watch(),
        Verb::Stop { force: false } => step.stop(),
        Verb::Stop { force: true } => step.force_stop(),
        Verb::Attach { socket, title } => step.attach(short(&socket)?, short(&title)?),
        Verb::Detach => step.detach(),
        Verb::Launch(Launch { command, kind, unless_running, expected }) => {
            match kind {
                LaunchKind::Plain => {}
                LaunchKind::Terminal(cells) => {
                    step.set_kind(wire::ProgramKind::Terminal, cells.columns.unwrap_or(0), cells.rows.unwrap_or(0))
                }
                LaunchKind::Browser => step.set_kind(wire::ProgramKind::Browser, 0, 0),
                LaunchKind::DevTools => step.set_kind(wire::ProgramKind::Devtools, 0, 0),
            }
            if let Some(settings) = expected {
                step.set_confinement(bulk::write_json(&settings)?.as_fd());
            }
            step.launch(prepare(step, &command)?.as_fd(), unless_running.into());
        }
        Verb::Execute { command, pipes: [input, output, errors] } => {
            step.execute(prepare(step, &command)?.as_fd(), input.as_fd(), output.as_fd(), errors.as_fd());
        }
    }
    Ok(())
}

/// Sends a command's surroundings, and returns its arguments.
fn prepare(step: &Step, command: &Command) -> Result<impl AsFd> {
    if let Some(program) = &command.program {
        step.set_program(program.as_fd());
    }
    step.set_context(optional(&command.directory)?, bulk::write_list(&command.environment)?.as_fd());
    bulk::write_list(&command.arguments)
}

fn add_tree(step: &Step, query: &TreeQuery) -> Result<()> {
    step.add_tree(
        query.all.into(),
        query.changed.into(),
        optional(&query.window)?,
        optional(&query.within)?,
        optional(&query.search)?,
        query.max_nodes.unwrap_or(0),
        query.chrome.into(),
    );
    Ok(())
}

fn add_picture(step: &Step, query: &PictureQuery) -> Result<()> {
    if query.full {
        step.add_page_picture(
            query.format.unwrap_or_default().into(),
            query.quality.unwrap_or(0),
            query.max_size.unwrap_or(0),
        );
        return Ok(());
    }
    step.add_picture(
        query.format.unwrap_or_default().into(),
        query.quality.unwrap_or(0),
        optional(&query.window)?,
        optional(&query.control)?,
        query.region.map(|region| region.to_string()).unwrap_or_default(),
        query.max_size.unwrap_or(0),
        query.cursor.into(),
        query.refs.into(),
    );
    Ok(())
}

fn act(step: &Step, action: &Action) -> Result<()> {
    action.check()?;
    let narrow = |narrowing: &Narrowing| {
        step.set_narrowing(narrowing.by_name.into(), optional(&narrowing.role)?, optional(&narrowing.window)?);
        Ok(())
    };
    match action {
        Action::Ui(query) => add_tree(step, query).map(|()| step.look())?,
        Action::Screenshot(query) => add_picture(step, query).map(|()| step.look())?,
        Action::Windows => step.get_windows(),
        Action::Click(click) => {
            narrow(&click.narrowing)?;
            let (kind, hold) = stroke(click.stroke)?;
            step.click(
                short(&click.target)?,
                click.button.into(),
                click.count,
                optional(&click.modifiers)?,
                kind,
                hold,
            );
        }
        Action::Move(to) => {
            narrow(&to.narrowing)?;
            step._move(short(&to.target)?);
        }
        Action::Drag(drag) => {
            narrow(&drag.narrowing)?;
            step.drag(short(&drag.from)?, short(&drag.to)?, drag.button.into(), optional(&drag.modifiers)?);
        }
        Action::Scroll(scroll) => {
            narrow(&scroll.narrowing)?;
            step.scroll(scroll.direction.into(), scroll.notches, optional(&scroll.at)?, optional(&scroll.modifiers)?);
        }
        Action::Type { text } => step.type_text(bulk::write(text.as_bytes())?.as_fd()),
        Action::Fill(fill) => {
            narrow(&fill.narrowing)?;
            step.fill(short(&fill.target)?, bulk::write(fill.text.as_bytes())?.as_fd());
        }
        Action::Select(select) => {
            narrow(&select.narrowing)?;
            step.select(short(&select.target)?, short(&select.option)?);
        }
        Action::Key(key) => {
            let (kind, hold) = stroke(key.stroke)?;
            // Spaces separate chords on the wire, so a chord must lose its own.
            let compact = |text: &String| if text == " " { "space".into() } else { text.replace(' ', "") };
            step.key(short(&key.keys.iter().map(compact).collect::<Vec<_>>().join(" "))?, kind, hold);
        }
        Action::Wait(wait) => {
            narrow(&wait.narrowing)?;
            let (condition, subject) = condition(wait)?;
            step.wait(condition, short(subject)?);
        }
        Action::Expect(expect) => {
            narrow(&expect.narrowing)?;
            let (value, text) = (expect.value.as_deref().map(short).transpose()?, optional(&expect.text)?);
            step.expect(
                short(&expect.target)?,
                expect.gone.into(),
                value,
                text,
                expect.state.iter().take(20).cloned().collect::<Vec<_>>().join(" "),
            );
        }
        Action::ExpectPicture(Likeness { reference, part, masks, tolerance, max_pixels }) => {
            masks.iter().try_for_each(|mask| short(mask).map(|mask| step.add_mask(mask)))?;
            let region = part.region.map(|region| region.to_string()).unwrap_or_default();
            step.expect_picture(
                bulk::write(reference)?.as_fd(),
                optional(&part.window)?,
                optional(&part.control)?,
                region,
                (*tolerance).into(),
                *max_pixels,
            );
        }
        Action::Focus { window } => step.focus(short(window)?),
        Action::Close { window } => step.close(optional(window)?),
        Action::Resize { size: Some(size), window, at, .. } => {
            step.resize(size.width, size.height, optional(window)?, optional(at)?)
        }
        Action::Resize { size: None, cells, window, at } => {
            step.resize_terminal(cells.columns.unwrap_or(0), cells.rows.unwrap_or(0), optional(window)?, optional(at)?)
        }
        Action::Screen(query) => step.get_screen(query.scrollback.unwrap_or(0), optional(&query.window)?),
        Action::Browse(action) => browse(step, action)?,
        Action::DriveBegin(begin) => {
            step.begin_drive(short(&begin.line)?, optional(&begin.who)?, begin.pid.unwrap_or(0), begin.tied.into());
        }
        Action::DriveSay(say) => {
            step.say_drive(short(&say.line)?, short(say.claim.token.as_deref().unwrap_or_default())?)
        }
        Action::DriveEnd(claim) => step.end_drive(short(claim.token.as_deref().unwrap_or_default())?),
        Action::ClipboardGet => step.get_clipboard(),
        Action::ClipboardSet { text } => step.set_clipboard(bulk::write(text.as_bytes())?.as_fd()),
    }
    Ok(())
}

fn browse(step: &Step, action: &Browse) -> Result<()> {
    let long = |text: &str| bulk::write(text.as_bytes());
    match action {
        Browse::Goto { url } => step.navigate(long(url)?.as_fd()),
        Browse::Back => step.traverse(-1),
        Browse::Forward => step.traverse(1),
        Browse::Reload => step.traverse(0),
        Browse::Tabs => step.get_tabs(),
        Browse::OpenTab { url } => step.open_tab(long(url.as_deref().unwrap_or_default())?.as_fd()),
        Browse::ActivateTab { tab } => step.activate_tab(short(tab)?),
        Browse::CloseTab { tab } => step.close_tab(optional(tab)?),
        Browse::Viewport { size, scale } => {
            let Size { width, height } = size.unwrap_or(Size { width: 0, height: 0 });
            step.set_viewport(width, height, (scale.unwrap_or(0.0) * SCALE_STEPS).round() as u32);
        }
        Browse::Eval { script } => step.evaluate(long(script)?.as_fd()),
        Browse::Console { clear } => step.get_console((*clear).into()),
        Browse::Dialog { accept, text } => {
            step.answer_dialog((*accept).into(), long(text.as_deref().unwrap_or_default())?.as_fd())
        }
        Browse::Cdp { method, params } => step.call_devtools(short(method)?, bulk::write_json(params)?.as_fd()),
        Browse::CdpUrl => step.get_devtools_url(),
    }
    Ok(())
}

fn stroke(stroke: Stroke) -> Result<(wire::Stroke, u32)> {
    match (stroke.down, stroke.up, stroke.hold) {
        (false, false, hold) => Ok((wire::Stroke::Tap, (hold.unwrap_or(0.0) * 1000.0) as u32)),
        (true, false, None) => Ok((wire::Stroke::Down, 0)),
        (false, true, None) => Ok((wire::Stroke::Up, 0)),
        _ => bail!(Usage, "give only one of down, up and hold"),
    }
}

fn condition(wait: &Wait) -> Result<(Condition, &str)> {
    let on_target = if wait.gone { Condition::Gone } else { Condition::Present };
    let asked = [
        wait.target.as_deref().map(|target| (on_target, target)),
        wait.text.as_deref().map(|text| (Condition::Text, text)),
        wait.change.then_some((Condition::Change, "")),
        wait.idle.then_some((Condition::Idle, "")),
        wait.exit.then_some((Condition::Exit, "")),
    ];
    match asked.into_iter().flatten().collect::<Vec<_>>()[..] {
        [only] if !wait.gone || wait.target.is_some() => Ok(only),
        _ => bail!(Usage, "wait for exactly one of target, text, change, idle and exit; gone needs a target"),
    }
}

/// Collects one step's events.
#[derive(Default)]
pub struct Inbox {
    pub reply: Reply,
    pub news: Vec<News>,
    pub parked: bool,
    pub end: Option<Result<()>>,
}

impl Inbox {
    pub fn take(&mut self, event: Event) {
        if let Err(error) = self.read(event) {
            self.end.get_or_insert(Err(error));
        }
    }

    fn read(&mut self, event: Event) -> Result<()> {
        let reply = &mut self.reply;
        let window_name = |id, title| WindowName { id: WindowId(id), title };
        match event {
            Event::Done => drop(self.end.get_or_insert(Ok(()))),
            Event::Failed { kind, message } => {
                return Err(kind.into_result().map_or(ErrorKind::Failed, ErrorKind::from).error(message));
            }
            Event::Acted { x, y, _ref, role, name } => {
                let control = given(_ref).map(|reference| ControlName { reference, role, name });
                reply.target = Some(Acted { x, y, control });
            }
            Event::Outcome { change, milliseconds } => {
                reply.outcome = Some(Outcome { picture: known(change)?.into(), watched_ms: milliseconds });
            }
            Event::Opened { id, title } => reply.opened.push(window_name(id, title)),
            Event::Closed { id, title } => reply.closed.push(window_name(id, title)),
            Event::Window { id, title, app_id, x, y, width, height, focused, parent } => reply.windows.push(Window {
                name: window_name(id, title),
                app_id,
                bounds: Rect::new(x, y, width, height),
                focused: focused != 0,
                parent: (parent != 0).then_some(WindowId(parent)),
            }),
            Event::State {
                name,
                pid,
                owner,
                sandboxed,
                width,
                height,
                scale,
                pointer_x,
                pointer_y,
                last_actor,
                settings,
                attached,
                paused,
            } => {
                reply.state = Some(State {
                    name,
                    pid,
                    owner: given(owner),
                    sandboxed: sandboxed != 0,
                    size: Size { width, height },
                    scale: f64::from(scale) / SCALE_STEPS,
                    pointer: (pointer_x, pointer_y),
                    last_actor: given(last_actor),
                    settings: bulk::read_json(settings, u64::MAX)?,
                    attached: attached != 0,
                    paused: paused != 0,
                    question: None,
                    drive: None,
                });
            }
            Event::Drive { line, who, pid, seconds } => {
                if let Some(state) = &mut reply.state {
                    state.drive = Some(Drive { line, who, pid: (pid != 0).then_some(pid), seconds });
                }
            }
            Event::Screen { json } => reply.screen = Some(bulk::read_json(json, u64::MAX)?),
            Event::Tabs { json } => reply.tabs = bulk::read_json(json, u64::MAX)?,
            Event::Console { json } => reply.console = bulk::read_json(json, u64::MAX)?,
            Event::Viewport { width, height, scale } => {
                reply.viewport = Some(Viewport { size: Size { width, height }, scale: f64::from(scale) / SCALE_STEPS })
            }
            Event::Dialog { kind, message } => reply.dialog = Some(Dialog { kind, message }),
            Event::Question { title } => reply.state.iter_mut().for_each(|state| state.question = Some(title.clone())),
            Event::Parked => self.parked = true,
            Event::NotesWaiting => reply.notes_waiting = true,
            Event::HumanActed => reply.human_acted = true,
            Event::App { id, command, status, code } => {
                let status = match known(status)? {
                    wire::AppStatus::Running => AppStatus::Running,
                    wire::AppStatus::Exited => AppStatus::Exited { status: code },
                    wire::AppStatus::Killed => AppStatus::Killed { signal: code },
                };
                reply.apps.push(App { id, command, status });
            }
            Event::Tree { json } => reply.tree = Some(bulk::read_json(json, u64::MAX)?),
            Event::Picture { file, format, width, height, x, y, source_width, source_height } => {
                let (size, source) = (Size { width, height }, Rect::new(x, y, source_width, source_height));
                reply.picture = Some(Picture::new(file.into(), known(format)?.into(), size, source));
            }
            Event::Text { file } => reply.text = Some(bulk::read_text(file, u64::MAX)?),
            Event::News { kind, id, detail } => self.news.push(News { kind: known(kind)?.into(), id, detail }),
        }
        Ok(())
    }
}

fn known<T>(value: WEnum<T>) -> Result<T> {
    value.into_result().map_err(Error::cannot("understand the session"))
}
