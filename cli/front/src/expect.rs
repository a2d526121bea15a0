//! `expect`, and the files that go with a reference picture.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use agentcomp_protocol::{
    Client, Error, Rect, Result,
    action::{Action, Expect, Likeness, Part, Wait},
    bail,
    target::Narrowing,
    wire::bulk::MAX_PICTURE,
};
use clap::Args;
use rustix::fs::OFlags;

use super::{files::Destination, links};

#[derive(Args)]
pub struct Expectation {
    /// The control: a ref or a name. With --picture, only it is compared
    #[arg(required_unless_present = "picture")]
    target: Option<String>,
    /// It is not visible
    #[arg(long, conflicts_with = "picture")]
    gone: bool,
    /// Its value is exactly this
    #[arg(long, allow_hyphen_values = true, conflicts_with = "picture")]
    value: Option<String>,
    /// Its value contains this
    #[arg(long, allow_hyphen_values = true, conflicts_with = "picture")]
    text: Option<String>,
    /// It has this state, such as checked, unchecked, enabled, disabled, focused or not-focused
    #[arg(long, value_delimiter = ',', conflicts_with = "picture")]
    state: Vec<String>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// The screen, or a window, a control or a region of it, looks like this PNG
    #[arg(long, value_name = "FILE", help_heading = "Pictures", conflicts_with_all = ["role", "by_name"])]
    picture: Option<PathBuf>,
    /// Compare only this part of the output
    #[arg(long, value_name = "X,Y,W,H", help_heading = "Pictures", requires = "picture", conflicts_with_all = ["target", "window"])]
    region: Option<Rect>,
    /// Leave this out: X,Y,W,H on the output, a ref or a name
    #[arg(long, help_heading = "Pictures", requires = "picture")]
    mask: Vec<String>,
    /// By how much, of 255, each colour of a pixel may differ
    #[arg(long, value_name = "N", default_value_t = 2, help_heading = "Pictures", requires = "picture")]
    tolerance: u8,
    /// How many pixels may differ by more
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Pictures", requires = "picture")]
    max_pixels: u32,
    /// Where to save a picture of what differs [default: FILE with .diff.png for its ending]
    #[arg(long, value_name = "FILE", help_heading = "Pictures", requires = "picture")]
    diff: Option<PathBuf>,
    /// Save the screen as the reference, once it is at rest; so does AGENTCOMP_UPDATE=1
    #[arg(long, help_heading = "Pictures", requires = "picture")]
    update: bool,
}

pub enum Plan {
    Check(Action, Option<Destination>),
    /// An action, and then a picture of this part into the file.
    Update(Action, Part, Destination),
}

impl Expectation {
    pub fn plan(self) -> Result<Plan> {
        let Self { target, gone, value, text, state, narrowing, region, mask: masks, tolerance, max_pixels, .. } = self;
        let Some(file) = self.picture else {
            return Ok(Plan::Check(
                Action::Expect(Expect { target: target.unwrap_or_default(), gone, value, text, state, narrowing }),
                None,
            ));
        };
        if !file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("png")) {
            bail!(Usage, "a reference has to keep every pixel, so it is a PNG; end {} in .png", file.display());
        }
        let part = Part { window: narrowing.window, control: target, region };
        if self.update || std::env::var_os("AGENTCOMP_UPDATE").is_some_and(|value| value == "1") {
            let mut reference = Destination::new(file)?;
            reference.is_precious = true;
            return Ok(Plan::Update(Action::Wait(Wait { idle: true, ..Wait::default() }), part, reference));
        }
        let reference = read(&file)?;
        let diff = Destination::new(self.diff.unwrap_or(file.with_extension("diff.png")))?;
        Ok(Plan::Check(Action::ExpectPicture(Likeness { reference, part, masks, tolerance, max_pixels }), Some(diff)))
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    if !file.exists() {
        bail!(Usage, "there is no reference {}; pass --update to make it", file.display());
    }
    let mut bytes = vec![];
    let read = links::open(file, OFlags::RDONLY, 0)?.take(MAX_PICTURE + 1).read_to_end(&mut bytes);
    read.map(|_| bytes).map_err(Error::cannot(format_args!("read {}", file.display())))
}

/// Saves the picture that came with a failure, and says so in it.
pub fn with_diff(error: Error, client: &mut Client, diff: &Destination) -> Error {
    match client.take_evidence().map(|picture| diff.save(&picture.data)) {
        Some(Ok(())) => error
            .kind
            .error(format!("{error}; they are red in {}, and if they are right, pass --update", diff.path().display())),
        Some(Err(unsaved)) => error.kind.error(format!("{error}; {unsaved}")),
        None => error,
    }
}
