//! From a snapshot to the tree that an agent is shown: what matters, and no more than it asked for.

mod looks;

use agentcomp_protocol::{Node, Stats, Tree, action::TreeQuery, text::quoted};
use atspi::State;

pub use self::looks::Looks;
use super::{
    refs::Refs,
    roles::{self, GENERIC},
    snapshot::{Control, Kind, Sight, Snapshot},
    walk::MAX_OBJECTS,
};

const DEFAULT_NODES: usize = 1000;

/// JSON parsers limit nesting, and each level here is two of theirs.
const MAX_DEPTH: usize = 50;

pub struct Outline<'a> {
    pub snapshot: &'a Snapshot,
    pub refs: &'a mut Refs,
    pub query: &'a TreeQuery,
}

impl Outline<'_> {
    /// The whole tree below these controls.
    pub fn nodes(&mut self, tops: &[usize]) -> Vec<Node> {
        let mut nodes = vec![];
        for &top in tops {
            let mut node = self.node(top);
            self.fill(&mut node, top, 0);
            nodes.push(node);
        }
        nodes
    }

    pub fn tree(mut self, tops: &[usize], looks: &mut Looks) -> Tree {
        let mut tree = Tree { windows: self.nodes(tops), ..Tree::default() };
        let (controls, named) = flatten(&tree.windows).fold((0, 0), |(controls, named), node| {
            let counts = !matches!(node.role.as_str(), "window" | "dialog");
            (controls + usize::from(counts), named + usize::from(counts && !node.name.is_empty()))
        });
        let mut warnings = self.warnings();
        if controls > 0 && named == 0 && self.query.within.is_none() {
            warnings.push("no control has a name; use refs, with `screenshot --refs` to tell them apart".into());
        }
        if let Some(text) = self.query.search.as_ref().map(|text| text.to_lowercase()) {
            let has = |field: &str| field.to_lowercase().contains(&text);
            keep(&mut tree.windows, &mut |node| {
                node.role == text || has(&node.name) || node.value.as_deref().is_some_and(has)
            });
        }
        let is_whole = self.snapshot.silent.is_empty() && !self.snapshot.exhausted;
        let mut look = looks.compare(self.query, &mut tree, is_whole);

        let (limit, total) =
            (self.query.max_nodes.map_or(DEFAULT_NODES, |limit| limit as usize), flatten(&tree.windows).count());
        if total > limit {
            cut(&mut tree.windows, limit);
            warnings.push(format!("only {limit} of {total} controls are shown; narrow with --within, --search or --window, or raise --max-nodes"));
        }
        if tree.removed.len() > limit {
            warnings.push(format!("only {limit} of {} removed controls are listed", tree.removed.len()));
            tree.removed.truncate(limit);
        }
        look.forget_unshown(&tree);
        looks.remember(look);
        let truncated = total > limit || self.snapshot.exhausted || flatten(&tree.windows).any(|node| node.cut);
        tree.stats = Stats { read: self.snapshot.controls.len(), nodes: total.min(limit), named, truncated, warnings };
        tree
    }

    fn warnings(&self) -> Vec<String> {
        let snapshot = self.snapshot;
        let mut warnings = vec![];
        for &root in &snapshot.roots {
            let title = quoted(&snapshot[root].name);
            if snapshot.silent.contains(&snapshot.surface(root).window) {
                warnings.push(format!(
                    "the app of {title} did not answer in time; it may be busy, so `wait --idle` and look again"
                ));
            } else if self.is_left_out(root) {
                warnings.push(format!("{title} is behind another window; `focus` it, or read it with --window"));
            } else if snapshot.is_empty(root) {
                warnings.push(snapshot.why_empty(root));
            } else if snapshot.is_loading(root) {
                warnings.push(format!("the page in {title} is still being published; `wait` for a control in it"));
            }
        }
        let is_unread = |surface: usize| snapshot.all().all(|index| snapshot[index].place.surface != surface);
        let surfaces = &snapshot.stage.surfaces;
        let in_scope = |surface: usize| {
            snapshot.roots.iter().any(|&root| snapshot.surface(root).window == surfaces[surface].window)
        };
        if (0..surfaces.len())
            .any(|surface| surfaces[surface].kind == Kind::Menu && in_scope(surface) && is_unread(surface))
        {
            warnings.push("a popup is open whose controls are not published; use `screenshot`, or `key Escape`".into());
        }
        if snapshot.exhausted {
            warnings.push(format!("reading stopped at its limit of time or of {MAX_OBJECTS} objects; narrow with --window, or raise --timeout"));
        }
        warnings
    }

    fn is_left_out(&self, root: usize) -> bool {
        !self.query.all && self.query.window.is_none() && self.query.within.is_none() && self.snapshot.is_buried(root)
    }

    /// Adds the children of `index` to `node`. Those that say nothing give way to their own.
    fn fill(&mut self, node: &mut Node, index: usize, depth: usize) {
        let snapshot = self.snapshot;
        node.cut |= snapshot[index].cut;
        node.out_of_view += snapshot[index]
            .unlisted
            .saturating_sub(snapshot[index].children.iter().filter(|&&child| snapshot[child].read).count());
        if depth >= MAX_DEPTH {
            node.cut |= !snapshot[index].children.is_empty();
            return;
        }
        for &child in &snapshot[index].children {
            let control = &snapshot[child];
            if !self.query.chrome && self.query.within.is_none() && control.read && snapshot.is_chrome(child) {
                self.fill(node, child, depth);
            } else if !self.query.all && control.sight != Sight::Shown {
                node.out_of_view += usize::from(
                    control.sight == Sight::ScrolledAway && snapshot[index].role != atspi::Role::ScrollPane,
                );
            } else if control.read && self.is_worth_a_line(control, node) {
                let mut inner = self.node(child);
                self.fill(&mut inner, child, depth + 1);
                node.children.push(inner);
            } else if control.read {
                self.fill(node, child, depth);
            }
        }
    }

    fn is_worth_a_line(&self, control: &Control, within: &Node) -> bool {
        let has_children = || control.children.iter().any(|&child| self.snapshot[child].read);
        let scrolls = || {
            control.role != atspi::Role::ScrollPane
                && control.children.iter().any(|&child| self.snapshot[child].sight == Sight::ScrolledAway)
        };
        let is_blank = control.name.is_empty() && control.value.as_deref().is_none_or(str::is_empty);
        let is_field = matches!(within.role.as_str(), "textbox" | "combobox" | "spinbutton");
        match control.aria {
            "scrollbar" | "separator" => false,
            // The inner parts of a field repeat it.
            _ if is_field
                && !control.place.in_popup
                && !roles::is_item(control.aria)
                && !matches!(control.aria, "button" | "link") =>
            {
                false
            }
            _ if within.role == "combobox" && !control.place.in_popup && !self.query.all => false,
            "text" | "img" if control.name == within.name && within.role != "window" => false,
            // A row with a switch is one too, and GTK's menu button holds a plain one.
            "switch" | "button" if control.aria == within.role && control.name == within.name => false,
            GENERIC if control.name == within.name && !is_blank => false,
            "text" if control.children.iter().any(|&field| self.snapshot[field].name == control.name) => false,
            "text" if roles::is_item(&within.role) && within.name.contains(&control.name) => false,
            GENERIC if is_blank => scrolls() && !matches!(within.role.as_str(), "document" | "list" | "menu" | GENERIC),
            "text" | "img" | "paragraph" if is_blank => false,
            // A sheet's empty cells would be most of the outline. They can still be clicked by name.
            "cell" if control.value.is_none() && self.snapshot.is_sheet_cell(control) => {
                self.query.all || control.states.has(State::Focused)
            }
            aria => !is_blank || roles::is_interactive(aria) || has_children() || control.value.is_some(),
        }
    }

    fn node(&mut self, index: usize) -> Node {
        let control = &self.snapshot[index];
        let name = self.refs.name(self.snapshot, index);
        let mut states = states(control);
        if control.parent.is_none() {
            states.retain(|state| state == "modal" || state == "busy");
            states.extend(self.snapshot.surface(index).focused.then(|| "active".into()));
            states.extend(self.snapshot.is_buried(index).then(|| "covered".into()));
        }
        Node {
            reference: name.reference,
            role: name.role,
            name: name.name,
            description: control.description.clone(),
            value: control.value.clone().filter(|_| !control.is_password()),
            states,
            bounds: control.bounds().filter(|_| control.sight != Sight::Hidden),
            ..Node::default()
        }
    }
}

pub fn states(control: &Control) -> Vec<String> {
    let has = |state| control.states.has(state);
    let is_toggle = control.aria == "button";
    let all = [
        ("disabled", !control.is_enabled() && roles::is_interactive(control.aria)),
        ("focused", has(State::Focused) && control.aria != "document"),
        ("checked", has(State::Checked) && !is_toggle),
        ("mixed", has(State::Indeterminate) && control.aria.contains("checkbox")),
        ("pressed", is_toggle && (has(State::Pressed) || has(State::Checked))),
        ("selected", has(State::Selected)),
        ("expanded", has(State::Expanded)),
        ("collapsed", has(State::Expandable) && !has(State::Expanded) && control.aria != "combobox"),
        ("password", control.is_password()),
        ("readonly", control.aria == "textbox" && (has(State::ReadOnly) || !has(State::Editable))),
        ("required", has(State::Required)),
        ("invalid", has(State::InvalidEntry)),
        ("modal", has(State::Modal)),
        ("busy", has(State::Busy)),
        ("offscreen", control.sight == Sight::ScrolledAway),
        ("hidden", control.sight == Sight::Hidden),
    ];
    all.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name.into()).collect()
}

pub fn flatten(nodes: &[Node]) -> impl Iterator<Item = &Node> {
    let mut stack: Vec<_> = nodes.iter().rev().collect();
    std::iter::from_fn(move || stack.pop().inspect(|node| stack.extend(node.children.iter().rev())))
}

/// Keeps the nodes that are wanted, with their ancestors.
fn keep(nodes: &mut Vec<Node>, wanted: &mut impl FnMut(&mut Node) -> bool) {
    nodes.retain_mut(|node| {
        let is_wanted = wanted(node);
        keep(&mut node.children, wanted);
        is_wanted || !node.children.is_empty()
    });
}

/// Shares a budget out evenly, so that one long list cannot push out the buttons after it.
/// Returns whether any of these very nodes had to go.
fn cut(nodes: &mut Vec<Node>, budget: usize) -> bool {
    let dropped = nodes.len() > budget;
    nodes.truncate(budget);
    let mut left = budget - nodes.len();
    let mut by_size: Vec<_> = nodes.iter_mut().map(|node| (flatten(&node.children).count(), node)).collect();
    by_size.sort_by_key(|(size, _)| *size);
    let count = by_size.len();
    for (done, (size, node)) in by_size.into_iter().enumerate() {
        let share = size.min(left / (count - done));
        left -= share;
        if share < size {
            node.cut |= cut(&mut node.children, share);
        }
    }
    dropped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(name: &str, children: Vec<Node>) -> Node {
        Node { reference: name.into(), name: name.into(), children, ..Node::default() }
    }

    #[test]
    fn a_long_list_is_cut_and_its_neighbours_are_not() {
        let list = node("list", (0..500).map(|n| node(&n.to_string(), vec![])).collect());
        let mut nodes = vec![node("window", vec![list, node("bar", vec![node("OK", vec![])])])];
        cut(&mut nodes, 20);
        assert_eq!(flatten(&nodes).count(), 20);
        assert_eq!(flatten(&nodes).filter(|node| node.cut).map(|node| &node.name).collect::<Vec<_>>(), ["list"]);
        assert!(flatten(&nodes).any(|node| node.name == "OK"));
    }
}
