//! The gate. The host and the internet are network namespaces of each test's own: see `network.sh`.

use std::fs;

use agentcomp_tests::{Desk, Outcome};

/// What curl gets, through the proxy if there is one, even for localhost.
fn get(desk: &Desk, session: &str, arguments: &str) -> String {
    let script = format!("curl -gsSL --max-time 30 --noproxy '' {arguments} 2>&1");
    desk.run(&["-s", session, "exec", "--", "sh", "-c", &script]).stdout
}

/// The answer of the server that greets, at an address in Python's notation.
fn greeting(desk: &Desk, session: &str, family: &str, address: &str) -> String {
    let code = format!(
        "import socket; s = socket.socket(socket.AF_{family}); s.connect({address}); s.recv(6); s.send(b'you'); print(s.recv(3))"
    );
    desk.run(&["-s", session, "exec", "--", "python3", "-c", &code]).stdout
}

fn requests(desk: &Desk) -> String {
    fs::read_to_string(desk.path("requests")).unwrap_or_default()
}

#[test]
fn by_default_public_hosts_are_reached_and_nothing_else() {
    let desk = Desk::with_network();
    desk.ok(&["spawn"]);
    desk.ok(&["spawn", "-s", "host", "--net", "host"]);
    let closed = [
        ["localhost", "127.0.0.1", "127.1", "2130706433", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]", "loop.example"],
        [
            "93.184.100.2",
            "[2a00:1:2:3::2]",
            "93.184.100.1",
            "[2a00:1:2:3::1]",
            "10.9.9.9",
            "169.254.7.7",
            "[fd00::7]",
            "nas.example",
        ],
    ];
    for host in closed.concat().into_iter().chain(["[::ffff:10.9.9.9]"]) {
        for way in ["", "--proxytunnel"] {
            let answer = get(&desk, "default", &format!("{way} http://{host}/closed"));
            assert!(answer.contains("did not connect") || answer.contains("403"), "{host} {way}: {answer}");
        }
        assert!(get(&desk, "host", &format!("http://{host}/open")).starts_with("reached"), "{host}");
    }
    assert!(get(&desk, "default", "http://public.example/to/http://nas.example/closed").contains("is private"));
    assert!(!requests(&desk).contains(" /closed"), "{}", requests(&desk));

    for (host, address) in
        [("public.example", "93.185.0.1"), ("six.example", "2a00:9::1"), ("93.185.0.2", "93.185.0.2")]
    {
        for way in ["", "--proxytunnel"] {
            assert_eq!(get(&desk, "default", &format!("{way} http://{host}/")), format!("reached {address}"));
        }
    }
    assert!(get(&desk, "default", "--noproxy '*' http://93.185.0.1/").starts_with("curl: (7)"));
    let logs = desk.ok(&["logs"]);
    for advice in ["--allow-port 80", "--allow-host nas.example", "--net host"] {
        assert!(logs.contains(advice) && !logs.contains("/closed"), "{advice}: {logs}");
    }
}

#[test]
fn host_rules_bind_names_subdomains_and_redirects() {
    let desk = Desk::with_network();
    desk.ok(&[
        "spawn",
        "--allow-host",
        ".public.example",
        "--allow-host",
        "NAS.example",
        "--block-host",
        "www.public.example",
    ]);
    desk.ok(&["spawn", "-s", "block", "--block-host", ".public.example"]);
    for (session, url, answer) in [
        ("default", "public.example", "reached 93.185.0.1"),
        ("default", "nas.example", "reached 10.9.9.9"),
        ("default", "nas.public.example", "is private"),
        ("default", "WWW.public.example.", "leave out --block-host www.public.example"),
        ("default", "other.example", "add --allow-host other.example"),
        ("default", "public.example/to/http://other.example/", "add --allow-host other.example"),
        ("block", "other.example", "reached 93.185.0.2"),
        ("block", "other.example/to/http://www.public.example/", "it is blocked"),
        // The second request would travel on the first one's connection.
        ("block", "other.example/ http://public.example/", "it is blocked"),
    ] {
        let got = get(&desk, session, &format!("http://{url}"));
        assert!(got.contains(answer), "{url}: {got}");
    }
    for net in ["host", "none"] {
        assert!(
            desk.fails(&["spawn", "-s", "x", "--net", net, "--block-host", "a.example"], 2, "usage")
                .contains("--net internet")
        );
    }
}

#[test]
fn an_allowed_port_carries_any_protocol_with_no_other_network_too() {
    let desk = Desk::with_network();
    for net in ["internet", "none"] {
        let shut = format!("{net}-shut");
        desk.ok(&["spawn", "-s", &shut, "--net", net]);
        assert_eq!(greeting(&desk, &shut, "INET", "('localhost', 3000)"), "");
        desk.ok(&["spawn", "-s", net, "--net", net, "--allow-port", "3000", "--allow-port", "80"]);
        assert_eq!(greeting(&desk, net, "INET", "('localhost', 3000)"), "b'you'\n");
        assert_eq!(desk.ok(&["-s", net, "exec", "--", "curl", "-s", "http://localhost/"]), "reached 127.0.0.1");
        assert_eq!(greeting(&desk, net, "INET", "('localhost', 3128)"), "");
    }
    assert!(get(&desk, "none", "http://93.185.0.1/").starts_with("curl: (7)"));
}

#[test]
fn abstract_sockets_are_hidden_in_every_mode() {
    let desk = Desk::with_network();
    desk.ok(&["spawn", "-s", "open", "--no-sandbox"]);
    assert_eq!(greeting(&desk, "open", "UNIX", "'\\0canary'"), "b'you'\n");
    let kernel_can = desk.run(&["doctor"]).stdout.contains("ok      hiding abstract sockets");
    for net in ["internet", "none", "host"] {
        desk.ok(&["spawn", "-s", net, "--net", net]);
        assert_eq!(greeting(&desk, net, "UNIX", "'\\0canary'").is_empty(), net != "host" || kernel_can, "{net}");
    }
}

#[test]
fn the_users_own_proxy_is_used_and_its_login_stays_outside() {
    let desk = Desk::with_network();
    let mut spawn = desk.command(&["spawn"]);
    spawn.envs(["http_proxy", "https_proxy"].map(|name| (name, "http://me:secret@10.9.9.9:3128")));
    assert_eq!(Outcome::of(spawn.env("no_proxy", "other.example")).status, 0);
    let through = "reached 10.9.9.9 as proxy for";
    assert_eq!(
        get(&desk, "default", "http://public.example/a"),
        format!("{through} http://public.example/a Basic bWU6c2VjcmV0")
    );
    assert_eq!(get(&desk, "default", "--proxytunnel http://unknown.example/a"), format!("{through} /a"));
    assert_eq!(get(&desk, "default", "http://other.example/"), "reached 93.185.0.2");
    assert!(get(&desk, "default", "http://nas.example/").contains("is private"));
    // The test's proxy keeps a connection open after it has refused a tunnel, or an upgrade.
    for first in ["CONNECT refused.example:443 HTTP/1.1", "GET http://public.example/ HTTP/1.1\\r\\nUpgrade: websocket"]
    {
        let code = format!(
            "import os, socket; s = socket.create_connection(('127.0.0.1', os.environ['http_proxy'].split(':')[2])); \
             s.sendall(b'{first}\\r\\n\\r\\nGET http://nas.example/closed HTTP/1.1\\r\\n\\r\\n'); print(s.recv(8))"
        );
        assert_eq!(desk.ok(&["exec", "--", "python3", "-c", &code]), "b'HTTP/1.1'\n");
    }
    assert!(
        get(&desk, "default", "http://public.example/").starts_with(through) && !requests(&desk).contains("/closed")
    );
    assert!(!desk.inside("env; cat /proc/*/environ").stdout.contains("secret"));
}

#[test]
fn chromium_goes_through_the_gate_and_a_profile_keeps_its_login() {
    let desk = Desk::with_network();
    let visit = |flags: &[&str], url: &str, text: &str| {
        desk.ok(&[&["spawn", "--timeout", "120"], flags, &["--", "chromium", url]].concat());
        desk.ok(&["wait", "--text", text, "--timeout", "60"]);
        desk.ok(&["ui"])
    };
    visit(&["--profile", "work"], "http://public.example/login", "welcome");
    desk.ok(&["stop"]);
    visit(&["--profile", "work"], "http://public.example/", "reached 93.185.0.1 user=me");
    desk.ok(&["stop"]);
    assert!(!visit(&[], "http://public.example/", "reached").contains("user=me"));
    desk.ok(&["exec", "chromium", "http://public.example/to/http://nas.example/closed"]);
    desk.ok(&["wait", "--text", "is private", "--timeout", "60"]);
    assert!(!requests(&desk).contains(" /closed"));
}

#[test]
fn firefox_goes_through_the_gate() {
    let desk = Desk::with_network();
    let url = "PROBE_URL=http://public.example/to/http://nas.example/closed";
    desk.script(agentcomp_tests::Toolkit::Firefox.script(), &["--env", url]);
    desk.ok(&["wait", "--text", "is private", "--timeout", "120"]);
    assert!(requests(&desk).contains("93.185.0.1 /to/") && !requests(&desk).contains(" /closed"));
}
