//! JSON-RPC to a port on loopback. A thread makes the calls, so that the caller can watch the node meanwhile.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{io, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use ureq::Agent;

const LONGEST_REPLY: u64 = 1 << 20;

pub enum Reply {
    Result(Value),
    /// The node's message.
    Error(String),
    Unauthorized,
    /// No reply in JSON-RPC came, for this cause.
    Failed(String),
}

pub struct Rpc {
    requests: Sender<Vec<u8>>,
    replies: Receiver<Reply>,
}

impl Rpc {
    pub fn connect(port: u16, user: &str, password: &str) -> io::Result<Self> {
        let agent: Agent =
            Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false).build().into();
        let url = format!("http://127.0.0.1:{port}/");
        let credentials = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
        let post = move |body: Vec<u8>| {
            let request = agent.post(&url).header("Authorization", &credentials).content_type("application/json");
            let mut response = request.send(&body)?;
            let (status, body) = (response.status(), response.body_mut().with_config().limit(LONGEST_REPLY));
            Ok::<_, ureq::Error>(read(status.as_u16(), &body.read_to_vec()?))
        };
        let ((requests, to_send), (received, replies)) = (mpsc::channel(), mpsc::channel());
        let reply = move |body| post(body).unwrap_or_else(|cause| Reply::Failed(cause.to_string()));
        thread::Builder::new().spawn(move || to_send.iter().try_for_each(|body| received.send(reply(body))))?;
        Ok(Self { requests, replies })
    }

    pub fn send(&self, method: &str, parameters: &[String]) {
        let request = json!({ "jsonrpc": "1.0", "id": 1, "method": method, "params": parameters });
        // If the thread has gone, receiving says so.
        let _ = self.requests.send(request.to_string().into_bytes());
    }

    pub fn receive(&self, patience: Duration) -> Option<Reply> {
        match self.replies.recv_timeout(patience) {
            Err(RecvTimeoutError::Disconnected) => Some(Reply::Failed("the connection is gone".into())),
            reply => reply.ok(),
        }
    }
}

fn read(status: u16, body: &[u8]) -> Reply {
    match serde_json::from_slice(body) {
        _ if matches!(status, 401 | 403) => Reply::Unauthorized,
        Ok(Value::Object(mut fields)) => match fields.remove("error").unwrap_or_default() {
            Value::Null => Reply::Result(fields.remove("result").unwrap_or_default()),
            error => Reply::Error(error["message"].as_str().map_or_else(|| error.to_string(), String::from)),
        },
        _ => Reply::Failed(format!("HTTP status {status}: {:.200}", String::from_utf8_lossy(body).trim())),
    }
}
