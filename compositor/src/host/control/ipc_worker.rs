//! Talking to the desktop's IPC in order, on a thread, so that a desktop that hangs does not hang us.

use std::{
    io,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use agentcomp_desktops::{HostIpc, Signal, Survey};
use agentcomp_protocol::{Error, ErrorKind, Result};
use calloop::ping::Ping;

pub enum Order {
    Survey,
    BindKeys(bool),
}

pub enum Report {
    Done(Result<Option<Survey>>),
    Signal(Signal),
    Gone,
}

pub struct IpcWorker {
    orders: mpsc::Sender<Order>,
    reports: mpsc::Receiver<Report>,
    given: u64,
    done: u64,
}

impl IpcWorker {
    pub fn start(ipc: Arc<dyn HostIpc>, waker: Ping) -> Result<Self> {
        let ((orders, to_do), (sender, reports)) = (mpsc::channel(), mpsc::sync_channel(1024));
        let report = move |report| sender.send(report).map(|()| waker.ping());
        let (signals, pass) = (ipc.signals().map_err(Error::cannot("listen to the desktop"))?, report.clone());
        let listen = move || signals.map(Report::Signal).chain([Report::Gone]).try_for_each(pass);
        let carry_out = move |order| match order {
            Order::Survey => ipc.survey().map(Some).map_err(|cause| match cause.kind() {
                io::ErrorKind::WouldBlock => ErrorKind::Failed.error("the desktop does not answer"),
                _ => Error::cannot("ask the desktop for its windows")(cause),
            }),
            Order::BindKeys(on) => match ipc.bind_keys(on) {
                Err(cause) if on => Err(Error::cannot("bind the key that pauses")(cause)),
                _ => Ok(None),
            },
        };
        let work = move || to_do.into_iter().map(carry_out).map(Report::Done).try_for_each(report);
        thread::Builder::new()
            .spawn(listen)
            .and(thread::Builder::new().spawn(work))
            .map_err(Error::cannot("start a thread"))?;
        Ok(Self { orders, reports, given: 0, done: 0 })
    }

    /// Returns a number for [`IpcWorker::has_done`].
    pub fn order(&mut self, order: Order) -> u64 {
        self.given += u64::from(self.orders.send(order).is_ok());
        self.given
    }

    pub fn has_done(&self, order: u64) -> bool {
        self.done >= order
    }

    pub fn is_idle(&self) -> bool {
        self.has_done(self.given)
    }

    pub fn report(&mut self, patience: Duration) -> Option<Report> {
        self.reports
            .recv_timeout(patience)
            .ok()
            .inspect(|report| self.done += u64::from(matches!(report, Report::Done(_))))
    }
}
