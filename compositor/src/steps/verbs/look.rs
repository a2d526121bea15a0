//! Trees and pictures, alone or after an action.

use std::time::Duration;

use agentcomp_a11y::{Outline, Scope, roles};
use agentcomp_protocol::{
    Picture, Reply, Result, Tree, WindowId,
    action::{Format, PictureQuery, TreeQuery},
    bail,
    target::Narrowing,
};

use crate::{
    runtime::FOREVER,
    services::handoff::Knowledge,
    steps::{Step, engine::needs::Need},
    wayland::{
        Compositor,
        capture::{Label, Shot},
    },
};

/// A picture is not older than this, which is a frame.
const FRAME: Duration = Duration::from_millis(16);

impl Step {
    pub async fn look(&self, reply: &mut Reply) -> Result<()> {
        if self.options.tree.is_none() && self.options.picture.is_none() {
            return Ok(());
        }
        let has_acted = reply.outcome.is_some();
        let attempt = async || {
            if !self.options.scripted {
                self.handoff().human.catch_up(&self.controller, Knowledge::Points);
            }
            self.context.desktop.catch_up(if self.options.picture.is_some() { FRAME } else { FOREVER }).await?;
            let (mut tree, mut picture) = (None, None);
            if let Some(query) = &self.options.tree {
                tree = Some(match self.tree(query).await {
                    // The action may have closed the last window, and it still succeeded.
                    Err(error) if has_acted => Tree::only_warning(error.message),
                    tree => tree?,
                });
                self.context.queue.see(self.changes());
            }
            if let Some(query) = &self.options.picture {
                picture = Some(self.picture(query.clone()).await?);
            }
            Ok((tree, picture))
        };
        let seen = self.yielding(Need::Sight, attempt).await;
        (reply.tree, reply.picture) = seen.map_err(|error| if has_acted { error.after_acting() } else { error })?;
        Ok(())
    }

    async fn tree(&self, query: &TreeQuery) -> Result<Tree> {
        let window = self.window_named(query.window.as_deref())?;
        let (snapshot, tops) = match &query.within {
            Some(target) => {
                let narrowing = Narrowing { window: query.window.clone(), ..Narrowing::default() };
                let found = self.find(target, &narrowing, query.all).await?;
                (found.snapshot, vec![found.index])
            }
            None => {
                let skip_buried = !query.all && window.is_none();
                let scope =
                    Scope { everything: query.all, window, skip_buried, long_values: false, chrome: query.chrome };
                let snapshot = self.snapshot_once_joined(scope).await?;
                let tops = snapshot.roots.clone();
                (snapshot, tops)
            }
        };
        if snapshot.is_blank() && !snapshot.roots.iter().any(|&root| snapshot.is_buried(root)) {
            if !snapshot.silent.is_empty() {
                bail!(
                    Timeout,
                    "the app did not answer in time; it may be busy or hung, so `wait --idle`, or see `screenshot`"
                );
            }
            if !self.terminal_windows(query.window.as_deref())?.is_empty() {
                bail!(EmptyTree, "a terminal has no controls; read it with `screen`");
            }
            if !self.context.desktop.ways().runs_programs {
                let next =
                    "use `screenshot` and X,Y, or ask the human to turn accessibility on and start the app again";
                bail!(EmptyTree, "no app on the screens publishes its controls; {next}");
            }
            return Err(snapshot.no_controls());
        }
        Ok(self.controls().look(&snapshot, &tops, query))
    }

    async fn picture(&self, query: PictureQuery) -> Result<Picture> {
        if query.full {
            return self.picture_of_page(&query).await;
        }
        let shot = self.shoot(&query).await?;
        if shot.is_nearly_encoded(&query) {
            shot.encode(&query)
        } else {
            self.runtime().beside(move || shot.encode(&query)).await
        }
    }

    pub async fn shoot(&self, query: &PictureQuery) -> Result<Shot> {
        let wanted = match (&query.control, &query.window) {
            (Some(target), _) => {
                let found = self
                    .find(target, &Narrowing { window: query.window.clone(), ..Narrowing::default() }, false)
                    .await?;
                match found
                    .control()
                    .visible_part()
                    .filter(|_| !found.snapshot.is_buried(found.snapshot.root_of(found.index)))
                {
                    None => {
                        bail!(Covered, "{} is out of view; `move` to it, or `focus` its window", self.name_of(&found))
                    }
                    part => part,
                }
            }
            (None, Some(window)) => Some(self.find_shown_window(window)?.bounds),
            (None, None) => query.region,
        };
        let labels = if query.refs { self.labels(self.window_named(query.window.as_deref())?).await? } else { vec![] };
        Ok({
            let only = self.window_named(query.window.as_deref())?.filter(|_| self.context.desktop.ways().has_surfaces);
            let mut compositor = self.compositor();
            let is_plain = [Some(Format::Png), None]
                .map(|format| PictureQuery { format, ..PictureQuery::default() })
                .contains(query);
            let Compositor { canvas, scene, .. } = &mut *compositor;
            self.context.queue.see(canvas.compose(scene, is_plain));
            let made = is_plain.then(|| compositor.expect_screenshot()).flatten();
            let output = compositor.scene.output().pixels();
            let Some(source) = wanted.unwrap_or(output).intersection(output) else {
                bail!(Usage, "that region is outside the output, which is {}x{}", output.width, output.height);
            };
            let bands = only.map_or_else(
                || compositor.canvas.bands(),
                |window| crate::wayland::capture::bands_of(&compositor.scene, window),
            );
            Shot {
                bands,
                made,
                output,
                source,
                cursor: compositor.devices.position().or(Some((0, 0))).filter(|_| query.cursor),
                labels: labels
                    .into_iter()
                    .filter_map(|label| Some(Label { bounds: label.bounds.intersection(source)?, ..label }))
                    .collect(),
            }
        })
    }

    /// The refs of what can be clicked, with their boxes.
    async fn labels(&self, window: Option<WindowId>) -> Result<Vec<Label>> {
        let snapshot = self.snapshot(Scope { window, skip_buried: true, ..Scope::default() }).await?;
        let (query, mut refs) = (TreeQuery::default(), self.controls().refs());
        // Numbered as `ui` would number them, and only those that it would show.
        let shown = Outline { snapshot: &snapshot, refs: &mut refs, query: &query }.nodes(&snapshot.roots);
        let shown: std::collections::HashSet<_> = agentcomp_a11y::flatten(&shown).map(|node| &node.reference).collect();
        let label = |index: usize| {
            let bounds = snapshot[index].visible_part()?;
            // Its tag goes in a corner, and must not land on a menu that covers that.
            let is_clear = |point| self.surface_at(point) == Some(snapshot[index].place.surface);
            let (across, down) = (bounds.width.min(8) / 2, bounds.height.min(8) / 2);
            let (left, top, right, bottom) =
                (bounds.x + across, bounds.y + down, bounds.right() - 1 - across, bounds.bottom() - 1 - down);
            [bounds.centre(), (left, top)].into_iter().all(is_clear).then_some(())?;
            let is_cut = ![(right, top), (left, bottom), (right, bottom)].into_iter().all(is_clear);
            Some(Label { reference: refs.name(&snapshot, index).reference, bounds, is_cut })
                .filter(|label| shown.contains(&label.reference))
        };
        Ok(snapshot.all().filter(|&index| roles::is_interactive(snapshot[index].aria)).filter_map(label).collect())
    }
}
