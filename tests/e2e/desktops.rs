//! Hosts other than sway. Weston is real. Hyprland and niri are stand-ins for their documented IPC, beside it.

use std::{
    fs,
    io::{Read, Write},
    os::unix::net::UnixListener,
    sync::mpsc::{Receiver, channel},
    thread,
};

use agentcomp_tests::{
    Desk, Outcome, Picture,
    host::{GREEN, ORANGE},
    poll,
    processes::Started,
};
use serde_json::{Value, json};

const TITLE: &str = "agentcomp: default (workspace 10)";

fn on_weston(desk: &Desk) -> Started {
    let (server, socket) = desk.weston(&["--width=1400", "--height=900", "--debug", "--idle-time=0"]);
    desk.set_variable("WAYLAND_DISPLAY", &socket);
    desk.ok(&["spawn", "--size", "800x600"]);
    server
}

/// Answers one request on each connection, and passes the requests on.
fn serve(desk: &Desk, name: &str, mut answer: impl FnMut(&str) -> String + Send + 'static) -> Receiver<String> {
    fs::create_dir_all(desk.path(name).parent().unwrap()).unwrap();
    let (listener, (sender, requests)) = (UnixListener::bind(desk.path(name)).unwrap(), channel());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut bytes = [0; 4096];
            let length = stream.read(&mut bytes).unwrap();
            let request = String::from_utf8(bytes[..length].into()).unwrap();
            sender.send(request.clone()).unwrap();
            stream.write_all(answer(&request).as_bytes()).unwrap();
        }
    });
    requests
}

#[test]
fn elsewhere_the_window_and_the_strip_are_ordinary_windows() {
    let desk = Desk::default();
    let _weston = on_weston(&desk);
    let shown = |colour, size: [usize; 2]| {
        assert_eq!(
            Outcome::of(desk.program("sh").args(["-c", "weston-screenshooter && mv wayland-*.png host.png"])).status,
            0
        );
        Picture::read(&desk.path("work/host.png")).extent_of(colour).filter(|extent| extent[2..] == size)
    };
    assert!(desk.ok(&["attach"]).contains("as an ordinary window"));
    poll("window", || shown(ORANGE, [806, 707]));
    assert!(desk.fails(&["jump"], 1, "failed").contains("yourself"));
    desk.ok(&["detach"]);
    desk.ok(&["pause"]);
    poll("strip", || shown(GREEN, [620, 62]));
}

#[test]
fn each_generation_of_hyprland_gets_rules_in_its_own_words() {
    let desk = Desk::default();
    let _weston = on_weston(&desk);
    let titles = "^agentcomp.*.workspace.10.$";
    let (old_focus, new_focus) =
        ("dispatch focuswindow address:0xa1", r#"dispatch hl.dsp.focus({ window = "address:0xa1" })"#);
    let lua = format!(
        r#"eval hl.window_rule({{ match = {{ class = "^agentcomp$", title = "{titles}" }}, workspace = "10 silent", no_initial_focus = true }})"#
    );
    let matching = format!(
        "keyword windowrule workspace 10 silent, no_initial_focus on, match:class ^agentcomp$, match:title {titles}"
    );
    let oldest = |rule| format!("keyword windowrulev2 {rule},class:^agentcomp$,title:{titles}");
    let generations = [
        vec![lua, new_focus.into()],
        vec![matching, old_focus.into()],
        vec![oldest("workspace 10 silent"), oldest("noinitialfocus"), old_focus.into()],
    ];
    for (number, understood) in generations.into_iter().enumerate() {
        let known = understood.clone();
        let requests = serve(&desk, &format!("run/hypr/{number}/.socket.sock"), move |request| {
            match request {
            "j/clients" => json!([{ "address": "0xa1", "class": "agentcomp", "title": TITLE, "workspace": { "id": 10, "name": "10" } }]).to_string(),
            _ => if known.contains(&request.into()) { "ok" } else { "unknown request" }.into(),
        }
        });
        desk.set_variable("HYPRLAND_INSTANCE_SIGNATURE", &number.to_string());
        assert_eq!(desk.json(&["attach"])["workspace"], "10");
        desk.ok(&["jump"]);
        assert_eq!(requests.try_iter().filter(|request| understood.contains(request)).collect::<Vec<_>>(), understood);
    }
}

#[test]
fn on_niri_the_window_is_moved_and_the_focus_given_back() {
    let desk = Desk::default();
    let _weston = on_weston(&desk);
    let mut place = 1;
    let requests = serve(&desk, "run/niri", move |request| {
        let reply = match serde_json::from_str::<Value>(request.strip_suffix('\n').unwrap()).unwrap().as_str() {
            Some("FocusedWindow") => json!({ "FocusedWindow": { "id": 4 } }),
            Some("Windows") => {
                json!({ "Windows": [{ "id": 9, "app_id": "agentcomp", "title": TITLE, "workspace_id": place, "is_focused": true }] })
            }
            Some("Workspaces") => {
                json!({ "Workspaces": [{ "id": 1, "idx": 1, "name": null }, { "id": 6, "idx": 2, "name": null }] })
            }
            _ => {
                place = 6;
                json!("Handled")
            }
        };
        format!("{}\n", json!({ "Ok": reply }))
    });
    desk.set_variable("NIRI_SOCKET", &desk.at("run/niri"));
    assert_eq!(
        desk.json(&["attach"])["workspace"],
        "2",
        "niri has no tenth workspace, and the answer says where it is"
    );
    desk.ok(&["jump"]);
    let actions: Vec<_> = requests
        .try_iter()
        .filter_map(|line| serde_json::from_str::<Value>(&line).unwrap().get("Action").cloned())
        .collect();
    let moved = json!({ "MoveWindowToWorkspace": { "window_id": 9, "reference": { "Index": 10 }, "focus": false } });
    assert_eq!(actions, [moved, json!({ "FocusWindow": { "id": 4 } }), json!({ "FocusWindow": { "id": 9 } })]);
}
