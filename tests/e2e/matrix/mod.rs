//! Every case, on every toolkit, at every scale.
//!
//! Each run leaves its results in `target/matrix`, and `make matrix` turns them into the docs' table.
//! `MATRIX_CASE=text` runs only the cases with that text in their names. The cases run in any order: at scale 2 they
//! are shuffled, and `MATRIX_SEED=number` shuffles them everywhere.

mod names;
mod pointer;
mod seeing;
mod typing;

use std::{
    env, fs,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Instant,
};

use agentcomp_tests::{Desk, Probe, Toolkit, matrix_folder};

type Case = (&'static str, fn(&Probe));

macro_rules! cases {
    ($($module:ident::$case:ident),+ $(,)?) => { &[$((stringify!($case), $module::$case)),+] };
}

/// They share a running app, which this order never has to start again.
const CASES: &[Case] = cases![
    seeing::roles_names_values_and_states_read_alike,
    seeing::boxes_agree_with_the_picture,
    seeing::the_picture_after_a_click_shows_its_result,
    seeing::a_tree_is_never_stale,
    seeing::a_tree_narrows_and_shows_what_changed,
    seeing::a_password_never_appears,
    seeing::a_late_repaint_is_not_called_ignored,
    seeing::a_blinking_caret_is_idle,
    pointer::every_button_arrives,
    pointer::modifiers_go_with_a_click,
    pointer::separate_clicks_never_merge,
    pointer::double_and_triple_clicks_select_text,
    pointer::dragging_selects_text,
    pointer::the_wheel_turns_on_both_axes,
    pointer::a_slider_is_dragged_by_its_handle,
    pointer::drag_and_drop_within_an_app,
    pointer::what_is_held_is_released_with_its_controller,
    typing::chords_arrive_with_their_modifiers,
    typing::any_unicode_text_arrives_exactly,
    typing::thousands_of_distinct_characters_arrive,
    typing::fill_replaces_text,
    typing::the_clipboard_goes_both_ways,
    typing::a_long_text_survives_a_stall,
    names::a_submenu_opens_on_hover,
    names::a_context_menu_is_read,
    names::a_popovers_control_is_clicked,
    names::select_picks_from_a_combo_box,
    names::select_picks_from_a_list,
    names::a_control_out_of_view_is_scrolled_to,
    names::disabled_ambiguous_and_unknown_are_refused,
    names::a_modal_dialog_blocks_its_parent,
    names::a_covered_control_is_refused,
    names::a_ref_never_comes_to_mean_another_control,
    seeing::a_spinner_cannot_hold_an_action,
];

/// It checks the values that the app starts with.
const NEEDS_FRESH_APP: &str = "roles_names_values_and_states_read_alike";

/// The app never comes to rest after it.
const SPOILS_APP: &str = "a_spinner_cannot_hold_an_action";

/// Slint has no drag and drop between its controls and no modal dialogs, and does not publish what is scrolled away.
/// It crashes once an item of a submenu has been chosen, even with no accessibility bus.
fn applies(case: &str, toolkit: Toolkit) -> bool {
    let lacking = ["drag_and_drop", "a_modal_dialog", "a_control_out_of_view", "a_submenu"];
    toolkit != Toolkit::Slint || !lacking.iter().any(|start| case.starts_with(start))
}

fn run(toolkit: Toolkit, scale: f64) {
    let wanted = env::var("MATRIX_CASE").unwrap_or_default();
    let mut cases: Vec<_> = CASES.iter().filter(|case| case.0.contains(&wanted) && applies(case.0, toolkit)).collect();
    let seed = env::var("MATRIX_SEED").ok().map(|seed| seed.parse().unwrap()).or((scale == 2.0).then_some(0));
    if let Some(seed) = seed {
        fastrand::Rng::with_seed(seed + toolkit as u64).shuffle(&mut cases);
    }
    // GTK's caret only blinks outside the sandbox, unless the app asks.
    let blink = format!("PROBE_BLINK={}", scale == 1.5);
    let (size, scale) = (format!("{}x{}", 1000.0 * scale, 700.0 * scale), scale.to_string());
    let folder = matrix_folder();
    fs::create_dir_all(&folder).unwrap();
    let (mut cases, mut results) = (cases.into_iter().peekable(), String::new());
    // After a failure, the rest get a fresh app. Many failures have one cause.
    while cases.peek().is_some() && results.matches("FAILED").count() < 4 {
        let desk = Desk::default();
        let probe = desk.probe(toolkit, &["--scale", &scale, "--size", &size, "--env", &blink]);
        let mut is_fresh = true;
        while let Some((name, case)) = cases.next_if(|case| is_fresh || case.0 != NEEDS_FRESH_APP) {
            let start = Instant::now();
            let attempt = || {
                // What the case before left unread is not this one's.
                if !std::mem::take(&mut is_fresh) {
                    probe.report();
                }
                case(&probe)
            };
            let passed = catch_unwind(AssertUnwindSafe(attempt)).is_ok();
            results +=
                &format!("{name} {} {}\n", if passed { "passed" } else { "FAILED" }, start.elapsed().as_millis());
            if !passed {
                let picture = folder.join(format!("{toolkit:?}-{scale}-{name}.png"));
                desk.run(&["screenshot", "--cursor", picture.to_str().unwrap()]);
                eprintln!("^ {toolkit:?} at {scale}: {name}; see {}", picture.display());
            }
            if !passed || *name == SPOILS_APP {
                break;
            }
        }
    }
    fs::write(folder.join(format!("{toolkit:?}-{scale}.txt")), &results).unwrap();
    assert!(!results.is_empty() && !results.contains("FAILED"), "some cases failed");
}

macro_rules! matrix {
    ($($module:ident: $toolkit:ident),+) => {$(
        mod $module {
            #[test]
            fn at_scale_1() {
                super::run(super::Toolkit::$toolkit, 1.0);
            }

            #[test]
            fn at_scale_1_5() {
                super::run(super::Toolkit::$toolkit, 1.5);
            }

            #[test]
            fn at_scale_2() {
                super::run(super::Toolkit::$toolkit, 2.0);
            }
        }
    )+};
}

matrix!(qt5: Qt5, qt6: Qt6, quick: Quick, gtk3: Gtk3, gtk4: Gtk4, chromium: Chromium, firefox: Firefox);

macro_rules! runs {
    ($($name:ident: $toolkit:ident at $scale:expr;)+) => {$(
        #[test]
        fn $name() {
            run(Toolkit::$toolkit, $scale);
        }
    )+};
}

// These share most of their code with one of the above, or with each other.
runs! {
    pyside6_at_scale_1_5: PySide6 at 1.5;
    adwaita_at_scale_1: Adwaita at 1.0;
    adwaita_at_scale_1_5: Adwaita at 1.5;
    slint_at_scale_1: Slint at 1.0;
    slint_at_scale_1_5: Slint at 1.5;
}

/// On Debian 12, WebKit's pages have no names.
mod recent {
    use super::{Toolkit, run};

    runs! {
        webkit_at_scale_1_5: WebKit at 1.5;
        webkit_in_gtk3_at_scale_1: WebKit3 at 1.0;
    }
}

// X11 apps draw the same at every scale, and only we enlarge them.
runs! {
    qt5_on_x11_at_scale_1_5: Qt5X11 at 1.5;
    gtk3_on_x11_at_scale_1: Gtk3X11 at 1.0;
}

/// Slint publishes neither a field's text, nor a combo box's choice, nor what is scrolled away.
fn tells_text(probe: &Probe) -> bool {
    probe.toolkit != Toolkit::Slint
}

/// Qt Quick 6.4 and Slint publish a disabled control just as they do an enabled one.
fn tells_disabled(probe: &Probe) -> bool {
    !matches!(probe.toolkit, Toolkit::Quick | Toolkit::Slint)
        || probe.node("Disabled")["states"] != serde_json::json!([])
}

/// A point on a node, as fractions of its box.
fn point(node: &serde_json::Value, across: f64, down: f64) -> String {
    let [x, y, width, height]: [f64; 4] = serde_json::from_value(node["box"].clone()).unwrap();
    format!("{},{}", (x + width * across) as i32, (y + height * down) as i32)
}
