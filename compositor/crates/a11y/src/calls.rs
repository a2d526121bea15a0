//! The AT-SPI calls that we make, and how to read their replies.

use std::{collections::HashMap, io, sync::Arc};

use agentcomp_protocol::{Rect, text::clipped};
use atspi::State;
use zbus::{Message, ObjectPath, Variant};

use super::{
    connection::{Address, Connection},
    toolkit::{Quirk, Toolkit},
};

const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
const APPLICATION: &str = "org.a11y.atspi.Application";
const COMPONENT: &str = "org.a11y.atspi.Component";
pub const TEXT: &str = "org.a11y.atspi.Text";
pub const SELECTION: &str = "org.a11y.atspi.Selection";
pub const VALUE: &str = "org.a11y.atspi.Value";
pub const VALUE_TEXT: &str = "valuetext";
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";

pub const ROOT: &str = "/org/a11y/atspi/accessible/root";
const NULL: &str = "/org/a11y/atspi/null";

/// The most of a name, a description or a value that a tree holds.
pub const MAX_TEXT: usize = 4000;

/// An accessible object: its app's name on the bus, and its path there.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub struct Object {
    pub bus: Arc<str>,
    pub path: String,
}

impl Object {
    pub fn address(&self) -> Address<'_> {
        Address(&self.bus, &self.path)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub struct States(pub u64);

impl States {
    pub fn has(self, state: State) -> bool {
        self.0 & state as u64 != 0
    }
}

/// What a point or a box is measured from.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(any(test, feature = "recording"), derive(serde::Serialize, serde::Deserialize))]
pub enum Coordinates {
    #[default]
    Screen = 0,
    Window = 1,
    Parent = 2,
}

impl Coordinates {
    /// On Wayland, "screen" has the window's corner for its origin and covers popups too, while "window" is garbled by
    /// Qt 5 everywhere and by Qt 6 in dialogs.
    pub fn of(toolkit: Toolkit) -> Self {
        if toolkit.has(Quirk::LacksScreenCoordinates) { Self::Window } else { Self::Screen }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Call {
    States,
    Role,
    Extents,
    /// The name, the description and the count of children at once.
    Summary,
    Name,
    Description,
    ChildCount,
    Children,
    ChildAt(i32),
    /// The child at a point, in the toolkit's coordinates.
    AtPoint(i32, i32),
    Interfaces,
    Relations,
    Attributes,
    TextLength,
    /// So many characters from the start.
    Text(i32),
    /// The first character, as it is drawn.
    FirstGlyph,
    /// A property of the Value interface.
    Number(&'static str),
    Selected,
    ScrollTo,
    Parent,
    ToolkitName,
    ToolkitVersion,
    /// That of the app's own socket.
    Address,
}

impl Call {
    /// Returns the serial that the reply will name.
    pub fn send(self, connection: &mut Connection, object: &Object, coordinates: Coordinates) -> io::Result<u32> {
        const ANYWHERE: u32 = 6;
        let to = object.address();
        let (interface, property) = match self {
            Self::States => return connection.call(to, ACCESSIBLE, "GetState", &()),
            Self::Role => return connection.call(to, ACCESSIBLE, "GetRole", &()),
            Self::Extents => return connection.call(to, COMPONENT, "GetExtents", &(coordinates as u32)),
            Self::Summary => return connection.call(to, PROPERTIES, "GetAll", &ACCESSIBLE),
            Self::Children => return connection.call(to, ACCESSIBLE, "GetChildren", &()),
            Self::ChildAt(index) => return connection.call(to, ACCESSIBLE, "GetChildAtIndex", &index),
            Self::AtPoint(x, y) => {
                return connection.call(to, COMPONENT, "GetAccessibleAtPoint", &(x, y, coordinates as u32));
            }
            Self::Interfaces => return connection.call(to, ACCESSIBLE, "GetInterfaces", &()),
            Self::Relations => return connection.call(to, ACCESSIBLE, "GetRelationSet", &()),
            Self::Attributes => return connection.call(to, ACCESSIBLE, "GetAttributes", &()),
            Self::Text(length) => return connection.call(to, TEXT, "GetText", &(0, length)),
            Self::FirstGlyph => return connection.call(to, TEXT, "GetStringAtOffset", &(0, 0u32)),
            Self::Selected => return connection.call(to, SELECTION, "GetSelectedChild", &0),
            Self::ScrollTo => return connection.call(to, COMPONENT, "ScrollTo", &ANYWHERE),
            Self::Address => return connection.call(to, APPLICATION, "GetApplicationBusAddress", &()),
            Self::Parent => (ACCESSIBLE, "Parent"),
            Self::Name => (ACCESSIBLE, "Name"),
            Self::Description => (ACCESSIBLE, "Description"),
            Self::ChildCount => (ACCESSIBLE, "ChildCount"),
            Self::TextLength => (TEXT, "CharacterCount"),
            Self::Number(property) => (VALUE, property),
            Self::ToolkitName => (APPLICATION, "ToolkitName"),
            Self::ToolkitVersion => (APPLICATION, "Version"),
        };
        connection.call(to, PROPERTIES, "Get", &(interface, property))
    }
}

/// A reply. Each reading gives `None` for an error, or for a body of another type.
pub struct Answer(pub Option<Message>);

macro_rules! read {
    ($answer:expr, |$value:ident: $type:ty| $convert:expr) => {{
        let body = $answer.0.as_ref().filter(|reply| reply.message_type() == zbus::message::Type::MethodReturn)?.body();
        let $value: $type = body.deserialize().ok()?;
        $convert
    }};
}

type Reference<'a> = (&'a str, ObjectPath<'a>);

/// The object is taken to be on the same connection, so that no app can make us read or scroll another's.
fn object((_, path): &Reference, beside: &Object) -> Option<Object> {
    (path.as_str() != NULL).then(|| Object { bus: beside.bus.clone(), path: path.as_str().into() })
}

fn object_as_named((bus, path): &Reference) -> Object {
    Object { bus: (*bus).into(), path: path.as_str().into() }
}

fn string(value: &Variant) -> Option<String> {
    if let Variant::Str(text) = value { Some(clipped(text, MAX_TEXT).into()) } else { None }
}

fn integer(value: &Variant) -> Option<i32> {
    if let Variant::I32(number) = value { Some(*number) } else { None }
}

impl Answer {
    pub fn states(&self) -> Option<States> {
        read!(self, |words: Vec<u32>| Some(States(
            u64::from(*words.first()?) | u64::from(*words.get(1).unwrap_or(&0)) << 32
        )))
    }

    pub fn unsigned(&self) -> Option<u32> {
        read!(self, |number: u32| Some(number))
    }

    pub fn extents(&self) -> Option<Rect> {
        read!(self, |parts: (i32, i32, i32, i32)| Some(<[i32; 4]>::from(parts).into()))
    }

    /// The name, the description and the count of children.
    pub fn summary(&self) -> Option<(String, String, Option<i32>)> {
        read!(self, |all: HashMap<&str, Variant>| {
            let text = |key| all.get(key).and_then(string).unwrap_or_default();
            Some((text("Name"), text("Description"), all.get("ChildCount").and_then(integer)))
        })
    }

    pub fn string(&self) -> Option<String> {
        read!(self, |value: Variant| string(&value))
    }

    pub fn integer(&self) -> Option<i32> {
        read!(self, |value: Variant| integer(&value))
    }

    pub fn number(&self) -> Option<f64> {
        read!(self, |value: Variant| if let Variant::F64(number) = value { Some(number) } else { None })
    }

    pub fn text(&self) -> Option<String> {
        read!(self, |text: String| Some(text))
    }

    pub fn attribute(&self, name: &str) -> Option<String> {
        read!(self, |all: HashMap<&str, &str>| Some(clipped(all.get(name)?, MAX_TEXT).into()))
    }

    pub fn glyph(&self) -> Option<String> {
        read!(self, |found: (String, i32, i32)| Some(found.0))
    }

    pub fn has_interface(&self, wanted: &str) -> bool {
        (|| read!(self, |names: Vec<&str>| Some(names.contains(&wanted))))() == Some(true)
    }

    pub fn object(&self, beside: &Object) -> Option<Object> {
        read!(self, |reference: Reference| object(&reference, beside))
    }

    pub fn parent(&self, beside: &Object) -> Option<Object> {
        read!(self, |parent: zbus::as_variant::Deserialize<Reference>| object(&parent.0, beside))
    }

    pub fn objects(&self, beside: &Object) -> Option<Vec<Object>> {
        read!(self, |references: Vec<Reference>| Some(
            references.iter().filter_map(|one| object(one, beside)).collect()
        ))
    }

    /// Children that may each be on a connection of their own, as the registry's are.
    pub fn objects_as_named(&self) -> Option<Vec<Object>> {
        read!(self, |references: Vec<Reference>| Some(references.iter().map(object_as_named).collect()))
    }

    pub fn parent_as_named(&self) -> Option<Object> {
        read!(self, |parent: zbus::as_variant::Deserialize<Reference>| Some(object_as_named(&parent.0)))
    }

    /// Some versions of Qt swap "label for" (1) and "labelled by" (2), so failing the second, the first will do.
    pub fn label(&self, beside: &Object) -> Option<Object> {
        read!(self, |relations: Vec<(u32, Vec<Reference>)>| {
            let best = relations.iter().filter(|(kind, _)| matches!(kind, 1 | 2)).max_by_key(|(kind, _)| *kind)?;
            object(best.1.first()?, beside)
        })
    }
}
