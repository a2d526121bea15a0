//! Lets wlcs, the Wayland conformance suite, run our compositor in its own process.
//!
//! The structs are those of `wlcs/display_server.h`, `pointer.h` and `touch.h`.

use std::{
    collections::HashMap,
    ffi::{CString, c_char, c_int, c_void},
    io::{PipeWriter, Read, Write},
    os::{
        fd::{AsRawFd, IntoRawFd},
        unix::net::UnixStream,
    },
    sync::{Mutex, mpsc},
    thread::{self, JoinHandle},
    time::Instant,
};

use agentcomp_compositor::{Compositor, globals::GLOBALS};
use agentcomp_protocol::{Size, action::Button};
use rustix::event::{PollFd, PollFlags, poll};
use wayland_server::Client;

#[link(name = "wayland-client")]
unsafe extern "C" {
    safe fn wl_display_get_fd(display: *mut c_void) -> c_int;
    safe fn wl_proxy_get_id(proxy: *mut c_void) -> u32;
}

/// What the compositor's thread owns. The clients are by their own ends of their sockets.
struct Running {
    compositor: Compositor,
    clients: HashMap<c_int, Client>,
    pointer: (i32, i32),
}

type Job = Box<dyn FnOnce(&mut Running) + Send>;

/// Where jobs go, a pipe that wakes the thread for them, and the thread.
type Server = (mpsc::Sender<Job>, PipeWriter, JoinHandle<()>);

/// wlcs has one server at a time.
static SERVER: Mutex<Option<Server>> = Mutex::new(None);

extern "C" fn start(_: *mut c_void) {
    let ((mut bell, ringer), (sender, jobs)) = (std::io::pipe().unwrap(), mpsc::channel::<Job>());
    let serve = move || {
        let (compositor, mut server) = Compositor::new(Size { width: 1920, height: 1080 }, 1.0, true).unwrap();
        let mut running = Running { compositor, clients: HashMap::new(), pointer: (0, 0) };
        loop {
            let wait = running
                .compositor
                .refresh()
                .map(|due| due.saturating_duration_since(Instant::now()).try_into().unwrap());
            let mut fds = [PollFd::new(&bell, PollFlags::IN), PollFd::new(&server, PollFlags::IN)];
            poll(&mut fds, wait.as_ref()).unwrap();
            let rung = !fds[0].revents().is_empty();
            server.dispatch_clients(&mut running.compositor).unwrap();
            running.compositor.refresh();
            if rung && bell.read(&mut [0]).unwrap() == 0 {
                return;
            }
            jobs.try_iter().for_each(|job| job(&mut running));
        }
    };
    *SERVER.lock().unwrap() = Some((sender, ringer, thread::spawn(serve)));
}

extern "C" fn stop(_: *mut c_void) {
    if let Some((_, ringer, thread)) = SERVER.lock().unwrap().take() {
        drop(ringer);
        thread.join().unwrap();
    }
}

/// Runs a job on the compositor's thread, and returns when its events have been sent.
fn run(job: impl FnOnce(&mut Running) + Send + 'static) {
    let (done, finished) = mpsc::channel();
    let mut server = SERVER.lock().unwrap();
    let (jobs, ringer, _) = server.as_mut().unwrap();
    let job = move |running: &mut Running| {
        job(running);
        running.compositor.refresh();
        done.send(()).unwrap();
    };
    jobs.send(Box::new(job)).unwrap();
    ringer.write_all(&[0]).unwrap();
    finished.recv().unwrap();
}

extern "C" fn connect(_: *mut c_void) -> c_int {
    let (ours, theirs) = UnixStream::pair().unwrap();
    let fd = theirs.as_raw_fd();
    run(move |running| drop(running.clients.insert(fd, running.compositor.connect(ours).unwrap())));
    theirs.into_raw_fd()
}

extern "C" fn position(_: *mut c_void, display: *mut c_void, surface: *mut c_void, x: c_int, y: c_int) {
    let (fd, id) = (wl_display_get_fd(display), wl_proxy_get_id(surface));
    run(move |running| running.compositor.move_window(&running.clients[&fd], id, (x, y)));
}

/// Positions come in 256ths of a pixel.
extern "C" fn move_to(_: *mut c_void, x: i32, y: i32) {
    run(move |running| running.pointer = (0, 0));
    move_by(std::ptr::null_mut(), x, y);
}

extern "C" fn move_by(_: *mut c_void, dx: i32, dy: i32) {
    run(move |running| {
        running.pointer = (running.pointer.0 + dx / 256, running.pointer.1 + dy / 256);
        running.compositor.move_pointer(running.pointer);
    });
}

extern "C" fn button<const DOWN: bool>(_: *mut c_void, code: c_int) {
    let button = [Button::Left, Button::Right, Button::Middle][code as usize % 0x110 % 3];
    run(move |running| running.compositor.set_button(button, DOWN));
}

extern "C" fn ignore(_: *mut c_void) {}

/// A version, and then functions whose types are those of the header.
#[repr(C)]
pub struct Table<const N: usize>(u32, [*const (); N]);

// SAFETY: the pointers are to functions.
unsafe impl<const N: usize> Sync for Table<N> {}

macro_rules! table {
    ($version:expr, $($function:expr),+) => { Table($version, [$($function as *const ()),+]) };
}

extern "C" fn pointer(_: *mut c_void) -> &'static Table<5> {
    static POINTER: Table<5> = table!(1, move_to, move_by, button::<false>, button::<true>, ignore);
    &POINTER
}

/// Our seat has no touch device, so the tests that need one are listed as left out.
extern "C" fn touch(_: *mut c_void) -> &'static Table<4> {
    extern "C" fn ignore_point(_: *mut c_void, _: i32, _: i32) {}
    static TOUCH: Table<4> = table!(1, ignore_point, ignore_point, ignore, ignore);
    &TOUCH
}

#[repr(C)]
struct Extension(*const c_char, u32);

#[repr(C)]
struct Descriptor(u32, usize, *const Extension);

extern "C" fn describe(_: *const c_void) -> &'static Descriptor {
    let extensions =
        GLOBALS.iter().map(|global| Extension(CString::new(global.interface).unwrap().into_raw(), global.version));
    Box::leak(Box::new(Descriptor(1, GLOBALS.len(), extensions.collect::<Vec<_>>().leak().as_ptr())))
}

extern "C" fn create(_: c_int, _: *const *const c_char) -> &'static Table<7> {
    static DISPLAY: Table<7> = table!(2, start, stop, connect, position, pointer, touch, describe);
    &DISPLAY
}

#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
pub static wlcs_server_integration: Table<2> = table!(1, create, ignore);
