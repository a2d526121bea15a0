//! Assertions.

use agentcomp_tests::{Desk, Outcome, Picture, Toolkit};

#[test]
fn a_controls_presence_value_and_state_are_checked_until_the_deadline() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let unmet = |arguments: &[&str]| desk.fails(&[&["expect", "--timeout", "0"], arguments].concat(), 1, "unmet");
    probe.ok(&["click", "Late", "--settle", "0"]);
    probe.ok(&["expect", "Arrived"]);
    probe.ok(&["expect", "Waiting", "--gone"]);
    assert!(
        unmet(&["Pres"]).contains("did you mean button \"Press\"")
            && unmet(&["Press", "--gone"]).contains("still there")
    );

    probe.ok(&["expect", "Name", "--value", ""]);
    probe.ok(&["fill", "Name", "Ada"]);
    probe.ok(&["expect", "Name", "--value", "Ada", "--text", "d", "--state", "focused,enabled"]);
    assert!(unmet(&["Name", "--value", "Ad"]).contains("has the value \"Ada\", and not \"Ad\""));
    unmet(&["Name", "--value", ""]);
    probe.ok(&["expect", "Agree", "--state", "unchecked"]);
    probe.ok(&["expect", "Disabled", "--state", "Disabled"]);
    assert!(unmet(&["Agree", "--state", "checked"]).contains("is not checked"));
    assert!(desk.fails(&["expect", "Agree", "--state", "not-chekced"], 2, "usage").contains("is not a state"));
    assert!(unmet(&["Swatch", "--state", "unchecked"]).contains("neither"));
    assert!(desk.fails(&["expect", "Press", "--gone", "--role", "buton"], 2, "usage").contains("not a role"));
    probe.ok(&["expect", "Accept", "--gone", "--window", "Question"]);
    desk.fails(&["expect", "Twin", "--state", "enabled"], 3, "ambiguous");
    desk.fails(&["expect", "Secret", "--value", ""], 2, "usage");
}

#[test]
fn the_screen_is_held_against_a_reference() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Qt6, &[]);
    let expect = |arguments: &[&'static str]| [&["expect", "--picture", "ref.png"], arguments].concat();
    assert!(desk.fails(&expect(&[]), 2, "usage").contains("--update"));
    probe.press("Press");
    desk.ok(&expect(&["--update"]));
    desk.ok(&expect(&[]));

    probe.press("Press");
    let swatch = desk.screenshot(&[]).count(0x00_00ff);
    let message = desk.fails(&expect(&["--timeout", "0.2"]), 1, "unmet");
    assert!(message.contains("pixels differ") && message.contains("ref.diff.png"), "{message}");
    assert!((swatch..swatch + 1000).contains(&Picture::read(&desk.path("work/ref.diff.png")).count(0xff_0040)));
    for allowance in
        [["--mask", "Swatch"], ["--mask", "0,0,1280,800"], ["--tolerance", "255"], ["--max-pixels", "99999"]]
    {
        desk.ok(&expect(&allowance));
    }
    assert!(desk.fails(&expect(&["Swatch", "--timeout", "0"]), 1, "unmet").contains("and the reference 1280x800"));

    // The swatch comes round to its colour after two more clicks.
    let waiting = desk.begin(&expect(&["--timeout", "30"]));
    (0..2).for_each(|_| drop(probe.press("Press")));
    assert_eq!(Outcome::from(waiting).status, 0);

    // An optimiser may have given it a palette, or 16 bits.
    desk.ok(&expect(&["Disabled", "--update"]));
    for format in ["gray", "rgba64be"] {
        assert_eq!(
            Outcome::of(desk.program("ffmpeg").args(["-y", "-i", "ref.png", "-pix_fmt", format, "other.png"])).status,
            0
        );
        desk.ok(&["expect", "Disabled", "--picture", "other.png"]);
    }
    desk.write("work/ref.png", "version https://git-lfs.github.com/spec/v1");
    assert!(desk.fails(&expect(&[]), 2, "usage").contains("not a PNG"));
}
