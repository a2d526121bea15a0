//! What an X11 window says of itself.

use agentcomp_protocol::Rect;
use x11rb::{
    errors::ReplyError,
    properties::{WmHints, WmSizeHints},
    protocol::{
        res::{ClientIdMask, ClientIdSpec, ConnectionExt as _},
        xproto::{AtomEnum, ConnectionExt, GetPropertyReply},
    },
    rust_connection::RustConnection,
};

use super::atoms::Atoms;
use crate::wayland::scene::x11::{Facts, Role};

/// The most of a property that is read, in words.
const LONGEST: u32 = 1024;

fn words(property: &GetPropertyReply) -> Vec<u32> {
    property.value32().into_iter().flatten().collect()
}

pub(super) fn read(x: &RustConnection, atoms: &Atoms, id: u32) -> Result<Facts, ReplyError> {
    let ask = |name: u32| x.get_property(false, id, name, AtomEnum::ANY, 0, LONGEST);
    let (geometry, attributes) = (x.get_geometry(id)?, x.get_window_attributes(id)?);
    let (sizes, hints) = (WmSizeHints::get_normal_hints(x, id)?, WmHints::get(x, id)?);
    let (title, old_title, class) =
        (ask(atoms._NET_WM_NAME)?, ask(AtomEnum::WM_NAME.into())?, ask(AtomEnum::WM_CLASS.into())?);
    let (parent, kinds) = (ask(AtomEnum::WM_TRANSIENT_FOR.into())?, ask(atoms._NET_WM_WINDOW_TYPE)?);
    let (states, protocols) = (ask(atoms._NET_WM_STATE)?, ask(atoms.WM_PROTOCOLS)?);

    let (geometry, sizes) = (geometry.reply()?, sizes.reply().ok().flatten().unwrap_or_default());
    let (kinds, states) = (words(&kinds.reply()?), words(&states.reply()?));
    let menus = [
        atoms._NET_WM_WINDOW_TYPE_POPUP_MENU,
        atoms._NET_WM_WINDOW_TYPE_DROPDOWN_MENU,
        atoms._NET_WM_WINDOW_TYPE_COMBO,
    ];
    let title = match title.reply()?.value {
        title if title.is_empty() => old_title.reply()?.value.into_iter().map(char::from).collect(),
        title => String::from_utf8_lossy(&title).into_owned(),
    };
    Ok(Facts {
        id,
        bounds: Rect::new(geometry.x.into(), geometry.y.into(), geometry.width.into(), geometry.height.into()),
        positioned: sizes.position.is_some() && (geometry.x, geometry.y) != (0, 0)
            || matches!(sizes.position, Some((x11rb::properties::WmSizeHintsSpecification::UserSpecified, ..))),
        floats: attributes.reply()?.override_redirect,
        resizable: sizes.max_size.is_none() || sizes.max_size != sizes.min_size,
        role: match kinds.first() {
            Some(kind) if menus.contains(kind) => Role::Menu,
            Some(&kind) if kind != atoms._NET_WM_WINDOW_TYPE_NORMAL => Role::Other,
            _ => Role::Normal,
        },
        title,
        // It follows the instance's name.
        class: String::from_utf8_lossy(&class.reply()?.value).split('\0').nth(1).unwrap_or_default().into(),
        parent: words(&parent.reply()?).first().copied(),
        modal: states.contains(&atoms._NET_WM_STATE_MODAL),
        maximized: states.contains(&atoms._NET_WM_STATE_MAXIMIZED_VERT),
        fullscreen: states.contains(&atoms._NET_WM_STATE_FULLSCREEN),
        process: None,
        takes_input: hints.reply().ok().flatten().and_then(|hints| hints.input).unwrap_or(true),
        protocols: words(&protocols.reply()?),
    })
}

/// The pid of a window's client, as the server sees it. What a window says of that may be false.
pub(super) fn pid_of(x: &RustConnection, id: u32) -> Option<i32> {
    let reply = x
        .res_query_client_ids(&[ClientIdSpec { client: id, mask: ClientIdMask::LOCAL_CLIENT_PID }])
        .ok()?
        .reply()
        .ok()?;
    (*reply.ids.first()?.value.first()?).try_into().ok()
}
