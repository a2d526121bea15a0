//! The computer-use actions of Anthropic's and OpenAI's models, as our own.

use std::time::Duration;

use agentcomp_protocol::{
    Client, ErrorKind, Rect, Request, Result, Verb,
    action::{Action, Button, Click, Direction, Drag, Key, Move, PictureQuery, Scroll, Stroke},
    bail,
};
use serde::Deserialize;
use serde_json::Value;

use super::{answer::Answer, step::Prepared};

/// What a browser scrolls for one notch.
const PIXELS_A_NOTCH: f64 = 120.0;
/// OpenAI's `wait` has no length.
const USUAL_WAIT: f64 = 1.0;
const LONGEST_WAIT: f64 = 300.0;
const MAX_REPEATS: usize = 100;

/// Anthropic's, and then those that only OpenAI has.
pub const NAMES: [&str; 22] = [
    "screenshot",
    "zoom",
    "cursor_position",
    "mouse_move",
    "left_click",
    "right_click",
    "middle_click",
    "double_click",
    "triple_click",
    "left_mouse_down",
    "left_mouse_up",
    "left_click_drag",
    "scroll",
    "type",
    "key",
    "hold_key",
    "wait",
    "click",
    "move",
    "drag",
    "keypress",
    "computer_call",
];

/// The keys of both. Where they share an action's name, they mean the same.
#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    /// What to do; OpenAI's models call this key `type`
    #[serde(alias = "type")]
    action: Option<String>,
    /// [x, y] in the screenshot
    coordinate: Option<[f64; 2]>,
    start_coordinate: Option<[f64; 2]>,
    /// For zoom: [x0, y0, x1, y1]
    region: Option<[f64; 4]>,
    /// The text, the chord such as ctrl+s, or the keys to hold for a click
    text: Option<String>,
    key: Option<String>,
    repeat: Option<usize>,
    /// In seconds
    duration: Option<f64>,
    scroll_direction: Option<Direction>,
    scroll_amount: Option<u32>,
    x: Option<f64>,
    y: Option<f64>,
    button: Option<String>,
    path: Option<Vec<Place>>,
    scroll_x: Option<f64>,
    scroll_y: Option<f64>,
    keys: Option<Vec<String>>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Place {
    x: f64,
    y: f64,
}

/// One action, or those of one call.
pub struct Use(Vec<Fields>);

enum Part {
    Act(Action),
    Rest(f64),
    Say(String),
}

/// The picture that the model's points are in.
#[derive(Clone, Copy)]
pub struct Lens {
    pub max_size: Option<u32>,
    /// Its pixels for each of the session's.
    factor: f64,
    pointer: (i32, i32),
}

impl Lens {
    /// `limit` gives the longest side for an output's width and height.
    pub fn of(client: &mut Client, limit: impl Fn(u32, u32) -> Option<u32>) -> Result<Self> {
        let state = client.state()?.0;
        let (max_size, longest) = (limit(state.size.width, state.size.height), state.size.width.max(state.size.height));
        Ok(Self {
            max_size,
            factor: max_size.map_or(1.0, |limit| (f64::from(limit) / f64::from(longest)).min(1.0)),
            pointer: state.pointer,
        })
    }

    /// The middle of what the picture's pixel covers.
    pub fn point(self, [x, y]: [f64; 2]) -> String {
        format!("{},{}", ((x + 0.5) / self.factor).floor(), ((y + 0.5) / self.factor).floor())
    }

    pub fn region(self, region: Rect) -> Rect {
        region.scaled(1.0 / self.factor)
    }
}

/// Whether a JSON action that is not ours looks like one of these.
pub fn is_meant(given: &Value) -> bool {
    let is_shared = |name| ["scroll", "key", "wait", "type", "click", "move", "drag"].contains(&name);
    let has_their_key =
        ["type", "coordinate", "scroll_direction", "duration"].iter().any(|key| given.get(key).is_some());
    let name = given["action"].as_str().unwrap_or_default();
    has_their_key
        || (name == "key" && given.get("text").is_some())
        || (NAMES.contains(&name)
            && !is_shared(name)
            && (name != "screenshot" || given.as_object().is_some_and(|keys| keys.len() == 1)))
}

impl Use {
    /// It may still be wrapped in its `tool_use` or `computer_call`.
    pub fn parse(mut given: Value) -> Result<Self> {
        let actions = match given["type"].as_str() {
            Some("tool_use") if given["input"].is_object() => {
                let (name, mut input) = (given["name"].take(), given["input"].take());
                input["action"] = input.get("action").cloned().unwrap_or(name);
                vec![input]
            }
            Some("computer_call") => {
                given["actions"].as_array().cloned().unwrap_or_else(|| vec![given["action"].take()])
            }
            _ => vec![given],
        };
        let fields = actions.into_iter().map(serde_json::from_value).collect::<serde_json::Result<_>>();
        let parsed = Self(fields.map_err(|cause| ErrorKind::Usage.error(format!("bad computer action: {cause}")))?);
        for part in parsed.plan(Lens { max_size: None, factor: 1.0, pointer: (0, 0) })? {
            if let Part::Act(action) = part {
                action.check()?;
            }
        }
        Ok(parsed)
    }

    pub fn is_picture(&self) -> bool {
        self.0.iter().any(|fields| matches!(fields.action.as_deref(), Some("screenshot" | "zoom")))
    }

    fn plan(&self, lens: Lens) -> Result<Vec<Part>> {
        Ok(self.0.iter().map(|fields| fields.plan(lens)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn run(&self, client: &mut Client, max_size: Option<u32>, timeout: Option<Duration>) -> Result<Answer> {
        self.run_through(client, |_, _| max_size, timeout)
    }

    pub fn run_through(
        &self,
        client: &mut Client,
        limit: impl Fn(u32, u32) -> Option<u32>,
        timeout: Option<Duration>,
    ) -> Result<Answer> {
        let mut all = Answer::default();
        // Each may go by where the last left the pointer.
        for fields in &self.0 {
            for part in fields.plan(Lens::of(client, &limit)?)? {
                match part {
                    Part::Act(action) => {
                        all.add(Answer::of(&Prepared::from_agent(action).with_timeout(timeout), client)?)
                    }
                    Part::Say(text) => all.add(Answer { text, ..Answer::default() }),
                    Part::Rest(seconds) => {
                        // It ends with its timeout, and unlike a sleep it can be cancelled.
                        let mut rest = Request::from(Verb::Watch);
                        rest.options.timeout = Some(Duration::from_secs_f64(seconds));
                        client.call(rest)?;
                        all.add(Answer { text: format!("waited {seconds} s"), ..Answer::default() });
                    }
                }
            }
        }
        all.json = serde_json::json!({ "text": all.text });
        Ok(all)
    }
}

impl Fields {
    fn plan(&self, lens: Lens) -> Result<Vec<Part>> {
        let name = self.action.as_deref().unwrap_or_default();
        let missing = |key: &str| ErrorKind::Usage.error(format!("the action {name} needs {key}"));
        let place = self.coordinate.or(self.x.zip(self.y).map(Into::into)).map(|place| lens.point(place));
        let here = place.clone().unwrap_or(format!("{},{}", lens.pointer.0, lens.pointer.1));
        let chord = self
            .text
            .clone()
            .or(self.key.clone())
            .or(self.keys.as_ref().map(|keys| keys.join("+")))
            .filter(|chord| !chord.is_empty());
        let (down, up) = (Stroke { down: true, ..Stroke::default() }, Stroke { up: true, ..Stroke::default() });
        let press = |target: String, button, count, stroke| {
            Action::Click(Click {
                target,
                narrowing: Default::default(),
                button,
                count,
                modifiers: chord.clone().filter(|_| stroke == Stroke::default()),
                stroke,
            })
        };
        let click = |button, count| vec![press(here.clone(), button, count, Stroke::default())];
        let hover = |target| Action::Move(Move { target, narrowing: Default::default() });
        let drag = |from, to| {
            vec![Action::Drag(Drag {
                from,
                to,
                narrowing: Default::default(),
                button: Button::Left,
                modifiers: chord.clone(),
            })]
        };
        let scroll = |direction, notches| {
            Action::Scroll(Scroll {
                direction,
                notches,
                at: place.clone(),
                narrowing: Default::default(),
                modifiers: chord.clone(),
            })
        };
        let key = |times, stroke| {
            Ok::<_, agentcomp_protocol::Error>(vec![Action::Key(Key {
                keys: vec![chord.clone().ok_or_else(|| missing("a key"))?; times],
                stroke,
            })])
        };
        let holding =
            |actions: Vec<Action>| [key(1, down).unwrap_or_default(), actions, key(1, up).unwrap_or_default()].concat();
        let picture = |region| {
            vec![Action::Screenshot(PictureQuery { region, max_size: lens.max_size, ..PictureQuery::default() })]
        };
        let actions = match name {
            "screenshot" => picture(None),
            "zoom" => {
                let [left, top, right, bottom] = self.region.ok_or_else(|| missing("a region"))?;
                picture(Some(lens.region(Rect::new(
                    left as i32,
                    top as i32,
                    (right - left) as i32,
                    (bottom - top) as i32,
                ))))
            }
            "cursor_position" => {
                let [x, y] = [lens.pointer.0, lens.pointer.1].map(|at| (f64::from(at) * lens.factor).floor());
                return Ok(vec![Part::Say(format!("X={x},Y={y}"))]);
            }
            "wait" => match self.duration.unwrap_or(USUAL_WAIT) {
                seconds @ 0.0..=LONGEST_WAIT => return Ok(vec![Part::Rest(seconds)]),
                _ => bail!(Usage, "a wait takes 0 to {LONGEST_WAIT} seconds"),
            },
            "mouse_move" | "move" => holding(vec![hover(place.clone().ok_or_else(|| missing("a point"))?)]),
            "left_click" => click(Button::Left, 1),
            "right_click" => click(Button::Right, 1),
            "middle_click" => click(Button::Middle, 1),
            "double_click" => click(Button::Left, 2),
            "triple_click" => click(Button::Left, 3),
            "click" => match self.button.as_deref().unwrap_or("left") {
                "wheel" => click(Button::Middle, 1),
                other => click(
                    clap::ValueEnum::from_str(other, true)
                        .map_err(|_| missing("a button: left, right, wheel, back or forward"))?,
                    1,
                ),
            },
            "left_mouse_down" => vec![press(here.clone(), Button::Left, 1, down)],
            "left_mouse_up" => vec![press(here.clone(), Button::Left, 1, up)],
            "left_click_drag" => {
                let from = self
                    .start_coordinate
                    .map_or(format!("{},{}", lens.pointer.0, lens.pointer.1), |from| lens.point(from));
                drag(from, place.clone().ok_or_else(|| missing("a coordinate"))?)
            }
            "drag" => match &Vec::from_iter(self.path.iter().flatten().map(|place| lens.point([place.x, place.y])))[..]
            {
                [from, to] => drag(from.clone(), to.clone()),
                [from, way @ .., to] => {
                    let way = way.iter().chain([to]).cloned().map(hover).collect();
                    holding(
                        [
                            vec![press(from.clone(), Button::Left, 1, down)],
                            way,
                            vec![press(to.clone(), Button::Left, 1, up)],
                        ]
                        .concat(),
                    )
                }
                _ => return Err(missing("a path of two points or more")),
            },
            "scroll" if self.scroll_x.or(self.scroll_y).is_some() => {
                let turns = [
                    (self.scroll_x, Direction::Left, Direction::Right),
                    (self.scroll_y, Direction::Up, Direction::Down),
                ];
                let turn = |(pixels, back, on): (Option<f64>, _, _)| {
                    let pixels = pixels.filter(|&pixels| pixels != 0.0)? / lens.factor;
                    Some(scroll(
                        if pixels < 0.0 { back } else { on },
                        (pixels.abs() / PIXELS_A_NOTCH).round().max(1.0) as u32,
                    ))
                };
                turns.into_iter().filter_map(turn).collect()
            }
            "scroll" => vec![scroll(
                self.scroll_direction.ok_or_else(|| missing("a scroll_direction"))?,
                self.scroll_amount.unwrap_or(3),
            )],
            "type" => vec![Action::Type { text: self.text.clone().ok_or_else(|| missing("a text"))? }],
            "key" | "keypress" if self.repeat.is_some_and(|times| times > MAX_REPEATS) => {
                bail!(Usage, "a key is repeated at most {MAX_REPEATS} times")
            }
            "key" | "keypress" => key(self.repeat.unwrap_or(1), Stroke::default())?,
            "hold_key" => {
                key(1, Stroke { hold: Some(self.duration.ok_or_else(|| missing("a duration"))?), ..Stroke::default() })?
            }
            _ => bail!(Usage, "{name:?} is not a computer action; there is {}", NAMES.join(", ")),
        };
        Ok(actions.into_iter().map(Part::Act).collect())
    }
}
