//! The window manager's thread. It decides nothing: it reports what windows ask for, and carries out orders.

mod selection;

use std::{
    collections::{HashMap, HashSet},
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::{
        Arc,
        mpsc::{Receiver, Sender, SyncSender},
    },
};

use agentcomp_process::Process;
use agentcomp_protocol::Rect;
use calloop::ping::Ping;
use rustix::event::{PollFd, PollFlags, poll};
use x11rb::{
    CURRENT_TIME, NONE,
    connection::Connection,
    errors::ReplyOrIdError,
    protocol::{
        Event,
        composite::{ConnectionExt as _, Redirect},
        xproto::*,
    },
    rust_connection::RustConnection,
    wrapper::ConnectionExt as _,
};

use self::selection::Selection;
use super::{News, Order, atoms::Atoms, facts, opening};
use crate::wayland::scene::{
    Wish,
    x11::{Arrangement, Facts, Place},
};

const EVENTS_AT_ONCE: usize = 100_000;

pub(super) type Done = Result<(), ReplyOrIdError>;

/// The way to the thread, from any other.
#[derive(Clone)]
pub(super) struct Post {
    pub orders: Sender<Order>,
    /// An eventfd.
    pub bell: Arc<OwnedFd>,
}

impl Post {
    pub fn send(&self, order: Order) {
        let _ = self.orders.send(order);
        let _ = rustix::io::write(&self.bell, &1u64.to_ne_bytes());
    }
}

pub(super) struct Setup {
    pub socket: UnixStream,
    pub orders: Receiver<Order>,
    pub post: Post,
    pub news: SyncSender<News>,
    pub waker: Ping,
    pub xwayland: Option<Process>,
    pub bus_address: String,
}

pub(super) struct Manager {
    pub x: RustConnection,
    pub atoms: Atoms,
    pub root: u32,
    /// A window of our own.
    pub own: u32,
    pub post: Post,
    pub selection: Selection,
    news: SyncSender<News>,
    waker: Ping,
    xwayland: Option<Process>,
    /// The windows that are mapped or about to be, and the place that each was last given.
    windows: HashMap<u32, (Facts, Option<Place>)>,
    arranged: Arrangement,
    /// The windows to read again, and the pings whose answers have to wait for that.
    changed: HashSet<u32>,
    answers: Vec<u32>,
}

/// Runs until the server goes away.
pub(super) fn run(Setup { socket, orders, post, news, waker, xwayland, bus_address }: Setup) -> Option<()> {
    let (x, root) = opening::connect(socket)?;
    let (atoms, own) = (Atoms::new(&x).ok()?.reply().ok()?, x.generate_id().ok()?);
    let (windows, selection, arranged, changed, answers) = Default::default();
    let mut manager =
        Manager { x, atoms, root, own, post, selection, news, waker, xwayland, windows, arranged, changed, answers };
    manager.take_over(&bus_address).ok()?;
    loop {
        // A window may be gone by the time that we ask about it, so only a lost connection ends this.
        let _ = rustix::io::read(&manager.post.bell, &mut [0; 8]);
        orders.try_iter().for_each(|order| drop(manager.obey(order)));
        manager.x.flush().ok()?;
        // Windows are only read once the events have run dry, so that no client can send them faster than we take them.
        for _ in 0..EVENTS_AT_ONCE {
            let Some(event) = manager.x.poll_for_event().ok()? else { break };
            drop(manager.hear(event));
        }
        std::mem::take(&mut manager.changed).into_iter().for_each(|id| drop(manager.look_again(id)));
        std::mem::take(&mut manager.answers).into_iter().for_each(|number| manager.tell(News::Answered(number)));
        manager.x.flush().ok()?;
        match manager.x.poll_for_event().ok()? {
            Some(event) => drop(manager.hear(event)),
            None => {
                let mut fds =
                    [PollFd::new(manager.x.stream(), PollFlags::IN), PollFd::new(&manager.post.bell, PollFlags::IN)];
                let _ = poll(&mut fds, None);
            }
        }
    }
}

impl Manager {
    fn take_over(&self, bus_address: &str) -> Done {
        let Self { x, atoms, root, own, .. } = self;
        let events = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        x.change_window_attributes(*root, &ChangeWindowAttributesAux::new().event_mask(events))?;
        x.composite_redirect_subwindows(*root, Redirect::MANUAL)?;
        self.make_window(*own)?;
        for window in [*root, *own] {
            self.set(window, atoms._NET_SUPPORTING_WM_CHECK, AtomEnum::WINDOW, &[*own])?;
        }
        x.change_property8(PropMode::REPLACE, *own, atoms._NET_WM_NAME, atoms.UTF8_STRING, b"agentcomp")?;
        self.set(*root, atoms._NET_SUPPORTED, AtomEnum::ATOM, &atoms.supported())?;
        self.set(*root, atoms._NET_NUMBER_OF_DESKTOPS, AtomEnum::CARDINAL, &[1])?;
        self.set(*root, atoms._NET_CURRENT_DESKTOP, AtomEnum::CARDINAL, &[0])?;
        // Qt 5 publishes its controls only if it finds this.
        x.change_property8(PropMode::REPLACE, *root, atoms.AT_SPI_BUS, AtomEnum::STRING, bus_address.as_bytes())?;
        self.watch_clipboard()?;
        // Xwayland lets other clients in once this has an owner.
        x.set_selection_owner(*own, atoms.WM_S0, CURRENT_TIME)?;
        Ok(())
    }

    pub fn make_window(&self, id: u32) -> Done {
        let wishes = CreateWindowAux::new().event_mask(EventMask::PROPERTY_CHANGE);
        self.x.create_window(0, id, self.root, 0, 0, 1, 1, 0, WindowClass::INPUT_ONLY, 0, &wishes)?;
        Ok(())
    }

    pub fn set(&self, window: u32, name: u32, kind: impl Into<u32>, words: &[u32]) -> Done {
        self.x.change_property32(PropMode::REPLACE, window, name, kind.into(), words)?;
        Ok(())
    }

    pub fn tell(&self, news: News) {
        let _ = self.news.send(news);
        self.waker.ping();
    }

    fn hear(&mut self, event: Event) -> Done {
        match event {
            Event::MapRequest(MapRequestEvent { window, .. }) if !self.windows.contains_key(&window) => {
                self.appear(window)?
            }
            Event::MapNotify(event) if event.override_redirect && !self.windows.contains_key(&event.window) => {
                self.appear(event.window)?
            }
            Event::UnmapNotify(UnmapNotifyEvent { window, .. })
            | Event::DestroyNotify(DestroyNotifyEvent { window, .. }) => {
                self.tell(News::Gone(window));
                if self.windows.remove(&window).is_some_and(|(facts, _)| !facts.floats) {
                    self.set(window, self.atoms.WM_STATE, self.atoms.WM_STATE, &[0, NONE])?;
                }
            }
            Event::ConfigureRequest(request) => self.reshape(&request)?,
            Event::ConfigureNotify(event) if event.override_redirect => drop(self.changed.insert(event.window)),
            Event::PropertyNotify(event) if self.windows.contains_key(&event.window) => {
                let old = [AtomEnum::WM_NAME, AtomEnum::WM_HINTS, AtomEnum::WM_TRANSIENT_FOR].map(u32::from);
                if old.contains(&event.atom) || [self.atoms._NET_WM_NAME, self.atoms.WM_PROTOCOLS].contains(&event.atom)
                {
                    self.changed.insert(event.window);
                }
            }
            // An app, or xdotool, has moved the focus by itself.
            Event::FocusIn(FocusInEvent { event, .. }) if self.arranged.focus != Some(event) => {
                if self.x.get_input_focus()?.reply()?.focus == event {
                    self.tell(News::Activate(event));
                }
            }
            Event::ClientMessage(message) => self.take_message(&message)?,
            event => self.hear_of_clipboard(event)?,
        }
        Ok(())
    }

    fn appear(&mut self, id: u32) -> Done {
        let events = EventMask::PROPERTY_CHANGE | EventMask::FOCUS_CHANGE;
        self.x.change_window_attributes(id, &ChangeWindowAttributesAux::new().event_mask(events))?;
        let process = facts::pid_of(&self.x, id).and_then(|pid| self.xwayland?.acquaintance(pid));
        let facts = Facts { process, ..facts::read(&self.x, &self.atoms, id)? };
        self.windows.insert(id, (facts.clone(), None));
        self.tell(News::Appeared(facts));
        Ok(())
    }

    fn look_again(&mut self, id: u32) -> Done {
        let Some((known, _)) = self.windows.get_mut(&id) else { return Ok(()) };
        let facts = Facts { process: known.process, modal: known.modal, ..facts::read(&self.x, &self.atoms, id)? };
        if std::mem::replace(known, facts.clone()) != facts {
            self.tell(News::Changed(facts));
        }
        Ok(())
    }

    fn reshape(&self, request: &ConfigureRequestEvent) -> Done {
        let wanted = ConfigureWindowAux::from_configure_request(request);
        let Some((_, Some(place))) = self.windows.get(&request.window) else {
            self.x.configure_window(request.window, &wanted.sibling(None).stack_mode(None))?;
            return Ok(());
        };
        let side = |wanted: Option<u32>, now| wanted.map_or(now, |side| side as i32);
        let Rect { x, y, width, height } = place.bounds;
        let bounds = Rect::new(
            wanted.x.unwrap_or(x),
            wanted.y.unwrap_or(y),
            side(wanted.width, width),
            side(wanted.height, height),
        );
        if wanted.stack_mode == Some(StackMode::ABOVE) {
            self.tell(News::Activate(place.id));
        }
        // A request that changes nothing is answered too.
        if bounds == place.bounds || place.maximized || place.fullscreen {
            return self.confirm(place);
        }
        self.tell(News::Reshape(place.id, bounds));
        Ok(())
    }

    fn take_message(&mut self, message: &ClientMessageEvent) -> Done {
        let (atoms, id, [first, second, third, ..]) = (self.atoms, message.window, message.data.as_data32());
        match message.type_ {
            kind if kind == atoms.WL_SURFACE_ID => self.tell(News::Surface(id, first)),
            kind if kind == atoms.WM_PROTOCOLS && first == atoms._NET_WM_PING => self.answers.push(second),
            kind if kind == atoms._NET_ACTIVE_WINDOW => self.tell(News::Activate(id)),
            kind if kind == atoms._NET_CLOSE_WINDOW => self.obey(Order::Close(id))?,
            kind if kind == atoms._NET_WM_STATE => {
                let Some((_, Some(place))) = self.windows.get(&id) else { return Ok(()) };
                // Remove, add or toggle.
                let wanted =
                    |state, now: bool| [second, third].contains(&state).then_some(first == 1 || (first == 2 && !now));
                let wishes = [
                    wanted(atoms._NET_WM_STATE_MAXIMIZED_VERT, place.maximized).map(Wish::Maximize),
                    wanted(atoms._NET_WM_STATE_FULLSCREEN, place.fullscreen).map(Wish::Fullscreen),
                ];
                wishes.into_iter().flatten().for_each(|wish| self.tell(News::Wish(id, wish)));
            }
            _ => {}
        }
        Ok(())
    }

    fn obey(&mut self, order: Order) -> Done {
        let atoms = self.atoms;
        match order {
            // It may have been withdrawn meanwhile.
            Order::Map(place) if !self.windows.contains_key(&place.id) => {}
            Order::Map(place) => {
                self.put(place)?;
                self.set(place.id, atoms.WM_STATE, atoms.WM_STATE, &[1, NONE])?;
                self.set(place.id, atoms._NET_FRAME_EXTENTS, AtomEnum::CARDINAL, &[0; 4])?;
                self.set(place.id, atoms._NET_WM_DESKTOP, AtomEnum::CARDINAL, &[0])?;
                self.x.map_window(place.id)?;
            }
            Order::Arrange(arrangement) => self.arrange(arrangement)?,
            Order::Close(id) if self.speaks(id, atoms.WM_DELETE_WINDOW) => {
                self.say(id, atoms.WM_DELETE_WINDOW, CURRENT_TIME)?
            }
            Order::Close(id) if self.windows.contains_key(&id) => drop(self.x.kill_client(id)?),
            Order::Close(_) => {}
            // Our own window's message comes back to us, after all that the server had to say before.
            Order::Ping(id, number) => self.say(
                id.filter(|&id| self.speaks(id, atoms._NET_WM_PING)).unwrap_or(self.own),
                atoms._NET_WM_PING,
                number,
            )?,
            Order::Own(types) => self.own_clipboard(types)?,
            Order::AskAgain => self.ask_for_types(x11rb::CURRENT_TIME)?,
            Order::Read(kind, fd) => self.read_clipboard(&kind, fd)?,
            Order::Supply(request, data) => self.supply(&request, data.as_deref())?,
        }
        Ok(())
    }

    fn speaks(&self, id: u32, protocol: u32) -> bool {
        self.windows.get(&id).is_some_and(|(facts, _)| facts.protocols.contains(&protocol))
    }

    fn say(&self, id: u32, protocol: u32, word: u32) -> Done {
        self.x.send_event(
            false,
            id,
            EventMask::NO_EVENT,
            ClientMessageEvent::new(32, id, self.atoms.WM_PROTOCOLS, [protocol, word, id, 0, 0]),
        )?;
        Ok(())
    }

    fn put(&mut self, place: Place) -> Done {
        let Some((facts, last)) = self.windows.get_mut(&place.id).filter(|(_, last)| *last != Some(place)) else {
            return Ok(());
        };
        let (atoms, Rect { x, y, width, height }) = (self.atoms, place.bounds);
        *last = Some(place);
        let states = [
            (atoms._NET_WM_STATE_MODAL, facts.modal),
            (atoms._NET_WM_STATE_FULLSCREEN, place.fullscreen),
            (atoms._NET_WM_STATE_MAXIMIZED_HORZ, place.maximized),
            (atoms._NET_WM_STATE_MAXIMIZED_VERT, place.maximized),
        ];
        let states: Vec<_> = states.into_iter().filter_map(|(state, holds)| holds.then_some(state)).collect();
        self.set(place.id, atoms._NET_WM_STATE, AtomEnum::ATOM, &states)?;
        let shape =
            ConfigureWindowAux::new().x(x).y(y).width(width.max(1) as u32).height(height.max(1) as u32).border_width(0);
        self.x.configure_window(place.id, &shape)?;
        self.confirm(&place)
    }

    /// Tells a window where it is, as ICCCM asks.
    fn confirm(&self, &Place { id, bounds, .. }: &Place) -> Done {
        let (x, y, width, height) = (bounds.x as i16, bounds.y as i16, bounds.width as u16, bounds.height as u16);
        let event = ConfigureNotifyEvent {
            response_type: CONFIGURE_NOTIFY_EVENT,
            event: id,
            window: id,
            x,
            y,
            width,
            height,
            ..Default::default()
        };
        self.x.send_event(false, id, EventMask::STRUCTURE_NOTIFY, event)?;
        Ok(())
    }

    fn arrange(&mut self, new: Arrangement) -> Done {
        let (atoms, old) = (self.atoms, std::mem::replace(&mut self.arranged, new.clone()));
        new.windows.iter().try_for_each(|&place| self.put(place))?;
        let upwards =
            |arrangement: &Arrangement| arrangement.windows.iter().rev().map(|place| place.id).collect::<Vec<_>>();
        if upwards(&old) != upwards(&new) {
            // Each goes to the very bottom in turn, which leaves menus above them all.
            for place in &new.windows {
                self.x.configure_window(place.id, &ConfigureWindowAux::new().stack_mode(StackMode::BELOW))?;
            }
            for list in [atoms._NET_CLIENT_LIST, atoms._NET_CLIENT_LIST_STACKING] {
                self.set(self.root, list, AtomEnum::WINDOW, &upwards(&new))?;
            }
        }
        if old.focus != new.focus {
            let id = new.focus.unwrap_or(NONE);
            let asks_itself = self.speaks(id, atoms.WM_TAKE_FOCUS);
            if !asks_itself || self.windows.get(&id).is_some_and(|(facts, _)| facts.takes_input) {
                self.x.set_input_focus(InputFocus::PARENT, id, CURRENT_TIME)?;
            }
            if asks_itself {
                self.say(id, atoms.WM_TAKE_FOCUS, CURRENT_TIME)?;
            }
            self.set(self.root, atoms._NET_ACTIVE_WINDOW, AtomEnum::WINDOW, &[id])?;
        }
        Ok(())
    }
}
