//! Copying between two connections, in constant memory.

use std::{
    io,
    net::{Shutdown, TcpStream},
    sync::{
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{RecvTimeoutError, channel},
    },
    thread,
    time::Duration,
};

use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};

const CHUNK: usize = 256 << 10;

/// How long a server may be silent once the client has said its last, and so has probably gone.
const LINGER: Duration = Duration::from_secs(60);

/// Returns when both directions have ended. `first` runs before the server's side is copied.
pub fn both_ways(client: &TcpStream, server: &TcpStream, first: impl FnOnce() -> io::Result<()>) {
    // An end passes on, since some protocols go on the other way after it. A fault ends both.
    let finish = |copied: io::Result<()>, to: &TcpStream| match copied {
        Ok(()) => drop(to.shutdown(Shutdown::Write)),
        Err(_) => [client, server].into_iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both))),
    };
    let _ = [client, server].map(|stream| stream.set_nodelay(true));
    let (has_moved, (downloading, download_end)) = (&AtomicBool::new(false), channel::<()>());
    let upload = move || {
        finish(copy(client, server, has_moved), server);
        while download_end.recv_timeout(LINGER) == Err(RecvTimeoutError::Timeout) {
            if !has_moved.swap(false, Relaxed) {
                finish(Err(io::ErrorKind::TimedOut.into()), server);
            }
        }
    };
    thread::scope(|scope| {
        let upload = thread::Builder::new().spawn_scoped(scope, upload);
        finish(upload.and_then(|_| first()).and_then(|()| copy(server, client, has_moved)), client);
        drop(downloading);
    });
}

/// Through a pipe, so that the data stays in the kernel.
fn copy(from: &TcpStream, to: &TcpStream, has_moved: &AtomicBool) -> io::Result<()> {
    let (outlet, inlet) = io::pipe()?;
    let mut is_widened = false;
    loop {
        let mut held = splice(from, None, &inlet, None, CHUNK, SpliceFlags::MOVE)?;
        if held == 0 {
            return Ok(());
        }
        has_moved.store(true, Relaxed);
        // A user only gets so much pipe memory, so it goes to the connections that fill theirs.
        if held >= 32 << 10 && !std::mem::replace(&mut is_widened, true) {
            let _ = fcntl_setpipe_size(&inlet, CHUNK);
        }
        while held > 0 {
            held -= splice(&outlet, None, to, None, held, SpliceFlags::MOVE)?;
        }
    }
}
