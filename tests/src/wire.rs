//! A Wayland client with no library under it, so that it can send anything.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, IoSlice, Read},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
};

use rustix::{
    fs::{MemfdFlags, memfd_create},
    net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg},
};

use crate::{DEADLINE, Desk};

const DISPLAY: u32 = 1;
const REGISTRY: u32 = 2;

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Word(u32),
    Text(&'a str),
    Fd(BorrowedFd<'a>),
}

use Argument::{Fd, Text, Word};

pub struct Wire {
    socket: UnixStream,
    last_id: u32,
    /// The name and the version of each interface.
    pub globals: HashMap<String, (u32, u32)>,
    /// The first word of each object's last event.
    pub heard: HashMap<u32, u32>,
}

/// The objects of a window, and the memory that it is drawn from.
pub struct Window {
    pub surface: u32,
    pub shell_surface: u32,
    pub toplevel: u32,
    pub buffer: u32,
    pub memory: File,
}

pub fn memory(bytes: u64) -> File {
    let file = File::from(memfd_create("test", MemfdFlags::CLOEXEC).unwrap());
    file.set_len(bytes).unwrap();
    file
}

impl Wire {
    /// Connects to `wayland-0` or `control` of the default session.
    pub fn connect(desk: &Desk, socket: &str) -> Result<Self, String> {
        let socket = UnixStream::connect(desk.path("run/agentcomp/default").join(socket)).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).and_then(|()| socket.set_write_timeout(Some(DEADLINE))).unwrap();
        let mut wire = Self { socket, last_id: DISPLAY, globals: HashMap::new(), heard: HashMap::new() };
        wire.create(DISPLAY, 1, &[]);
        wire.roundtrip().map(|()| wire)
    }

    pub fn new_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    pub fn encode(object: u32, opcode: u16, arguments: &[Argument]) -> Vec<u8> {
        let mut body = vec![];
        for argument in arguments {
            match *argument {
                Word(word) => body.extend(word.to_ne_bytes()),
                Text(text) => {
                    body.extend((text.len() as u32 + 1).to_ne_bytes().into_iter().chain(text.bytes()).chain([0]));
                    body.resize(body.len().next_multiple_of(4), 0);
                }
                Fd(_) => {}
            }
        }
        [&object.to_ne_bytes()[..], &((body.len() as u32 + 8) << 16 | u32::from(opcode)).to_ne_bytes(), &body].concat()
    }

    /// Tells whether the session is still there to read.
    pub fn send_bytes(&self, mut bytes: &[u8], fds: &[BorrowedFd]) -> bool {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(32))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        assert!(fds.is_empty() || control.push(SendAncillaryMessage::ScmRights(fds)));
        while !bytes.is_empty() {
            match sendmsg(&self.socket, &[IoSlice::new(bytes)], &mut control, SendFlags::NOSIGNAL) {
                Ok(sent) => bytes = &bytes[sent..],
                Err(rustix::io::Errno::AGAIN) => panic!("the session has stopped reading"),
                Err(_) => return false,
            }
            control.clear();
        }
        true
    }

    pub fn send(&self, object: u32, opcode: u16, arguments: &[Argument]) -> bool {
        let fds: Vec<_> =
            arguments.iter().filter_map(|each| if let Fd(fd) = each { Some(*fd) } else { None }).collect();
        self.send_bytes(&Self::encode(object, opcode, arguments), &fds)
    }

    /// Sends a request whose first argument is a new object.
    pub fn create(&mut self, object: u32, opcode: u16, arguments: &[Argument]) -> u32 {
        let id = self.new_id();
        self.send(object, opcode, &[&[Word(id)], arguments].concat());
        id
    }

    pub fn bind(&mut self, interface: &str) -> u32 {
        let ((name, version), id) = (self.globals[interface], self.new_id());
        self.send(REGISTRY, 0, &[Word(name), Text(interface), Word(version), Word(id)]);
        id
    }

    /// Waits until the session has handled everything. An error is why it hung up, if it said.
    pub fn roundtrip(&mut self) -> Result<(), String> {
        let callback = self.create(DISPLAY, 0, &[]);
        loop {
            let header = self.read(8)?;
            let word = |bytes: &[u8], at: usize| {
                bytes.get(at..at + 4).map(|word| u32::from_ne_bytes(word.try_into().unwrap()))
            };
            let (object, shape) = (word(&header, 0).unwrap(), word(&header, 4).unwrap());
            let body = self.read((shape >> 16) as usize - 8)?;
            let text =
                |at: usize| String::from_utf8_lossy(&body[at + 4..][..word(&body, at).unwrap() as usize - 1]).into();
            match (object, shape & 0xffff) {
                (DISPLAY, 0) => return Err(text(8)),
                (REGISTRY, 0) => {
                    self.globals.insert(text(4), (word(&body, 0).unwrap(), word(&body, body.len() - 4).unwrap()));
                }
                _ if object == callback => return Ok(()),
                _ => self.heard.extend(word(&body, 0).map(|first| (object, first))),
            }
        }
    }

    fn read(&mut self, length: usize) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; length];
        match self.socket.read_exact(&mut bytes) {
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => panic!("the session does not answer"),
            result => result.map(|()| bytes).map_err(|_| String::new()),
        }
    }

    /// Shows a black window of 100 by 100 pixels.
    pub fn window(&mut self) -> Window {
        let [compositor, shm, shell] = ["wl_compositor", "wl_shm", "xdg_wm_base"].map(|name| self.bind(name));
        let (surface, memory) = (self.create(compositor, 0, &[]), memory(40_000));
        let shell_surface = self.create(shell, 2, &[Word(surface)]);
        let toplevel = self.create(shell_surface, 1, &[]);
        let pool = self.create(shm, 0, &[Fd(memory.as_fd()), Word(40_000)]);
        let buffer = self.create(pool, 0, &[0, 100, 100, 400, 1].map(Word));
        self.send(surface, 6, &[]);
        while !self.heard.contains_key(&shell_surface) {
            self.roundtrip().unwrap();
        }
        self.send(shell_surface, 4, &[Word(self.heard[&shell_surface])]);
        let window = Window { surface, shell_surface, toplevel, buffer, memory };
        self.draw(&window);
        self.roundtrip().unwrap();
        window
    }

    pub fn draw(&self, window: &Window) {
        self.send(window.surface, 1, &[window.buffer, 0, 0].map(Word));
        self.send(window.surface, 2, &[0, 0, 100, 100].map(Word));
        self.send(window.surface, 6, &[]);
    }
}
