use agentcomp_protocol::{ErrorKind, Rect, Result, action::TreeQuery, target::Narrowing};

use crate::{Blocker, Finder, Looks, Outline, Refs, Snapshot, place, tidy};

/// KCalc on Qt 6.11, with its Settings menu open.
const KCALC: &str = include_str!("kcalc-menu.json");
/// Mousepad on GTK 3.24 at scale 1.5, with its Search menu open.
const MOUSEPAD: &str = include_str!("mousepad-menu.json");
/// GNOME Text Editor on GTK 4.24, which asks within its window whether to save.
const EDITOR: &str = include_str!("text-editor-alert.json");

fn load(json: &str) -> Snapshot {
    let mut snapshot = serde_json::from_str(json).unwrap();
    tidy::tidy(&mut snapshot);
    snapshot
}

fn find(snapshot: &Snapshot, name: &str) -> Result<usize> {
    let mut finder = Finder { snapshot, refs: &mut Refs::default(), narrowing: &Narrowing::default() };
    finder.one(name, None, |_| true)?.ok_or_else(|| finder.missing(name, None))
}

fn outline(snapshot: &Snapshot, query: &TreeQuery) -> String {
    Outline { snapshot, refs: &mut Refs::default(), query }.tree(&snapshot.roots, &mut Looks::default()).to_string()
}

#[test]
fn a_name_is_found_as_a_person_would_type_it() {
    let (kcalc, mousepad) = (load(KCALC), load(MOUSEPAD));
    assert_eq!(kcalc[find(&kcalc, "configure kcalc...").unwrap()].name, "Configure KCalc…");
    // Three more items begin with this word.
    assert_eq!(mousepad[find(&mousepad, "Find").unwrap()].name, "Find");
    let missing = find(&kcalc, "Sevn").unwrap_err();
    assert!(missing.kind == ErrorKind::NotFound && missing.message.contains("button \"Seven\""), "{missing}");
}

#[test]
fn a_menus_items_are_placed_where_they_are_drawn() {
    let mut snapshot = load(MOUSEPAD);
    for index in snapshot.all().collect::<Vec<_>>() {
        snapshot.controls[index].place = match snapshot[index].parent {
            None => place::of_window(&snapshot.stage, 0, &snapshot[index]),
            Some(parent) => {
                snapshot.controls[index].place = place::inherited(&snapshot[parent]);
                place::of_child(&snapshot.stage, &snapshot[parent], &snapshot[index])
            }
        };
    }
    // These boxes were read off a screenshot.
    let drawn = [
        ("Search", Rect::new(126, 0, 99, 39)),
        ("Find Next", Rect::new(126, 78, 456, 39)),
        ("Go to...", Rect::new(126, 276, 456, 39)),
    ];
    for (name, drawn) in drawn {
        let told = snapshot[find(&snapshot, name).unwrap()].bounds().unwrap();
        let sides = |it: Rect| [it.x, it.y, it.right(), it.bottom()];
        assert!(sides(told).iter().zip(sides(drawn)).all(|(a, b)| a.abs_diff(b) <= 2), "{name} is at {told}");
    }
}

#[test]
fn an_open_menu_blocks_all_but_its_items_and_its_bar() {
    let snapshot = load(KCALC);
    let blocker = |name| snapshot.blocker(find(&snapshot, name).unwrap());
    assert_eq!([blocker("Equals"), blocker("Science Mode"), blocker("Help")], [Some(Blocker::Menu), None, None]);
}

#[test]
fn a_dialog_within_a_window_blocks_what_is_behind_it() {
    let snapshot = load(EDITOR);
    let [behind, inside] = ["New Tab", "Discard"].map(|name| find(&snapshot, name).unwrap());
    let Some(Blocker::Modal(dialog)) = snapshot.blocker(behind) else { panic!("{:?}", snapshot.blocker(behind)) };
    assert_eq!((&snapshot[dialog].name[..], snapshot.blocker(inside)), ("Save Changes?", None));
    let (points, bounds) = (snapshot.points(inside), snapshot[inside].bounds().unwrap());
    assert!(!points.is_empty() && points.into_iter().all(|point| bounds.contains(point)));
}

#[test]
fn an_outline_has_the_controls_and_none_of_their_wrappers() {
    let whole = outline(&load(EDITOR), &TreeQuery::default());
    for line in ["\n  - dialog \"Save Changes?\"", "\n    - button \"Cancel\" [focused]", "\n  - button \"Main Menu\""]
    {
        assert!(whole.contains(line), "{line} in {whole}");
    }
    assert_eq!(whole.lines().count(), 22, "{whole}");
}

#[test]
fn an_outline_narrows_to_a_search_and_to_a_budget() {
    let snapshot = load(KCALC);
    let found = outline(&snapshot, &TreeQuery { search: Some("mode".into()), ..TreeQuery::default() });
    assert!(found.contains("\"Simple Mode\" [checked]") && !found.contains("Equals"), "{found}");
    let cut = outline(&snapshot, &TreeQuery { max_nodes: Some(10), ..TreeQuery::default() });
    assert!(cut.matches("[ref=").count() <= 10 && cut.contains("--max-nodes"), "{cut}");
}
