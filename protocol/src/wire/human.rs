//! The human's requests as messages, both ways.

use std::os::fd::AsFd;

use wayland_client::{Dispatch, QueueHandle};
use wayland_server::New;

use super::{
    bulk,
    generated::{
        client::{agentcomp_human_v1::AgentcompHumanV1, agentcomp_step_v1::AgentcompStepV1},
        server::agentcomp_human_v1,
    },
    server::Step,
};
pub use agentcomp_human_v1::{AgentcompHumanV1 as Handle, Request as Message};

use crate::{Rect, Result, human::Human, text::clipped};

pub(crate) fn send<D: Dispatch<AgentcompStepV1, ()> + 'static>(
    handle: &AgentcompHumanV1,
    request: Human,
    queue: &QueueHandle<D>,
) -> Result<AgentcompStepV1> {
    let short = |text: String| clipped(&text, 200).replace('\0', "");
    Ok(match request {
        Human::View => handle.view(queue, ()),
        Human::Glimpse { region, max_size } => {
            let [x, y, width, height] = region.unwrap_or_default().into();
            handle.glimpse(x, y, width, height, max_size.unwrap_or(0), queue, ())
        }
        Human::Control { taken } => handle.set_control(taken.into(), queue, ()),
        Human::Answer { allow } => handle.answer(allow.into(), queue, ()),
        Human::Point { x, y } => handle.point(x, y, queue, ()),
        Human::Button { button, down, modifiers } => {
            handle.button(button.into(), down.into(), short(modifiers), queue, ())
        }
        Human::Wheel { across, down } => handle.wheel(across, down, queue, ()),
        Human::Key { chord } => handle.key(short(chord), queue, ()),
        Human::Text { text } => handle.text(bulk::write(text.as_bytes())?.as_fd(), queue, ()),
    })
}

/// The step that a message makes, and what it is to do.
pub fn receive(message: Message) -> (New<Step>, Result<Human>) {
    match message {
        Message::View { id } => (id, Ok(Human::View)),
        Message::Glimpse { id, x, y, width, height, max_size } => (
            id,
            Ok(Human::Glimpse {
                region: (width > 0).then(|| Rect::new(x, y, width, height)),
                max_size: (max_size > 0).then_some(max_size),
            }),
        ),
        Message::SetControl { id, taken } => (id, Ok(Human::Control { taken: taken != 0 })),
        Message::Answer { id, allow } => (id, Ok(Human::Answer { allow: allow != 0 })),
        Message::Point { id, x, y } => (id, Ok(Human::Point { x, y })),
        Message::Button { id, button, down, modifiers } => (
            id,
            button
                .into_result()
                .map(|button| Human::Button { button: button.into(), down: down != 0, modifiers })
                .map_err(crate::Error::cannot("read the button")),
        ),
        Message::Wheel { id, across, down } => (id, Ok(Human::Wheel { across, down })),
        Message::Key { id, chord } => (id, Ok(Human::Key { chord })),
        Message::Text { id, text } => (id, bulk::read_text(text, bulk::MAX_TEXT).map(|text| Human::Text { text })),
    }
}
