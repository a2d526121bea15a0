//! The same step through each interface that stays connected.

use std::{
    cell::RefCell,
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, ChildStdout},
    time::Duration,
};

use agentcomp_protocol::{
    Options, Request,
    action::{Action, PictureQuery},
};
use agentcomp_tests::{Desk, Server};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::table::time;

pub const WAYS: [&str; 3] = ["protocol", "MCP", "HTTP"];

pub struct Doors<'a> {
    desk: &'a Desk,
    client: RefCell<agentcomp_protocol::Client>,
    mcp: RefCell<Mcp>,
    http: RefCell<BufReader<TcpStream>>,
    server: Server<'a>,
}

/// A server on standard input and output.
pub struct Mcp(Child, BufReader<ChildStdout>);

impl Mcp {
    pub fn new(mut server: Child) -> Self {
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut mcp = Self(server, answers);
        mcp.ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}));
        mcp
    }

    fn ask(&mut self, method: &str, params: Value) -> String {
        let line = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.0.stdin.as_ref().unwrap().write_all(line.as_bytes()).unwrap();
        (&mut self.1).lines().map(Result::unwrap).find(|line| line.contains("\"id\":1")).unwrap()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

impl<'a> Doors<'a> {
    /// To the desk's default session, which was started by [`Desk::script`].
    pub fn new(desk: &'a Desk) -> Self {
        let flags = ["--share-ro", &desk.at("apps"), "--share", &desk.at("share")];
        let (server, mcp) =
            (desk.serve("0", &flags), Mcp::new(desk.begin(&[&["mcp", "-s", "default"], &flags[..]].concat())));
        let http = TcpStream::connect(format!("127.0.0.1:{}", server.port)).unwrap();
        http.set_nodelay(true).unwrap();
        let doors =
            Self { desk, client: desk.client().into(), mcp: mcp.into(), http: BufReader::new(http).into(), server };
        // The server hangs up on a connection that never says anything.
        doors.call("HTTP", json!({"action": "windows"}), false);
        doors
    }

    /// Returns the time and the answer. A picture, the action's own or one after it, is saved as `shot.png` within that time.
    pub fn call(&self, way: &str, mut action: Value, then_picture: bool) -> (Duration, String) {
        let name = action["action"].as_str().unwrap().to_owned();
        let save = |picture: &[u8]| fs::write(self.desk.path("work/shot.png"), picture).unwrap();
        let save_data = |answer: String| {
            if then_picture || name == "screenshot" {
                let (_, data) = answer.split_once(r#""data":""#).expect(&answer);
                save(&STANDARD.decode(data.split('"').next().unwrap()).unwrap());
            }
            answer
        };
        time(|| match way {
            "protocol" => {
                let options = Options { picture: then_picture.then(PictureQuery::default), ..Options::default() };
                let verb = serde_json::from_value::<Action>(action).unwrap().into();
                let reply = self.client.borrow_mut().call(Request { verb, options }).unwrap();
                reply.picture.inspect(|picture| save(&picture.bytes().unwrap()));
                json!([json!(reply.tree), json!(reply.windows), json!(reply.target)]).to_string()
            }
            "MCP" => {
                action["observe"] = if then_picture { "screenshot" } else { "nothing" }.into();
                let answer = self.mcp.borrow_mut().call(if name == "windows" { "more" } else { &name }, action);
                save_data(answer)
            }
            _ if name == "screenshot" => {
                save(&self.request("GET", "screenshot", ""));
                String::new()
            }
            _ => {
                let answer = self.request("POST", &format!("{name}?screenshot={then_picture}"), &action.to_string());
                save_data(String::from_utf8(answer).unwrap())
            }
        })
    }

    fn request(&self, method: &str, path: &str, body: &str) -> Vec<u8> {
        let (mut http, token) = (self.http.borrow_mut(), &self.server.token);
        let head = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {}", body.len());
        let request = format!("{method} /v1/sessions/default/{path} HTTP/1.1\r\n{head}\r\n\r\n{body}");
        http.get_mut().write_all(request.as_bytes()).unwrap();
        let head: Vec<_> = (&mut *http).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let mut body =
            vec![0; head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap()];
        http.read_exact(&mut body).unwrap();
        assert!(head[0].contains(" 200 "), "{}", String::from_utf8_lossy(&body));
        body
    }
}
