//! The event loop's end of the window manager: its news become the scene's, and the scene its orders.

use std::{
    collections::HashMap,
    io,
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, Receiver},
    },
    thread,
    time::Instant,
};

use calloop::ping::Ping;
use rustix::event::{EventfdFlags, eventfd};
use smithay::reexports::wayland_server::{Client, protocol::wl_surface::WlSurface};

use super::{
    News, Order,
    manager::{self, Post, Setup},
};
use crate::wayland::{
    Compositor,
    peer::Peer,
    scene::x11::{Arrangement, Facts, Place},
};

const ASKING_PERIOD: std::time::Duration = std::time::Duration::from_millis(100);
const MOST_ASKED: u32 = 300;

/// How many news may wait, before the thread has to.
const BACKLOG: usize = 1024;

pub struct Bridge {
    client: Client,
    post: Post,
    ended: Arc<AtomicBool>,
    news: Receiver<News>,
    /// Windows that are not in the scene yet, oldest first.
    coming: Vec<Coming>,
    arranged: Arrangement,
    /// The count of the clipboard's offers that X has been told of.
    offers: Option<u64>,
    /// If an X app has copied and has yet to say what: when to ask it again, and how often it has been asked.
    copying: Option<(Instant, u32)>,
    /// The pings that are out, each with its window.
    pings: HashMap<u32, Option<u32>>,
    last_ping: u32,
}

struct Coming {
    facts: Facts,
    fills: bool,
    surface: Option<u32>,
    since: Instant,
}

impl Bridge {
    pub fn start(client: Client, socket: UnixStream, waker: Ping, bus_address: String) -> io::Result<Self> {
        let ((sender, orders), (reporter, news)) = (mpsc::channel(), mpsc::sync_channel(BACKLOG));
        let post = Post { orders: sender, bell: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?.into() };
        let setup = Setup {
            socket,
            orders,
            post: post.clone(),
            news: reporter,
            waker,
            xwayland: Peer::of(&client).process,
            bus_address,
        };
        let (ended, waker) = (Arc::<AtomicBool>::default(), setup.waker.clone());
        let end = ended.clone();
        thread::Builder::new().spawn(move || {
            manager::run(setup);
            end.store(true, Relaxed);
            waker.ping();
        })?;
        let (coming, arranged, pings) = Default::default();
        Ok(Self { client, post, ended, news, coming, arranged, offers: None, copying: None, pings, last_ping: 0 })
    }

    /// A client can have the server cut the window manager off.
    pub fn has_ended(&self) -> bool {
        self.ended.load(Relaxed)
    }

    pub fn close(&self, id: u32) {
        self.post.send(Order::Close(id));
    }

    /// xclip drops a question that comes while it serves another reader. Returns when to call this again.
    pub fn ask_again(&mut self) -> Option<Instant> {
        let (due, count) = self.copying.as_mut().filter(|(_, count)| *count < MOST_ASKED)?;
        if Instant::now() >= *due {
            (*due, *count) = (Instant::now() + ASKING_PERIOD, *count + 1);
            self.post.send(Order::AskAgain);
        }
        Some(*due)
    }

    pub fn read_clipboard(&self, kind: String, to: OwnedFd) {
        self.post.send(Order::Read(kind, to));
    }

    /// Asks a window, or else the server, to show that it has read all that it was sent.
    pub fn ping(&mut self, window: Option<u32>) -> u32 {
        self.last_ping = self.last_ping.wrapping_add(1);
        self.pings.insert(self.last_ping, window);
        self.post.send(Order::Ping(window, self.last_ping));
        self.last_ping
    }

    pub fn has_answered(&self, ping: u32) -> bool {
        !self.pings.contains_key(&ping)
    }

    /// Whether an X app has copied, and has yet to say what.
    pub fn is_copying(&self) -> bool {
        self.copying.is_some()
    }

    /// Whether the X server knows of the clipboard as it is, so that a paste gets that.
    pub fn is_caught_up(&self) -> bool {
        self.pings.values().all(Option::is_some)
    }
}

impl Compositor {
    pub(crate) fn hear_x11(&mut self) {
        let Some(bridge) = &self.x11 else { return };
        for news in bridge.news.try_iter().take(BACKLOG).collect::<Vec<_>>() {
            self.take_news(news);
        }
        let Self { x11: Some(bridge), scene, display, .. } = self else { return };
        // The two connections overtake each other, so a surface may be named before it is made.
        bridge.coming.retain(|coming| {
            let surface =
                coming.surface.and_then(|id| bridge.client.object_from_protocol_id::<WlSurface>(display, id).ok());
            surface.map(|surface| scene.add_x11(surface, coming.facts.clone(), coming.fills)).is_none()
        });
        scene.x11_awaited = bridge.coming.last().map(|coming| coming.since);
    }

    fn take_news(&mut self, news: News) {
        self.arrange();
        let Self { x11: Some(bridge), scene, .. } = self else { return };
        let coming = |bridge: &mut Bridge, id| bridge.coming.iter().position(|coming| coming.facts.id == id);
        match news {
            News::Appeared(facts) => {
                let (bounds, fills) = if facts.floats { (facts.bounds, false) } else { scene.first_place(&facts) };
                if !facts.floats {
                    bridge.post.send(Order::Map(Place {
                        id: facts.id,
                        bounds,
                        maximized: fills,
                        fullscreen: facts.fullscreen,
                    }));
                }
                let bounds = if fills { facts.bounds } else { bounds };
                bridge.coming.push(Coming {
                    facts: Facts { bounds, ..facts },
                    fills,
                    surface: None,
                    since: Instant::now(),
                });
            }
            News::Changed(facts) => match coming(bridge, facts.id).map(|index| &mut bridge.coming[index].facts) {
                Some(known) => {
                    *known = Facts { bounds: if facts.floats { facts.bounds } else { known.bounds }, ..facts }
                }
                None => scene.update_x11(facts),
            },
            News::Surface(id, surface) => {
                coming(bridge, id).into_iter().for_each(|index| bridge.coming[index].surface = Some(surface))
            }
            News::Gone(id) => {
                bridge.coming.retain(|coming| coming.facts.id != id);
                bridge.pings.retain(|_, window| *window != Some(id));
                scene.x11_surface(id).inspect(|surface| scene.remove(surface));
            }
            News::Reshape(id, bounds) => match coming(bridge, id) {
                Some(index) => bridge.coming[index].facts.bounds = bounds,
                None => scene.reshape_x11(id, bounds),
            },
            News::Wish(id, wish) => {
                scene.x11_surface(id).into_iter().zip([wish]).for_each(|(surface, wish)| scene.grant(&surface, wish))
            }
            // An app must not take the keyboard from a human who is typing.
            News::Activate(id)
                if !scene.newcomers.must_wait
                    || scene.focus().and_then(|focus| scene.window(focus.window)?.app())
                        == scene.x11_surface(id).and_then(|surface| scene.app_of(&surface)) =>
            {
                scene.raise_x11(id)
            }
            News::Activate(_) => bridge.arranged.focus = None,
            News::Answered(number) => drop(bridge.pings.remove(&number)),
            News::Copied => bridge.copying = Some((Instant::now() + ASKING_PERIOD, 1)),
            News::Offered(types) => {
                // An owner's going only empties a clipboard that was its own.
                let is_news = bridge.copying.take().is_some() || self.clipboard.is_x11s();
                if is_news {
                    self.offer_x11s(types);
                }
            }
            News::Wanted(kind, to) => self.send_clipboard(kind, to),
        }
    }

    /// Tells the X server what has changed.
    pub(crate) fn instruct_x11(&mut self) {
        let Self { x11: Some(bridge), scene, clipboard, .. } = self else { return };
        let arrangement = scene.x11_arrangement();
        if arrangement != bridge.arranged {
            bridge.post.send(Order::Arrange(arrangement.clone()));
            bridge.arranged = arrangement;
        }
        if bridge.offers.replace(clipboard.offers()) != Some(clipboard.offers()) && !clipboard.is_x11s() {
            bridge.post.send(Order::Own(clipboard.types_for(&bridge.client)));
            bridge.ping(None);
        }
    }
}
