//! Seeing that a click on a menu's item took.

use std::time::{Duration, Instant};

use agentcomp_a11y::{Call, Control, Kind, Quirk, Scope, Sight, Snapshot, States};
use agentcomp_protocol::{Result, action::Button, bail};
use atspi::{Role, State};

use crate::{
    steps::{Step, targeting::aim::Found},
    wayland::scene::Recipient,
};

/// GTK 3 may leave a submenu to its timer, which is a little shorter than this.
const SUBMENU_DELAY: Duration = Duration::from_millis(400);

const RETRIES: usize = 2;

impl Step {
    /// GTK 3 may take the first release in a menu for the end of the click that opened it, and then only highlights
    /// the item. It closes a menu before it acts on an item, so while nothing has changed, another click is safe.
    pub async fn see_item_fire(&self, item: &Found, app: &Recipient, button: Button) -> Result<()> {
        let control = item.control();
        if control.is(Role::Menu, Quirk::DelaysSubmenus) && control.place.in_popup {
            return self.see_swing_submenu_open(item).await;
        }
        let is_gtk_3_item = control.has(Quirk::DropsFirstMenuClick) && control.aria.starts_with("menuitem");
        if !is_gtk_3_item || item.snapshot.surface(item.index).kind != Kind::Menu {
            return Ok(());
        }
        let mut retries = 0..RETRIES;
        while !self.has_fired(item, app).await? {
            if retries.next().is_none() {
                bail!(Failed, "{} was clicked, but its menu is as it was; see `ui`", self.name_of(item));
            }
            self.tap(button);
        }
        Ok(())
    }

    /// Swing leaves a submenu to a timer even after a click, and draws it within the window.
    async fn see_swing_submenu_open(&self, item: &Found) -> Result<()> {
        let menus = |tree: &Snapshot| {
            let is_open = |menu: &&Control| menu.role == Role::PopupMenu && menu.sight == Sight::Shown;
            Vec::from_iter(tree.controls.iter().filter(is_open).map(|menu| menu.extents))
        };
        let (before, deadline) = (menus(&item.snapshot), Instant::now() + 2 * SUBMENU_DELAY);
        loop {
            let (changes, now) = (self.changes(), menus(&self.snapshot(Scope::default()).await?));
            if now.iter().any(|menu| !before.contains(menu))
                || !self.holds(deadline, || self.changes() != changes).await
            {
                return Ok(());
            }
        }
    }

    async fn has_fired(&self, item: &Found, app: &Recipient) -> Result<bool> {
        self.digested(app).await?;
        let (control, menu) = (item.control(), item.snapshot.surface(item.index));
        // How many surfaces are above the item's menu, while that is open.
        let above = || self.controls().stage().surfaces.iter().rev().position(|surface| surface == menu);
        if control.role == Role::Menu {
            let is_empty = control.children.is_empty();
            return Ok(is_empty || self.holds(Instant::now() + SUBMENU_DELAY, || above() != Some(0)).await);
        }
        // An item that keeps its menu open on purpose has changed its check mark.
        let is_as_it_was = |now: States| now.has(State::Checked) == control.states.has(State::Checked);
        Ok(above().is_none() || !self.ask(control, [Call::States]).await?[0].states().is_some_and(is_as_it_was))
    }
}
