//! Traces and videos of a session. Neither has anything of a pause.

mod page;
mod video;
mod writer;

use std::{
    cell::RefCell,
    path::PathBuf,
    rc::Rc,
    time::{Duration, Instant},
};

use agentcomp_a11y::{Outline, Scope, Snapshot};
use agentcomp_protocol::{Result, Settings, WindowName, action::TreeQuery};
use calloop::ping::Ping;

use self::{page::Page, video::Video, writer::Writer};
pub use self::{page::Row, video::format_of};
use super::{controls::Controls, handoff::Handoff, lifetime::Lifetime, redact};
use crate::{
    runtime::{Log, Runtime},
    wayland::{Shared, capture::Frame},
};

/// How often a trace looks at what happens between steps.
const GLANCE: Duration = Duration::from_millis(200);
/// A video gets a frame this often even if nothing changes, so that ffmpeg keeps up with the clock.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// How long a step waits for its row to be written, and a failure for its tree.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_BACKLOG: u64 = 8;

pub struct Recording {
    runtime: Rc<Runtime>,
    compositor: Shared,
    handoff: Rc<RefCell<Handoff>>,
    controls: Rc<Controls>,
    lifetime: Rc<Lifetime>,
    /// Whether the session is that of one command, whose end is the last thing to record.
    is_run: bool,
    recorder: RefCell<Option<Recorder>>,
}

struct Recorder {
    began: Instant,
    trace: Option<Trace>,
    video: Option<Writer<(Duration, Frame)>>,
    /// The scene's revision at the last look for each, and when that was.
    traced: (u64, Instant),
    filmed: Option<(u64, Instant)>,
    is_paused: bool,
}

struct Trace {
    rows: Writer<(Row, Option<Frame>)>,
    path: PathBuf,
    /// The last picture that the page has, and the last picture and tree that had a window.
    shown: Option<Frame>,
    last_frame: Option<Frame>,
    last_tree: Option<(Duration, Snapshot)>,
    windows: Vec<WindowName>,
    presses: u64,
}

impl Recorder {
    fn start(session: &str, settings: &Settings, waker: Ping, log: &Log) -> Result<Option<Self>> {
        let trace = settings.trace.as_ref().map(|folder| -> Result<_> {
            let mut page = Page::create(folder, session)?;
            let path = page.path.clone();
            log.keep_news();
            let rows = Writer::start(waker.clone(), move |mut rows| {
                (&mut rows).try_for_each(|(row, frame): (Row, Option<Frame>)| {
                    page.add(&row, frame.map(|frame| frame.png()).as_deref())
                })
            })?;
            Ok(Trace { rows, path, shown: None, last_frame: None, last_tree: None, windows: vec![], presses: 0 })
        });
        let video = settings.video.as_ref().zip(settings.size).map(|(path, size)| {
            let mut video = Video::start(path, size)?;
            Writer::start(waker.clone(), move |mut frames| {
                let fed = (&mut frames).try_for_each(|(at, frame): (Duration, Frame)| video.add(at, &frame.png()));
                video.finish().and(fed)
            })
        });
        let (trace, video, began) = (trace.transpose()?, video.transpose()?, Instant::now());
        Ok((trace.is_some() || video.is_some()).then_some(Self {
            began,
            trace,
            video,
            traced: (0, began),
            filmed: None,
            is_paused: false,
        }))
    }

    fn add(&mut self, row: Row, frame: Option<Frame>) {
        let Some(trace) = &mut self.trace else { return };
        let frame = frame.filter(|frame| row.failed || trace.shown.as_ref() != Some(frame));
        trace.shown = frame.clone().or(trace.shown.take()).filter(|_| row.kind != "pause");
        trace.rows.send((Row { at: self.began.elapsed().saturating_sub(row.took.unwrap_or_default()), ..row }, frame));
    }
}

impl Recording {
    pub fn start(
        (session, settings): (&str, &Settings),
        (runtime, compositor): (Rc<Runtime>, Shared),
        (handoff, controls, lifetime): (Rc<RefCell<Handoff>>, Rc<Controls>, Rc<Lifetime>),
    ) -> Result<Self> {
        let recorder = Recorder::start(session, settings, runtime.waker(), runtime.log())?.into();
        Ok(Self { runtime, compositor, handoff, controls, lifetime, is_run: settings.run, recorder })
    }

    pub fn is_traced(&self) -> bool {
        self.recorder.borrow().as_ref().is_some_and(|recorder| recorder.trace.is_some())
    }

    fn frame(&self) -> Frame {
        let mut compositor = self.compositor.get();
        compositor.compose();
        compositor.canvas.frame()
    }

    /// Records what has happened outside of steps. Returns when it next has to be called.
    pub fn tend(&self) -> Option<Instant> {
        let mut recorder = self.recorder.borrow_mut();
        let recorder = recorder.as_mut()?;
        self.handoff.borrow_mut().watch_latch();
        self.follow_pause(recorder);
        self.report_end(
            recorder.trace.take_if(|trace| trace.rows.has_failed()),
            recorder.video.take_if(|video| video.has_failed()),
        );
        self.film(recorder, false).into_iter().chain(self.glance(recorder, false)).min()
    }

    /// The latch is read afresh, so that not one picture of a pause gets in.
    fn follow_pause(&self, recorder: &mut Recorder) -> bool {
        let is_paused = self.handoff.borrow_mut().check_latch();
        if std::mem::replace(&mut recorder.is_paused, is_paused) != is_paused {
            let title = if is_paused { "The human paused" } else { "The human resumed" }.into();
            recorder.add(Row { kind: "pause", title, ..Row::default() }, None);
            recorder.trace.iter_mut().for_each(|trace| trace.presses = self.handoff.borrow().human.presses());
            self.runtime.log().take_news();
            recorder.filmed = None;
        }
        is_paused
    }

    /// Films the screen as it is before the apps are asked to close.
    pub fn film_ending(&self) {
        if let Some(recorder) = self.recorder.borrow_mut().as_mut() {
            self.follow_pause(recorder);
            self.film(recorder, true);
        }
    }

    fn is_closing_apps(&self) -> bool {
        self.lifetime.is_quitting()
            || (self.lifetime.is_stopping() && self.compositor.get().scene.is_empty() && !self.is_run)
    }

    fn film(&self, recorder: &mut Recorder, is_last: bool) -> Option<Instant> {
        // A video ends with the apps as they were, and not with the empty screen that their closing leaves.
        if self.is_closing_apps() {
            return None;
        }
        let (video, revision) = (recorder.video.as_mut()?, self.compositor.get().scene.revision());
        let period = |last| {
            if last == revision || recorder.is_paused {
                HEARTBEAT
            } else {
                Duration::from_secs(1) / video::FRAMES_A_SECOND
            }
        };
        let due = recorder.filmed.map(|(last, at)| at + period(last)).filter(|&due| Instant::now() < due && !is_last);
        if due.is_some() || (video.backlog() >= MAX_BACKLOG && !is_last) {
            return due;
        }
        let frame = self.frame();
        video.send((recorder.began.elapsed(), if recorder.is_paused { frame.blank() } else { frame }));
        recorder.filmed = Some((revision, Instant::now()));
        Some(Instant::now() + HEARTBEAT)
    }

    fn glance(&self, recorder: &mut Recorder, is_urgent: bool) -> Option<Instant> {
        let trace = recorder.trace.as_mut().filter(|_| !recorder.is_paused)?;
        let (revision, presses, log) =
            (self.compositor.get().scene.revision(), self.handoff.borrow().human.presses(), self.runtime.log().clone());
        let windows: Vec<_> = self.compositor.get().scene.describe().into_iter().map(|window| window.name).collect();
        let missing = |these: &[WindowName], from: &[WindowName], how: &str| -> Vec<_> {
            let gone = these.iter().filter(|window| from.iter().all(|other| other.id != window.id));
            gone.map(|window| Row { kind: "window", title: format!("{how} {window}"), ..Row::default() }).collect()
        };
        let mut rows = missing(&trace.windows, &windows, "closed");
        rows.extend(missing(&windows, &trace.windows, "opened"));
        let due = recorder.traced.1 + GLANCE;
        if revision == recorder.traced.0 && presses == trace.presses && !log.has_news() {
            return None;
        } else if !is_urgent && ((rows.is_empty() && Instant::now() < due) || trace.rows.backlog() >= MAX_BACKLOG) {
            return Some(due).filter(|&due| Instant::now() < due);
        }
        let (frame, pressed) = (self.frame(), presses - std::mem::replace(&mut trace.presses, presses));
        trace.last_frame = (!windows.is_empty()).then(|| frame.clone()).or(trace.last_frame.take());
        (trace.windows, recorder.traced) = (windows, (revision, Instant::now()));
        rows.extend((pressed > 0).then(|| Row {
            kind: "human",
            title: format!("The human pressed {pressed} keys or buttons"),
            ..Row::default()
        }));
        rows.into_iter().for_each(|row| recorder.add(row, Some(frame.clone())));
        if let Some(detail) = Some(log.take_news()).filter(|text| !text.is_empty()) {
            recorder.add(Row { kind: "log", title: "log".into(), detail, ..Row::default() }, None);
        }
        None
    }

    /// Keeps a tree, in case its windows are gone by the time that the command fails.
    pub fn remember_tree(&self, snapshot: &Snapshot) {
        if let Some(Recorder { trace: Some(trace), began, .. }) = self.recorder.borrow_mut().as_mut()
            && !snapshot.roots.is_empty()
        {
            trace.last_tree = Some((began.elapsed(), snapshot.clone()));
        }
    }

    /// Adds a row with the picture as it is now, and returns once it is on disk.
    pub async fn record_row(&self, row: Row) {
        let is_paused = || self.recorder.borrow_mut().as_mut().is_some_and(|recorder| self.follow_pause(recorder));
        let has_windows = !self.compositor.get().scene.is_empty();
        let mut is_fresh = false;
        if row.failed && has_windows && self.controls.bus().is_ready() && !is_paused() {
            let read = self.controls.read(Scope::default(), Instant::now() + PATIENCE).await;
            is_fresh = read.as_ref().is_ok_and(|snapshot| !snapshot.roots.is_empty());
            read.iter().filter(|_| !is_paused()).for_each(|snapshot| self.remember_tree(snapshot));
        }
        self.add_row(row, is_fresh);
        let is_written = || {
            self.recorder
                .borrow()
                .as_ref()
                .and_then(|recorder| recorder.trace.as_ref())
                .is_none_or(|trace| trace.rows.backlog() == 0)
        };
        self.runtime.holds(Instant::now() + PATIENCE, is_written).await;
    }

    /// Adds a row with the picture as it is, and waits for nothing. `is_fresh` says that the tree was read just now.
    pub fn add_row(&self, mut row: Row, is_fresh: bool) {
        if let Some(recorder) = self.recorder.borrow_mut().as_mut() {
            let (is_paused, has_windows) = (self.follow_pause(recorder), !self.compositor.get().scene.is_empty());
            self.glance(recorder, true);
            let Some(trace) = &recorder.trace else { return };
            row.tree = trace.last_tree.as_ref().filter(|_| row.failed && !is_paused).map(|(at, snapshot)| {
                let (query, refs) = (TreeQuery::default(), &mut self.controls.refs().clone());
                let mut windows = Outline { snapshot, refs, query: &query }.nodes(&snapshot.roots);
                redact::mask_fields(&mut windows);
                let age = if is_fresh {
                    String::new()
                } else {
                    format!("# As last read, at {:.2} s. The picture may be newer.\n", at.as_secs_f64())
                };
                format!("{age}{}", agentcomp_protocol::Tree { windows, ..Default::default() })
            });
            let frame = trace.last_frame.clone().filter(|_| row.failed && !has_windows).unwrap_or_else(|| self.frame());
            row.diff.take_if(|_| is_paused);
            recorder.add(row, (!is_paused).then_some(frame));
        }
    }

    /// For the command of `run`.
    pub async fn record_end(&self, status: u8) {
        let Some(path) =
            self.recorder.borrow().as_ref().and_then(|recorder| Some(recorder.trace.as_ref()?.path.clone()))
        else {
            return;
        };
        let title = format!("The command exited with status {status}");
        self.record_row(Row { kind: "end", failed: status != 0, title, ..Row::default() }).await;
        if status != 0 {
            self.runtime.warn(&format!("the command failed; its trace is {}", path.display()));
        }
    }

    pub fn finish(&self) {
        let Some(mut recorder) = self.recorder.take() else { return };
        self.follow_pause(&mut recorder);
        self.film(&mut recorder, true);
        if !self.is_run {
            self.glance(&mut recorder, true);
            recorder.add(Row { kind: "end", title: "The session was stopped".into(), ..Row::default() }, None);
        }
        self.report_end(recorder.trace, recorder.video);
    }

    fn report_end(&self, trace: Option<Trace>, video: Option<Writer<(Duration, Frame)>>) {
        for (what, result) in [("trace", trace.map(|trace| trace.rows.finish())), ("video", video.map(Writer::finish))]
        {
            if let Some(Err(cause)) = result {
                self.runtime.warn(&format!("the {what} ends early, since it could not be written: {cause}"));
            }
        }
    }
}
