//! The viewer, in a real Chromium. That is in another desk, which is not paused with the first.

use agentcomp_tests::{Desk, Outcome, Picture, Playwright, Toolkit};
use serde_json::json;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[test]
fn the_human_watches_takes_control_comments_and_reconnects() {
    let (desk, browser) = (Desk::default(), Desk::default());
    let probe = desk.probe(Toolkit::Qt6, &["--env", &format!("PROBE_TITLE={MARKUP}")]);
    desk.ok(&["drive", "begin", MARKUP]);
    let server = desk.serve("0", &[]);
    let port = server.port.clone();
    browser.ok(&[
        "spawn",
        "--timeout",
        "90",
        "--allow-port",
        &port,
        "--browser",
        &format!("localhost:{port}/#{}", server.human),
    ]);
    let mut playwright = Playwright::attach(&browser);
    let mut run = |line: &str| playwright.tell(line).answer();
    let press = |name: &str| format!("page.get_by_role('button', name='{name}', exact=True).click()");
    let sees = |text: &str| format!("page.get_by_text({}).filter(visible=True).first.wait_for()", json!(text));
    // Where the page shows the middle of a control.
    let middle = |name: &str| {
        let [x, y, width, height]: [u32; 4] = serde_json::from_value(desk.node(name)["box"].clone()).unwrap();
        (x + width / 2, y + height / 2)
    };
    let on_page = |(x, y): (u32, u32)| {
        format!(
            "*(lambda box: [box['x'] + {x} * box['width'] / 1280, box['y'] + {y} * box['width'] / 1280])(page.locator('canvas').bounding_box())"
        )
    };
    let (name, button, swatch) = (middle("Name"), middle("Press"), desk.node("Swatch")["box"].clone());
    let shows = |colour: &str| {
        let pixel = format!(
            "document.querySelector('canvas').getContext('2d').getImageData({} + 2, {} + 2, 1, 1).data",
            swatch[0], swatch[1]
        );
        format!("page.wait_for_function(\"() => {pixel}.join() == '{colour},255'\")")
    };

    run(&sees(&format!("an agent: {MARKUP}")));
    run(
        "page.on('websocket', lambda socket: socket.on('framereceived', lambda _: logged.append('frame'))), page.get_by_role('link', name='default').click()",
    );
    run(&sees("HANDS OFF"));
    run(&sees(&format!("default · {MARKUP}")));
    desk.ok(&["click", "Press"]);
    run(&shows("0,255,0"));
    desk.ok(&["wait", "--idle"]);
    // Each wait for rest takes 0.3 s, in which an idle view gets nothing.
    let frames = run("page.title() and logged.count('frame')");
    desk.ok(&["wait", "--idle"]);
    assert_eq!(run("page.title() and logged.count('frame')"), frames);

    run(&press("Take control"));
    run(&sees("PAUSED - YOURS"));
    desk.fails(&["screenshot", "a.png", "--timeout", "0"], 5, "held");
    let parked = desk.begin(&["click", "Agree"]);
    run(&format!(
        "page.mouse.click({}), page.keyboard.type('Adax'), page.keyboard.press('Backspace'), page.keyboard.press('Escape'), page.keyboard.insert_text(' ש')",
        on_page(name)
    ));
    run(&format!("page.mouse.click({})", on_page(button)));
    run(&shows("0,0,255"));
    run(&press("Hand back"));
    assert!(Outcome::from(parked).stdout.contains("the human has used the apps"));
    assert_eq!(probe.report().0["Name"], "Ada ש");

    run(&press("Comment"));
    run(&format!(
        "page.mouse.move({}), page.mouse.down(), page.mouse.move({}), page.mouse.up()",
        on_page(button),
        on_page((button.0 + 30, button.1 + 10))
    ));
    run(&format!("page.get_by_label('What should the agent know?').fill('{MARKUP}')"));
    // The note waits for a server that has gone, and the view comes back with it.
    drop(server);
    run(&press("Save note"));
    run(&sees("Try again when it is back"));
    run(&sees("Reconnecting"));
    let _server = desk.serve(&port, &[]);
    run(&press("Save note"));
    run(&sees("Note saved"));
    assert!(desk.ok(&["click", "Press"]).contains("the human has left notes"));
    run(&shows("255,0,0"));
    let note = &desk.json(&["feedback"])["notes"][0];
    assert!(note["text"] == MARKUP && note["under"].as_str().unwrap().contains("button \"Press\""), "{note}");
    assert!((29..=33).contains(&Picture::read(note["picture"].as_str().unwrap().as_ref()).width));

    run(&press("Pause"));
    run(&sees("PAUSED - YOURS"));
    assert_eq!(desk.json(&["state"])["paused"], true);
    run(&press("Resume"));
    run(&sees("HANDS OFF"));
    desk.ok(&["stop"]);
    run(&sees("default · stopped · 1 note waiting"));
    assert_eq!(run("page.locator('img[src=x]').count()"), "0");
    run(&format!(
        "page.get_by_role('link', name='agentcomp').click(), {}, page.get_by_label('Name').fill('new'), {}",
        press("New session"),
        press("Start")
    ));
    run(&sees("new · bash"));
}
