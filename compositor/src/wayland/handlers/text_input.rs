//! Committing text as an input method would. Smithay's own handler needs a real one to be bound.

use smithay::{
    reexports::{
        wayland_protocols::wp::text_input::zv3::server::{
            zwp_text_input_manager_v3::{self as manager_v3, ZwpTextInputManagerV3},
            zwp_text_input_v3::{self as v3, ZwpTextInputV3},
        },
        wayland_server::{
            Client, DataInit, Dispatch, DisplayHandle, GlobalDispatch, New, Resource,
            backend::{ClientId, ObjectId},
            protocol::wl_surface::WlSurface,
        },
    },
    utils::SERIAL_COUNTER,
};
use wayland_protocols_plasma::text_input::v2::server::{
    zwp_text_input_manager_v2::{self as manager_v2, ZwpTextInputManagerV2},
    zwp_text_input_v2::{self as v2, ZwpTextInputV2},
};

use super::qt_text_input::{
    self,
    input::{self as qt, QtTextInputMethodV1},
    manager::{self as manager_qt, QtTextInputMethodManagerV1},
};
use crate::wayland::Compositor;

#[derive(Default)]
pub struct TextInputs {
    inputs: Vec<TextInput>,
    focus: Option<WlSurface>,
}

struct TextInput {
    id: ObjectId,
    version: Version,
    /// Whether a text field has the app's focus.
    enabled: bool,
}

enum Version {
    Qt(QtTextInputMethodV1),
    Two(ZwpTextInputV2),
    Three { input: ZwpTextInputV3, pending: bool, commits: u32 },
}

impl TextInput {
    fn cross(&mut self, surface: &WlSurface, entering: bool) {
        if !self.id.same_client_as(&surface.id()) {
            return;
        }
        let serial = SERIAL_COUNTER.next_serial().into();
        match &mut self.version {
            Version::Qt(input) if entering => input.enter(surface),
            Version::Two(input) if entering => input.enter(serial, surface),
            Version::Three { input, .. } if entering => input.enter(surface),
            Version::Qt(input) if surface.is_alive() => input.leave(surface),
            Version::Two(input) if surface.is_alive() => input.leave(serial, surface),
            Version::Three { input, .. } if surface.is_alive() => input.leave(surface),
            _ => {}
        }
        if !entering {
            self.enabled = false;
        }
    }
}

impl TextInputs {
    /// The most bytes that one commit takes.
    pub const COMMIT_BYTES: usize = 4000;

    pub fn set_focus(&mut self, focus: Option<WlSurface>) {
        for (surface, entering) in [(self.focus.take(), false), (focus.clone(), true)] {
            if let Some(surface) = surface {
                self.inputs.iter_mut().for_each(|input| input.cross(&surface, entering));
            }
        }
        self.focus = focus;
    }

    fn active(&self) -> Option<&TextInput> {
        let focus = self.focus.as_ref()?.id();
        self.inputs.iter().find(|input| input.enabled && input.id.same_client_as(&focus))
    }

    /// Whether a text field has the keyboard and takes commits.
    pub fn is_active(&self) -> bool {
        self.active().is_some()
    }

    pub fn commit(&self, text: &str) {
        match self.active().map(|active| &active.version) {
            Some(Version::Qt(input)) => {
                input.start_input_method_event(0, 0);
                input.end_input_method_event(0, text.into(), String::new(), 0, 0);
            }
            Some(Version::Two(input)) => input.commit_string(text.into()),
            Some(Version::Three { input, commits, .. }) => {
                input.commit_string(Some(text.into()));
                input.done(*commits);
            }
            None => {}
        }
    }

    fn add(&mut self, id: ObjectId, version: Version) {
        let mut input = TextInput { id, version, enabled: false };
        self.focus.as_ref().inspect(|focus| input.cross(focus, true));
        self.inputs.push(input);
    }

    fn find(&mut self, id: ObjectId) -> Option<&mut TextInput> {
        self.inputs.iter_mut().find(|input| input.id == id)
    }

    fn request_v2(&mut self, id: ObjectId, request: v2::Request) {
        let focus = self.focus.clone();
        match (self.find(id), request) {
            (Some(input), v2::Request::Enable { .. }) => input.enabled = true,
            // Qt may disable the surface that it left after enabling the one that it entered.
            (Some(input), v2::Request::Disable { surface }) if Some(&surface) == focus.as_ref() => {
                input.enabled = false
            }
            _ => {}
        }
    }

    fn request_qt(&mut self, id: ObjectId, request: qt::Request) {
        match request {
            qt::Request::Enable { surface } => self.request_v2(id, v2::Request::Enable { surface }),
            qt::Request::Disable { surface } => self.request_v2(id, v2::Request::Disable { surface }),
            _ => {}
        }
    }

    fn request_v3(&mut self, id: ObjectId, request: v3::Request) {
        if let Some(TextInput { enabled, version: Version::Three { pending, commits, .. }, .. }) = self.find(id) {
            match request {
                v3::Request::Enable => *pending = true,
                v3::Request::Disable => *pending = false,
                v3::Request::Commit => (*enabled, *commits) = (*pending, commits.wrapping_add(1)),
                _ => {}
            }
        }
    }
}

macro_rules! serve {
    ($manager:ty, $module:ident, $input:ty, $version:expr, $handler:ident, $is_offered:expr) => {
        impl GlobalDispatch<$manager, ()> for Compositor {
            fn bind(
                _: &mut Self,
                _: &DisplayHandle,
                _: &Client,
                new: New<$manager>,
                (): &(),
                init: &mut DataInit<Self>,
            ) {
                init.init(new, ());
            }

            fn can_view(client: Client, (): &()) -> bool {
                $is_offered(&client)
            }
        }

        impl Dispatch<$manager, ()> for Compositor {
            fn request(
                compositor: &mut Self,
                _: &Client,
                _: &$manager,
                request: $module::Request,
                (): &(),
                _: &DisplayHandle,
                init: &mut DataInit<Self>,
            ) {
                if let $module::Request::GetTextInput { id, .. } = request {
                    let input = init.init(id, ());
                    compositor.text_inputs.add(input.id(), $version(input));
                }
            }
        }

        impl Dispatch<$input, ()> for Compositor {
            fn request(
                compositor: &mut Self,
                _: &Client,
                input: &$input,
                request: <$input as Resource>::Request,
                (): &(),
                _: &DisplayHandle,
                _: &mut DataInit<Self>,
            ) {
                compositor.text_inputs.$handler(input.id(), request);
            }

            fn destroyed(compositor: &mut Self, _: ClientId, input: &$input, (): &()) {
                compositor.text_inputs.inputs.retain(|other| other.id != input.id());
            }
        }
    };
}

serve!(ZwpTextInputManagerV2, manager_v2, ZwpTextInputV2, Version::Two, request_v2, |_| true);
serve!(
    QtTextInputMethodManagerV1,
    manager_qt,
    QtTextInputMethodV1,
    Version::Qt,
    request_qt,
    qt_text_input::is_needed_by
);
serve!(
    ZwpTextInputManagerV3,
    manager_v3,
    ZwpTextInputV3,
    |input| Version::Three { input, pending: false, commits: 0 },
    request_v3,
    |_| true
);
