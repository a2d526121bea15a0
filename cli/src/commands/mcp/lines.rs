//! Messages as lines of standard input and output. A line that is no message gets an error, so that no client waits for ever.

use std::io::{self, BufRead, Read, Write};

use rmcp::{
    RoleServer,
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};
use tokio::sync::mpsc;

/// Above the longest text that a call may carry, even if all of it is escaped.
const MAX_LINE: u64 = 128 << 20;

const PARSE_ERROR: i32 = -32_700;
const INVALID_REQUEST: i32 = -32_600;

pub struct Lines(mpsc::Receiver<RxJsonRpcMessage<RoleServer>>);

/// What can be read of a message whose other strings are no text, as with half of a surrogate pair.
#[derive(Deserialize)]
struct Envelope {
    id: Option<Value>,
    method: Option<IgnoredAny>,
}

impl Lines {
    pub fn start() -> io::Result<Self> {
        let (sender, messages) = mpsc::channel(16);
        let listen = move || -> io::Result<()> {
            let mut input = io::stdin().lock();
            loop {
                let mut line = vec![];
                match input.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)? as u64 {
                    0 => return Ok(()),
                    MAX_LINE => drop(input.skip_until(b'\n')?),
                    _ => {}
                }
                let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
                match serde_json::from_slice(line) {
                    Ok(message) => sender.blocking_send(message).map_err(|_| io::ErrorKind::BrokenPipe)?,
                    Err(cause) => complaint(line, &cause).iter().try_for_each(write)?,
                }
            }
        };
        std::thread::Builder::new().spawn(listen).map(|_| Self(messages))
    }
}

/// An empty line, a notification and a reply get no answer.
fn complaint(line: &[u8], cause: &serde_json::Error) -> Option<Value> {
    let id = match serde_json::from_slice(line) {
        Ok(Envelope { id: Some(id), method: Some(_) }) => id,
        Err(_) if !line.is_empty() => Value::Null,
        _ => return None,
    };
    let code = if serde_json::from_slice::<Value>(line).is_ok() { INVALID_REQUEST } else { PARSE_ERROR };
    let message =
        format!("this message cannot be read, so nothing was done: {cause}; send it again as whole Unicode text");
    Some(json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }))
}

fn write(message: &impl Serialize) -> io::Result<()> {
    let (line, mut output) = (serde_json::to_string(message)? + "\n", io::stdout().lock());
    output.write_all(line.as_bytes()).and_then(|()| output.flush())
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: TxJsonRpcMessage<RoleServer>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write(&message))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
