//! The X side of the one clipboard. Its types are MIME types, apart from the names of text.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, Write},
    os::fd::OwnedFd,
    sync::Arc,
    thread,
    time::Instant,
};

use agentcomp_protocol::wire::bulk::MAX_TEXT;
use agentcomp_ui::transfer::{OWNER_PATIENCE, TEXT_TYPES, read_all};
use x11rb::{
    CURRENT_TIME, NONE,
    connection::Connection,
    errors::ReplyOrIdError,
    protocol::{
        Event,
        xfixes::{ConnectionExt as _, SelectionEventMask},
        xproto::*,
    },
    wrapper::ConnectionExt as _,
};

use super::{Done, Manager};
use crate::wayland::xwm::{News, Order};

const MAX_TYPES: usize = 256;
/// How many transfers may be under way in each direction.
const MAX_TRANSFERS: usize = 32;
/// What one request carries.
const PORTION: usize = 128 << 10;

#[derive(Default)]
pub struct Selection {
    /// While the Wayland side has the clipboard: each target, with the type that serves it.
    served: Vec<(u32, String)>,
    /// Each thread that waits for the Wayland side has a clone.
    supplying: Arc<()>,
    /// Oldest first.
    reads: VecDeque<Read>,
}

/// Data on its way from an X app, through a window that is made for it.
struct Read {
    window: u32,
    to: OwnedFd,
    data: Vec<u8>,
    in_portions: bool,
}

impl Manager {
    pub(super) fn watch_clipboard(&self) -> Done {
        let changes = SelectionEventMask::SET_SELECTION_OWNER
            | SelectionEventMask::SELECTION_WINDOW_DESTROY
            | SelectionEventMask::SELECTION_CLIENT_CLOSE;
        self.x.xfixes_query_version(5, 0)?.reply()?;
        self.x.xfixes_select_selection_input(self.own, self.atoms.CLIPBOARD, changes)?;
        Ok(())
    }

    fn atom(&self, name: &str) -> Result<u32, ReplyOrIdError> {
        Ok(self.x.intern_atom(false, name.as_bytes())?.reply()?.atom)
    }

    pub(super) fn own_clipboard(&mut self, types: Vec<String>) -> Done {
        let text = TEXT_TYPES.iter().find_map(|text| types.iter().find(|kind| kind.eq_ignore_ascii_case(text)));
        let mut served: Vec<_> = text
            .iter()
            .flat_map(|&kind| [self.atoms.UTF8_STRING, self.atoms.TEXT].map(|atom| (atom, kind.clone())))
            .collect();
        for kind in types.iter().filter(|kind| kind.contains('/')) {
            served.push((self.atom(kind)?, kind.clone()));
        }
        self.x.set_selection_owner(
            if served.is_empty() { NONE } else { self.own },
            self.atoms.CLIPBOARD,
            CURRENT_TIME,
        )?;
        self.selection.served = served;
        Ok(())
    }

    pub(super) fn read_clipboard(&mut self, kind: &str, to: OwnedFd) -> Done {
        let target = if TEXT_TYPES.contains(&kind) { self.atoms.UTF8_STRING } else { self.atom(kind)? };
        let window = self.x.generate_id()?;
        self.make_window(window)?;
        self.x.convert_selection(window, self.atoms.CLIPBOARD, target, self.atoms.CLIPBOARD, CURRENT_TIME)?;
        self.selection.reads.push_back(Read { window, to, data: vec![], in_portions: false });
        if self.selection.reads.len() > MAX_TRANSFERS {
            self.selection.reads.pop_front().map(|oldest| self.x.destroy_window(oldest.window)).transpose()?;
        }
        Ok(())
    }

    pub(super) fn hear_of_clipboard(&mut self, event: Event) -> Done {
        match event {
            Event::XfixesSelectionNotify(change) if change.owner == NONE => self.tell(News::Offered(vec![])),
            Event::XfixesSelectionNotify(change) if change.owner != self.own => {
                self.tell(News::Copied);
                self.ask_for_types(change.timestamp)?;
            }
            Event::SelectionNotify(answer) if answer.requestor == self.own && answer.property == NONE => {
                self.tell(News::Offered(vec![]))
            }
            Event::SelectionNotify(answer) if answer.requestor == self.own => {
                self.tell(News::Offered(self.offered_types().unwrap_or_default()))
            }
            Event::SelectionNotify(answer) => self.take_portion(answer.requestor, true)?,
            Event::PropertyNotify(change) if change.state == Property::NEW_VALUE => {
                self.take_portion(change.window, false)?
            }
            Event::SelectionRequest(request) => self.serve(request)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn ask_for_types(&self, time: u32) -> Done {
        self.x.convert_selection(self.own, self.atoms.CLIPBOARD, self.atoms.TARGETS, self.atoms.TARGETS, time)?;
        Ok(())
    }

    fn offered_types(&self) -> Result<Vec<String>, ReplyOrIdError> {
        // The list stays, since a question that was asked again may be answered twice.
        let list =
            self.x.get_property(false, self.own, self.atoms.TARGETS, AtomEnum::ANY, 0, MAX_TYPES as u32)?.reply()?;
        let targets: Vec<_> = list.value32().into_iter().flatten().collect();
        let names = targets.iter().map(|&target| self.x.get_atom_name(target)).collect::<Result<Vec<_>, _>>()?;
        let names = names.into_iter().filter_map(|name| String::from_utf8(name.reply().ok()?.name).ok());
        let is_passed_on = |name: &String| {
            name.contains('/') && name.len() < 256 && !name.contains('\0') && !TEXT_TYPES.contains(&&name[..])
        };
        let text = TEXT_TYPES.into_iter().filter(|_| targets.contains(&self.atoms.UTF8_STRING)).map(Into::into);
        Ok(text.chain(names.filter(is_passed_on)).collect())
    }

    fn take_portion(&mut self, window: u32, is_answer: bool) -> Done {
        let reads = &mut self.selection.reads;
        let Some(index) = reads.iter().position(|read| read.window == window && read.in_portions != is_answer) else {
            return Ok(());
        };
        let portion = self
            .x
            .get_property(true, window, self.atoms.CLIPBOARD, AtomEnum::ANY, 0, MAX_TEXT as u32 / 4 + 1)?
            .reply()?;
        let read = &mut reads[index];
        if is_answer && portion.type_ == self.atoms.INCR {
            read.in_portions = true;
            return Ok(());
        }
        read.data.extend(&portion.value);
        let is_whole = is_answer || portion.value.is_empty() || read.data.len() as u64 > MAX_TEXT;
        if let Some(Read { to, data, .. }) = is_whole.then(|| reads.remove(index)).flatten() {
            self.x.destroy_window(window)?;
            let busy = self.selection.supplying.clone();
            if Arc::strong_count(&busy) <= MAX_TRANSFERS {
                let _ = rustix::fs::fcntl_setfl(&to, rustix::fs::OFlags::empty());
                let _ = thread::Builder::new().spawn(move || (File::from(to).write_all(&data), drop(busy)));
            }
        }
        Ok(())
    }

    fn serve(&mut self, request: SelectionRequestEvent) -> Done {
        // Clients from before ICCCM name no property.
        let request = SelectionRequestEvent {
            property: if request.property == NONE { request.target } else { request.property },
            ..request
        };
        let (served, busy) = (&self.selection.served, self.selection.supplying.clone());
        if request.target == self.atoms.TARGETS {
            let targets: Vec<_> = served.iter().map(|(target, _)| *target).chain([request.target]).collect();
            self.set(request.requestor, request.property, AtomEnum::ATOM, &targets)?;
            return self.answer(&request, request.property);
        }
        let kind = served
            .iter()
            .find(|(target, _)| *target == request.target)
            .filter(|_| Arc::strong_count(&busy) <= MAX_TRANSFERS);
        let (Some((_, kind)), Ok((reader, writer))) = (kind, io::pipe()) else { return self.answer(&request, NONE) };
        self.tell(News::Wanted(kind.clone(), writer.into()));
        let post = self.post.clone();
        let _ = thread::Builder::new().spawn(move || {
            post.send(Order::Supply(request, read_all(reader, Instant::now() + OWNER_PATIENCE).ok()));
            drop(busy);
        });
        Ok(())
    }

    pub(super) fn supply(&self, request: &SelectionRequestEvent, data: Option<&[u8]>) -> Done {
        let Some(data) = data else { return self.answer(request, NONE) };
        let kind = if request.target == self.atoms.TEXT { self.atoms.UTF8_STRING } else { request.target };
        self.x.change_property8(PropMode::REPLACE, request.requestor, request.property, kind, &[])?;
        for portion in data.chunks(PORTION) {
            self.x.change_property8(PropMode::APPEND, request.requestor, request.property, kind, portion)?;
        }
        self.answer(request, request.property)
    }

    fn answer(
        &self,
        &SelectionRequestEvent { time, requestor, selection, target, .. }: &SelectionRequestEvent,
        property: u32,
    ) -> Done {
        let event = SelectionNotifyEvent {
            response_type: SELECTION_NOTIFY_EVENT,
            sequence: 0,
            time,
            requestor,
            selection,
            target,
            property,
        };
        self.x.send_event(false, requestor, EventMask::NO_EVENT, event)?;
        Ok(())
    }
}
