//! Which control a name or a ref means.

use agentcomp_protocol::{
    Error, ErrorKind, Result, WindowId, bail,
    target::{Narrowing, Target},
    text::quoted,
};
use atspi::State;

use super::{
    names,
    refs::Refs,
    roles,
    snapshot::{Control, Sight, Snapshot},
};

const MAX_LISTED: usize = 12;

pub struct Finder<'a> {
    pub snapshot: &'a Snapshot,
    pub refs: &'a mut Refs,
    pub narrowing: &'a Narrowing,
}

impl Finder<'_> {
    /// The controls that the target may mean, of those that are most within reach.
    pub fn matches(&self, target: &str, window: Option<WindowId>) -> Result<Vec<usize>> {
        if let Some(role) = self.narrowing.role.as_ref().filter(|role| !roles::all().contains(&role.to_lowercase()[..]))
        {
            bail!(Usage, "{} is not a role; give one of {}", quoted(role), Vec::from_iter(roles::all()).join(", "));
        }
        match self.narrowing.target(target) {
            Target::Point(..) => {
                bail!(Usage, "this needs a control, and {target} is a point; give a name or a ref, or add --name")
            }
            Target::Name("") => bail!(Usage, "the target is empty; give X,Y, a ref such as @e14 or a control's name"),
            Target::Name(name) => Ok(self.named(name, self.candidates(window))),
            Target::Ref(number) if self.refs.was_issued(number) => {
                Ok(self.refs.find(self.snapshot, number).into_iter().collect())
            }
            Target::Ref(_) => bail!(NotFound, "this session has no ref {target}; `ui` lists them"),
        }
    }

    fn candidates(&self, window: Option<WindowId>) -> impl Iterator<Item = usize> {
        let role = self.narrowing.role.as_deref();
        let is_wanted = move |aria: &str| {
            role.is_none_or(|role| role.eq_ignore_ascii_case(aria) || (role == "option" && roles::is_item(aria)))
        };
        self.snapshot.within(window).filter(move |&index| {
            is_wanted(self.snapshot[index].aria)
                && !self.snapshot[index].name.is_empty()
                && !self.snapshot.is_chrome(index)
        })
    }

    /// A field and its label, or a row and its text, have one name, and it is the first that is meant.
    pub fn named(&self, name: &str, candidates: impl Iterator<Item = usize>) -> Vec<usize> {
        let snapshot = self.snapshot;
        let mut tiers: [Vec<usize>; 4] = Default::default();
        let buried: Vec<_> = snapshot
            .roots
            .iter()
            .filter(|&&root| snapshot.is_buried(root))
            .map(|&root| snapshot.surface(root).window)
            .collect();
        for index in candidates {
            let is_buried = buried.contains(&snapshot.surface(index).window);
            tiers[match snapshot[index].sight {
                Sight::Shown if !is_buried => 0,
                Sight::ScrolledAway if !is_buried => 1,
                Sight::Shown | Sight::ScrolledAway => 2,
                Sight::Hidden => 3,
            }]
            .push(index);
        }
        let by_name = |tier: Vec<usize>| {
            let (active, passive): (Vec<_>, Vec<_>) =
                tier.into_iter().partition(|&index| roles::is_interactive(snapshot[index].aria));
            let (others, texts) = passive.into_iter().partition(|&index| snapshot[index].aria != "text");
            [active, others, texts]
                .into_iter()
                .map(|group| names::matching(group, name, |&index| &snapshot[index].name))
                .find(|found| !found.is_empty())
        };
        let mut found = tiers.into_iter().find_map(by_name).unwrap_or_default();
        let all = found.clone();
        if all.len() <= 1000 {
            // An item of a submenu is not a part of the item that opens it.
            let is_part_of = |inner: usize, outer: usize| {
                inner != outer
                    && snapshot.is_within(inner, outer)
                    && snapshot[inner].place.surface == snapshot[outer].place.surface
            };
            found.retain(|&inner| !all.iter().any(|&outer| is_part_of(inner, outer)));
        }
        // What an open menu or a modal dialog has put out of reach is not meant if anything else is.
        let free: Vec<_> =
            found.iter().copied().take(1000).filter(|&index| snapshot.blocker(index).is_none()).collect();
        if free.is_empty() { found } else { free }
    }

    /// The one control that the target means, if there is any.
    /// Among several, one that `fits` what is to be done with it is meant.
    pub fn one(
        &mut self,
        target: &str,
        window: Option<WindowId>,
        fits: impl Fn(&Control) -> bool,
    ) -> Result<Option<usize>> {
        let mut found = self.matches(target, window)?;
        if found.iter().any(|&index| fits(&self.snapshot[index])) {
            found.retain(|&index| fits(&self.snapshot[index]));
        } else if let Target::Name(name) = self.narrowing.target(target) {
            // The field "Name:" is meant, though a column is called just "Name".
            let fitting = self
                .candidates(window)
                .filter(|&index| self.snapshot[index].sight == Sight::Shown && fits(&self.snapshot[index]));
            found = Some(self.named(name, fitting)).filter(|fitting| !fitting.is_empty()).unwrap_or(found);
        }
        self.only(target, &found)
    }

    pub fn only(&mut self, target: &str, found: &[usize]) -> Result<Option<usize>> {
        if found.len() <= 1 {
            return Ok(found.first().copied());
        }
        let listed: Vec<_> = found.iter().take(MAX_LISTED).map(|&index| self.located(index)).collect();
        let more = if found.len() > MAX_LISTED { "\n  …" } else { "" };
        bail!(
            Ambiguous,
            "{} controls are named {}; use a ref, --role or --window:\n  {}{more}",
            found.len(),
            quoted(target),
            listed.join("\n  ")
        )
    }

    /// A control, with enough of its surroundings to tell it from its twins.
    pub fn located(&mut self, index: usize) -> String {
        let snapshot = self.snapshot;
        let mut text = self.refs.name(snapshot, index).to_string();
        if let Some(outer) = snapshot.ancestors(index).skip(1).find(|&outer| !snapshot[outer].name.is_empty()) {
            text += &format!(" in {} {}", snapshot[outer].aria, quoted(&snapshot[outer].name));
        }
        if let Some((x, y)) = snapshot[index].visible_part().map(|part| part.centre()) {
            text += &format!(" at {x},{y}");
        }
        text
    }

    /// Says why there is no such control, and what to try.
    pub fn missing(&mut self, target: &str, window: Option<WindowId>) -> Error {
        let snapshot = self.snapshot;
        if !snapshot.silent.is_empty() || snapshot.exhausted {
            let message = format!(
                "{} was not found, but not everything could be read in time; `wait --idle` and try again, or narrow with --window",
                quoted(target)
            );
            return ErrorKind::Timeout.error(message);
        }
        if snapshot.is_blank() {
            return snapshot.no_controls();
        }
        if snapshot.roots_of(window).any(|root| !snapshot.is_buried(root) && snapshot.is_loading(root)) {
            let next = "`wait` for it, or raise --timeout";
            return ErrorKind::NotFound
                .error(format!("{} was not found, but the page is still being published; {next}", quoted(target)));
        }
        // A page takes what is behind its modal dialog out of the tree.
        let is_modal = |&index: &usize| {
            snapshot[index].parent.is_some()
                && snapshot[index].sight == Sight::Shown
                && snapshot[index].states.has(State::Modal)
        };
        let dialog = snapshot.all().find(is_modal).map(|dialog| self.refs.name(snapshot, dialog));
        let behind = dialog.map(|dialog| format!(", or it is behind the modal {dialog}")).unwrap_or_default();
        let Target::Name(name) = self.narrowing.target(target) else {
            return ErrorKind::NotFound
                .error(format!("the control {target} is gone{behind}; `ui` shows what is there now"));
        };
        if let Some(large) =
            snapshot.within(window).find(|&index| snapshot[index].cut && snapshot[index].sight != Sight::Hidden)
        {
            return ErrorKind::NotFound.error(format!(
                "{} is not among the controls that were read, but {} is too large to read whole; `scroll` it to where that is, or use the app's own search",
                quoted(name),
                self.refs.name(snapshot, large)
            ));
        }
        let what = self.narrowing.role.as_deref().unwrap_or("control");
        let place = match snapshot.roots_of(window).collect::<Vec<_>>()[..] {
            [root] => format!(" in {}", quoted(&snapshot[root].name)),
            _ => String::new(),
        };
        let shown = || {
            snapshot.within(window).filter(|&index| {
                snapshot[index].sight != Sight::Hidden && !snapshot[index].name.is_empty() && !snapshot.is_chrome(index)
            })
        };
        let similar = names::similar(shown(), name, |&index| &snapshot[index].name);
        let mut list = |indices: Vec<usize>| {
            indices.into_iter().map(|index| self.refs.name(snapshot, index).to_string()).collect::<Vec<_>>().join(", ")
        };
        let advice = match similar.is_empty() {
            _ if matches!(Narrowing::default().target(&format!("@{name}")), Target::Ref(_)) => {
                format!("a ref is written @{name}")
            }
            false => format!("did you mean {}?", list(similar)),
            true => {
                let some = shown().filter(|&index| {
                    roles::is_interactive(snapshot[index].aria) && snapshot[index].sight == Sight::Shown
                });
                format!("`ui` lists them all, such as {}", list(some.take(MAX_LISTED / 2).collect()))
            }
        };
        ErrorKind::NotFound.error(format!("no {what} {}{place}{behind}; {advice}", quoted(name)))
    }
}
