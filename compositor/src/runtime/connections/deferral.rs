//! An animation wakes us twice for each frame: for its drawing, and for the clock. While nobody watches, the
//! drawing can wait in its socket until the clock ticks.

use calloop::LoopHandle;
use smithay::reexports::wayland_server::backend::ClientId;

use super::{Connections, Served};

/// About what a few surfaces take for a frame.
const FEW_REQUESTS: usize = 64;

impl<D: Served> Connections<D> {
    /// Leaves the requests of these clients in their sockets until [`Self::catch_up`], and heeds all
    /// others at once. Returns whether any are left so. One that sends much could fill its socket, and is not.
    pub fn defer(&self, wanted: &[ClientId], events: &LoopHandle<'static, ()>) -> bool {
        let (clients, mut deferred) = (self.clients.borrow(), self.deferred.borrow_mut());
        let is_fit =
            |id: &ClientId| wanted.contains(id) && clients.get(id).is_some_and(|account| account.batch <= FEW_REQUESTS);
        for account in deferred.extract_if(.., |id| !is_fit(id)).filter_map(|id| clients.get(&id)) {
            let _ = events.enable(&account.source).map_err(|_| account.socket.cut("we cannot watch its socket"));
        }
        for id in wanted {
            if !deferred.contains(id) && is_fit(id) && events.disable(&clients[id].source).is_ok() {
                deferred.push(id.clone());
            }
        }
        !deferred.is_empty()
    }

    pub fn catch_up(&self, events: &LoopHandle<'static, ()>) {
        for id in self.deferred.borrow().iter() {
            let found = self
                .clients
                .borrow()
                .get(id)
                .map(|account| (account.client.clone(), account.socket.clone(), account.source));
            if let Some((client, socket, source)) = found
                && !self.dispatch(&client, &socket)
            {
                events.remove(source);
            }
        }
    }
}
