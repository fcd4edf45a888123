//! Drives a full node on regtest through two calls that every node has: `submitblock` and `getbestblockhash`.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, io, thread};

use fathomline_cases::Step;
use fathomline_consensus::{Header, Network, Params};
use serde_json::Value;

use super::child::{Child, NoReply, TICK, Wait};
use super::limits::Limits;
use super::rpc::{Reply, Rpc};
use super::usage;
use crate::field::Field;
use crate::observation::{Answers, Detail, Items};

const USER: &str = "fathomline";
/// How often a node is asked again whose tip has not yet moved to a block that it took.
const MOST_POLLS: u32 = 40;

/// Why a node is not ready.
pub enum NotReady {
    Silent(NoReply, Option<String>),
    Unusable(String),
}

pub struct Node {
    rpc: Rpc,
    port: u16,
    tip: [u8; 32],
    /// It has been given no block.
    pub is_fresh: bool,
}

impl Node {
    /// The command that starts a node with a new folder, a free port and a new password.
    pub fn prepare(line: &str, scratch: &Path) -> io::Result<(Command, Self)> {
        let folder = scratch.join("node");
        fs::create_dir_all(&folder)?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let password: String = std::iter::repeat_with(fastrand::alphabetic).take(32).collect();
        let line = line.replace("{port}", &port.to_string()).replace("{user}", USER).replace("{password}", &password);
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("exec >&2\n{}", line.replace("{datadir}", &quoted(&folder))));
        let tip = Params::of(Network::Regtest).genesis_hash.0;
        Ok((shell, Self { rpc: Rpc::connect(port, USER, &password)?, port, tip, is_fresh: true }))
    }

    pub fn await_start(&mut self, child: &Child, limits: &Limits) -> Result<(), NotReady> {
        let (mut wait, mut last_reply) = (Wait::begin(()), None);
        loop {
            // Another program may have taken the port since it was free.
            if usage::listens_on(child.id(), self.port) != Some(false) {
                let reply = self.call("getbestblockhash", &[], child, limits);
                match reply.map_err(|cause| NotReady::Silent(cause, last_reply.take()))? {
                    Reply::Result(tip) if hash_in(&tip) == Some(self.tip) => return Ok(()),
                    Reply::Result(tip) => {
                        let cause = format!("its tip is {:.80}, and not regtest's genesis block", tip.to_string());
                        return Err(NotReady::Unusable(cause));
                    }
                    Reply::Unauthorized => {
                        let cause = "it refused the credentials; give it {user} and {password}";
                        return Err(NotReady::Unusable(cause.into()));
                    }
                    Reply::Error(message) | Reply::Failed(message) => last_reply = Some(message),
                }
            }
            child.keep_waiting(&mut wait, (), limits).map_err(|cause| NotReady::Silent(cause, last_reply.clone()))?;
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Nodes word their results differently, so the tip gives the verdict, and none on a block beside it.
    pub fn observe(&mut self, step: &Step, detail: Detail, child: &Child, limits: &Limits) -> Result<Answers, NoReply> {
        let mut answers = Answers::default();
        let Step::Block(block) = step else { return Ok(answers) };
        self.is_fresh = false;
        let header = block.first_chunk().map(Header::from_bytes).filter(|header| header.previous.0 == self.tip);
        let reply = self.call("submitblock", &[hex::encode(&**block)], child, limits)?;
        let (before, is_taken) = (self.tip, matches!(reply, Reply::Result(Value::Null)));
        self.tip = self.ask_tip(child, limits)?;
        for _ in 0..MOST_POLLS {
            if !is_taken || header.is_none() || self.tip != before {
                break;
            }
            thread::sleep(TICK);
            self.tip = self.ask_tip(child, limits)?;
        }
        let mut tip = Items::new(detail);
        tip.bytes(&self.tip);
        answers.set(Field::Tip, tip.finish());
        if let Some(header) = header {
            answers.set_code(Field::Accepted, self.tip == header.hash().0);
        }
        if let Reply::Result(Value::String(reason)) | Reply::Error(reason) | Reply::Failed(reason) = reply {
            answers.set_reason(&reason);
        }
        Ok(answers)
    }

    /// A node that stays without a tip has hung, if it has not died.
    fn ask_tip(&self, child: &Child, limits: &Limits) -> Result<[u8; 32], NoReply> {
        let mut wait = Wait::begin(());
        loop {
            if let Reply::Result(tip) = self.call("getbestblockhash", &[], child, limits)?
                && let Some(tip) = hash_in(&tip)
            {
                return Ok(tip);
            }
            thread::sleep(TICK);
            child.keep_waiting(&mut wait, (), limits)?;
        }
    }

    fn call(&self, method: &str, parameters: &[String], child: &Child, limits: &Limits) -> Result<Reply, NoReply> {
        self.rpc.send(method, parameters);
        let mut wait = Wait::begin(());
        loop {
            if let Some(reply) = self.rpc.receive(TICK) {
                return Ok(reply);
            }
            child.keep_waiting(&mut wait, (), limits)?;
        }
    }
}

/// In wire order.
fn hash_in(shown: &Value) -> Option<[u8; 32]> {
    let mut hash: [u8; 32] = hex::decode(shown.as_str()?).ok()?.try_into().ok()?;
    hash.reverse();
    Some(hash)
}

/// A usual path stays bare, so that it can stand within the command's own quotes.
fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { path.into() } else { format!("'{}'", path.replace('\'', "'\\''")) }
}
