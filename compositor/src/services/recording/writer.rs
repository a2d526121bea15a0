//! The threads that encode and write, so that a slow disk or encoder never holds the session up.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{self, Sender},
    },
    thread::{self, JoinHandle},
};

use agentcomp_protocol::{Error, Result};
use calloop::ping::Ping;

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);

pub struct Writer<Job> {
    jobs: Sender<Job>,
    sent: u64,
    done: Arc<AtomicU64>,
    /// Disconnects when the thread ends.
    ended: mpsc::Receiver<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl<Job: Send + 'static> Writer<Job> {
    /// `work` gets each job in turn, until it fails.
    pub fn start(
        waker: Ping,
        work: impl FnOnce(&mut dyn Iterator<Item = Job>) -> io::Result<()> + Send + 'static,
    ) -> Result<Self> {
        let ((jobs, inbox), done) = (mpsc::channel(), Arc::new(AtomicU64::new(0)));
        let (count, (alive, ended)) = (done.clone(), mpsc::channel());
        let run = move || {
            let _alive = alive;
            // To ask for the next job is to be done with those before.
            let mut taken = 0..;
            let result = work(&mut std::iter::from_fn(|| {
                count.store(taken.next()?, Relaxed);
                waker.ping();
                inbox.recv().ok()
            }));
            count.store(u64::MAX, Relaxed);
            waker.ping();
            result
        };
        Ok(Self {
            jobs,
            sent: 0,
            done,
            ended,
            thread: thread::Builder::new().spawn(run).map_err(Error::cannot("start a thread"))?,
        })
    }

    pub fn send(&mut self, job: Job) {
        self.sent += 1;
        let _ = self.jobs.send(job);
    }

    pub fn backlog(&self) -> u64 {
        self.sent.saturating_sub(self.done.load(Relaxed))
    }

    pub fn has_failed(&self) -> bool {
        self.done.load(Relaxed) == u64::MAX
    }

    /// Gives up on work that gets no further.
    pub fn finish(self) -> io::Result<()> {
        drop(self.jobs);
        if self.ended.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            return Err(io::Error::other(format!("it was still not done after {} s", PATIENCE.as_secs())));
        }
        self.thread.join().unwrap_or(Err(io::Error::other("it hit a bug in agentcomp")))
    }
}
