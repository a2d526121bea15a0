//! A child that another process publishes, as WebKit's web process does its page.
//!
//! No app may have us read or scroll another's controls. So the child is only followed if it names the same parent.

use super::{Purpose, Walk};
use crate::{
    calls::{Answer, Call},
    toolkit::{Quirk, Toolkit},
};

impl Walk<'_> {
    /// Starts the check if a control's only child is such a one, and tells whether it is.
    pub(super) fn follow_plug(&mut self, socket: usize, children: &Answer) -> bool {
        let parent = &self.snapshot[socket];
        let plug = children.objects_as_named().and_then(|mut objects| objects.pop());
        // Within a page, the process may go by a second name.
        let is_foreign = |bus: &str| *bus != *parent.object.bus && parent.has(Quirk::HostsPlugs);
        let Some(plug) = plug.filter(|plug| is_foreign(&plug.bus)) else { return false };
        if let Some(index) = self.add(plug, parent.toolkit, Some(socket)) {
            self.ask(index, Call::Parent, Purpose::Plug);
        }
        true
    }

    pub(super) fn note_plug(&mut self, index: usize, call: Call, answer: &Answer) {
        if call == Call::Parent {
            let socket = self.snapshot[index].parent.map(|socket| &self.snapshot[socket].object);
            if answer.parent_as_named().as_ref() == socket {
                self.ask(index, Call::Attributes, Purpose::Plug);
            }
            return;
        }
        let plug = &mut self.snapshot.controls[index];
        plug.toolkit = Toolkit::of(&answer.attribute("toolkit").unwrap_or_default(), "", None);
        self.ask_basics(index, None);
    }
}
