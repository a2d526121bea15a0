//! What MCP and HTTP add to a step, and the viewer beside wayvnc with noVNC.

use std::net::{TcpListener, TcpStream};

use agentcomp_tests::{Desk, processes::Started};
use serde_json::json;

use crate::{
    doors::{Doors, WAYS},
    poll,
    table::{Contestant, Figure, Table, race},
};

/// It presses 40 keys, and returns for each the time until the page's canvas has the app's answer.
const MEASURE: &str = "const times = [], pen = () => document.querySelector('canvas')?.getContext('2d'), turn = () => new Promise(go => setTimeout(go));
    const pixel = () => pen()?.getImageData(150, 150, 1, 1).data ?? [];
    while (Math.abs((pixel()[2] ?? 0) - 77) > 8) await turn();
    for (let count = 0; count < 40; count++) {
        await new Promise(go => setTimeout(go, 100 + count * 7 % 17));
        const [old, start] = [pixel().join(), performance.now()];
        await new Promise(drawn => {
            for (const way of ['drawImage', 'putImageData']) {
                pen()[way] = function (...given) { CanvasRenderingContext2D.prototype[way].apply(this, given); if (pixel().join() != old) drawn(); };
            }
            PRESS;
        });
        times.push(performance.now() - start);
    }
    times";

/// The same number of round trips from the page to the session, with a message that it refuses at once.
const ECHO: &str = "const trips = [], line = new WebSocket(`ws://${location.host}/human/sessions/default/view`, ['agentcomp', localStorage.token]);
    await new Promise(go => line.onopen = go);
    for (let count = 0; count < 40; count++) {
        await new Promise(go => setTimeout(go, 100));
        const start = performance.now();
        await new Promise(go => { line.onmessage = go; line.send(JSON.stringify({do: 'key', chord: 'no such key'})); });
        trips.push(performance.now() - start);
    }
    trips";

pub fn run(table: &mut Table) {
    overhead(table);
    viewer(table);
}

fn overhead(table: &mut Table) {
    let desk = Desk::default();
    desk.script("small.py", &[]);
    let doors = &Doors::new(&desk);
    let list = |way| -> Contestant {
        let round = move || {
            let (time, answer) = doors.call(way, json!({"action": "windows"}), false);
            assert!(answer.contains("Small"));
            time
        };
        (way, Box::new(round))
    };
    let times = race(501, WAYS.map(list).into());
    for &(name, time) in &times[1..] {
        let added = time - times[0].1;
        table.within(&format!("what {name} adds to a step"), &format!("{added:.2} ms"), added, 1.0);
    }
}

fn viewer(table: &mut Table) {
    let [desk, peer, browser] = [(); 3].map(|()| Desk::default());
    let _events = desk.logged_script("typist.py", &["TYPIST_MS=0"], &[]);
    let server = desk.serve("0", &[]);

    let (_sway, _human, variables) = peer.sway((1280, 800), 1);
    variables.iter().for_each(|(name, value)| peer.set_variable(name, value));
    let _app = peer.own_app("typist.py", &[("TYPIST_MS", "0")]);
    let [vnc, web] = [(); 2]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|free| free.local_addr().unwrap().port().to_string());
    let _wayvnc = Started::new(peer.program("wayvnc").args(["--max-fps=120", "127.0.0.1", &vnc]));
    let _websockify = Started::new(peer.program("websockify").args([
        "--web=/usr/share/novnc",
        &format!("127.0.0.1:{web}"),
        &format!("127.0.0.1:{vnc}"),
    ]));
    [&vnc, &web]
        .iter()
        .for_each(|port| drop(poll("the peer", || TcpStream::connect(format!("127.0.0.1:{port}")).ok())));

    browser.ok(&[
        "spawn",
        "--allow-port",
        &format!("{},{web}", server.port),
        "--browser",
        &format!("localhost:{}/#{}", server.port, server.human),
    ]);
    let times =
        |script: &str| Figure::of(serde_json::from_value(browser.json(&["eval", script])["value"].take()).unwrap());
    let measure = |press: &str| times(&MEASURE.replace("PRESS", press));
    [&["click", "default"][..], &["click", "Take control"], &["wait", "Hand back"]]
        .iter()
        .for_each(|words| drop(browser.ok(words)));
    let press = |target: &str| {
        measure(&format!(
            "for (const kind of ['keydown', 'keyup']) document.querySelector('{target}').dispatchEvent(new KeyboardEvent(kind, {{key: 'k', code: 'KeyK', bubbles: true}}))"
        ))
    };
    let ours = press("#keys");
    let echo = times(ECHO);
    browser.ok(&["goto", &format!("localhost:{web}/vnc_lite.html")]);
    let theirs = press("canvas");
    table.bound("the page's round trip, with no app", echo.median).row(
        "the viewer's key to pixel",
        "ms",
        ours,
        &[("wayvnc and noVNC", theirs)],
        2.0,
    );
}
