//! `serve`, and the clients that tests talk to line by line.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    process::{Child, Stdio},
};

use serde_json::Value;
use tungstenite::{ClientRequestBuilder, WebSocket};

use crate::{Desk, Outcome, fetched};

/// It is killed when this is dropped.
pub struct Server<'a> {
    desk: &'a Desk,
    child: Child,
    pub port: String,
    pub token: String,
    pub human: String,
}

impl Desk {
    pub fn serve(&self, port: &str, flags: &[&str]) -> Server<'_> {
        let mut child = self
            .command(&[&["serve", "--json", "--port", port], flags].concat())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let said: Value =
            serde_json::Deserializer::from_reader(child.stdout.as_mut().unwrap()).into_iter().next().unwrap().unwrap();
        let port = said["url"].as_str().unwrap().trim_end_matches("/v1").rsplit(':').next().unwrap().into();
        let [token, human] = ["token", "human"]
            .map(|name| fs::read_to_string(self.path("home/.local/state/agentcomp/serve").join(name)).unwrap());
        assert!(!said.to_string().contains(&human));
        Server { desk: self, child, port, token, human }
    }
}

impl Server<'_> {
    /// The status, which is 0 with no answer, and the JSON. `request` is a method and a path.
    pub fn ask(&self, token: &str, request: &str, body: &str, flags: &[&str]) -> (u32, Value) {
        let (method, path) = request.split_once(' ').unwrap();
        let mut curl = self.desk.program("curl");
        curl.args(["-s", "-w", "\n%{http_code}", "-X", method, "--oauth2-bearer", token, "--data-binary", body])
            .args(flags);
        let outcome = Outcome::of(curl.arg(format!("http://127.0.0.1:{}{path}", self.port)));
        let (body, status) = outcome.stdout.rsplit_once('\n').unwrap();
        (status.parse().unwrap(), serde_json::from_str(body).unwrap_or_default())
    }

    /// With the agents' token. It has to succeed.
    #[track_caller]
    pub fn ok(&self, request: &str, body: &str) -> Value {
        let (status, answer) = self.ask(&self.token, request, body, &[]);
        assert_eq!(status, 200, "{request} {body}: {answer}");
        answer
    }

    /// A WebSocket, whose reads have a deadline.
    pub fn socket(&self, token: &str, path: &str) -> WebSocket<TcpStream> {
        let address = format!("127.0.0.1:{}", self.port);
        let stream = TcpStream::connect(&address).unwrap();
        stream.set_read_timeout(Some(crate::DEADLINE)).unwrap();
        let request = ClientRequestBuilder::new(format!("ws://{address}{path}").parse().unwrap());
        tungstenite::client(request.with_header("Authorization", format!("Bearer {token}")), stream).unwrap().0
    }

    pub fn process(&self) -> crate::processes::Process {
        crate::processes::Process::of(&self.child)
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// `tests/apps/driver.py`, on the default session's browser.
pub struct Playwright(Child);

impl Playwright {
    pub fn attach(desk: &Desk) -> Self {
        let mut command = desk.program(fetched("python"));
        command.args([&desk.at("apps/driver.py"), desk.ok(&["cdp", "--url"]).trim()]);
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    pub fn tell(&mut self, line: &str) -> &mut Self {
        writeln!(self.0.stdin.as_ref().unwrap(), "{line}").unwrap();
        self
    }

    pub fn answer(&mut self) -> String {
        BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().expect("Playwright failed").unwrap()
    }
}

impl Drop for Playwright {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.0.wait();
    }
}
