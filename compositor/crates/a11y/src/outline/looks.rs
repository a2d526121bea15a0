//! What each look showed, by its query, so that the next can show only what changed.

use std::collections::{HashMap, HashSet};

use agentcomp_protocol::{Node, Tree, action::TreeQuery};

use super::{flatten, keep};

const REMEMBERED: usize = 8;

#[derive(Default)]
pub struct Looks(Vec<Look>);

#[derive(Default)]
pub struct Look {
    query: TreeQuery,
    nodes: HashMap<String, Node>,
    /// What the last look had for each node that has changed since.
    replaced: HashMap<String, Option<Node>>,
}

impl Looks {
    /// If the query asks for that, reduces the tree to what differs from the last look. Nothing
    /// counts as removed from a tree that could not be read whole.
    pub(super) fn compare(&mut self, query: &TreeQuery, tree: &mut Tree, is_whole: bool) -> Look {
        let key = TreeQuery { changed: false, max_nodes: None, ..query.clone() };
        let essence = |node: &Node| Node {
            reference: node.reference.clone(),
            role: node.role.clone(),
            name: node.name.clone(),
            value: node.value.clone(),
            states: node.states.clone(),
            ..Node::default()
        };
        let nodes = flatten(&tree.windows).map(|node| (node.reference.clone(), essence(node))).collect();
        let last = self.0.iter().position(|look| look.query == key).map(|index| self.0.remove(index).nodes);
        let (last, mut look) = (last.unwrap_or_default(), Look { query: key, nodes, replaced: HashMap::new() });
        if !query.changed {
            return look;
        }
        keep(&mut tree.windows, &mut |node| {
            let old = last.get(&node.reference);
            if old != look.nodes.get(&node.reference) {
                node.change = Some(if old.is_some() { "changed" } else { "added" }.into());
                look.replaced.insert(node.reference.clone(), old.cloned());
            }
            node.change.is_some()
        });
        let missing: Vec<_> = last.into_values().filter(|old| !look.nodes.contains_key(&old.reference)).collect();
        if is_whole {
            tree.removed = missing;
            tree.removed.sort_by(|a, b| (a.reference.len(), &a.reference).cmp(&(b.reference.len(), &b.reference)));
        } else {
            look.nodes.extend(missing.into_iter().map(|old| (old.reference.clone(), old)));
        }
        look
    }

    pub(super) fn remember(&mut self, look: Look) {
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED - 1));
        self.0.push(look);
    }
}

impl Look {
    /// A change that was cut from the tree is still news to the next look.
    pub(super) fn forget_unshown(&mut self, tree: &Tree) {
        let shown: HashSet<_> = flatten(&tree.windows).map(|node| &node.reference).collect();
        for (reference, old) in self.replaced.drain().filter(|(reference, _)| !shown.contains(reference)) {
            match old {
                Some(old) => self.nodes.insert(reference, old),
                None => self.nodes.remove(&reference),
            };
        }
    }
}
