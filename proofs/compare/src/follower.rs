//! The Lean specification's coin set, as a child process that can be moved to any block.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use fathomline_cases::{Bytes, Network};
use fathomline_consensus::{Amount, BlockHash, Header, Height};

use crate::Difference;

/// The undo data of a block, as one comma-separated list for each of the probe's `Spent` fields.
pub type Undo = Vec<String>;

pub enum Answer {
    Connected(Undo),
    Refused(String),
}

pub struct Follower {
    process: Child,
    answers: BufReader<ChildStdout>,
    blocks: HashMap<BlockHash, (Header, Bytes)>,
    /// The connected blocks, from height 1.
    chain: Vec<BlockHash>,
    pub disconnections: u64,
}

impl Follower {
    pub fn spawn(program: &Path) -> Result<Self> {
        let mut process = Command::new(program)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {}", program.display()))?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        Ok(Self { process, answers, blocks: HashMap::new(), chain: Vec::new(), disconnections: 0 })
    }

    pub fn start(&mut self, network: &Network) -> Result<()> {
        self.blocks.clear();
        self.chain.clear();
        let name = match network {
            Network::Mainnet => "mainnet",
            Network::Testnet3 | Network::Testnet4 => "testnet",
            Network::Regtest => "regtest",
            Network::Signet | Network::CustomSignet(_) => bail!("the specification has no signet"),
        };
        self.ask(&format!("start {name}")).map(drop)
    }

    pub fn subsidy(&mut self, height: Height) -> Result<Amount> {
        let answer = self.ask(&format!("subsidy {}", height.0))?;
        let satoshis = answer.strip_prefix("ok ").and_then(|digits| digits.parse().ok());
        satoshis.map(Amount).with_context(|| format!("the specification answered {answer:?}"))
    }

    /// Keeps a block for when a kernel connects or refuses it.
    pub fn remember(&mut self, hash: BlockHash, header: Header, block: &Bytes) {
        self.blocks.insert(hash, (header, block.clone()));
    }

    /// Disconnects and connects blocks until this one's parent is the tip, and then offers it.
    pub fn connect(&mut self, hash: BlockHash) -> Result<Answer> {
        let mut branch = vec![hash];
        let kept = loop {
            let parent = self.block(branch[branch.len() - 1])?.0.previous;
            match self.chain.iter().rposition(|&connected| connected == parent) {
                Some(position) => break position + 1,
                None if self.blocks.contains_key(&parent) => branch.push(parent),
                None => break 0,
            }
        };
        while self.chain.len() > kept {
            self.ask("disconnect")?;
            self.chain.pop();
            self.disconnections += 1;
        }
        for &ancestor in branch[1..].iter().rev() {
            if let Answer::Refused(rule) = self.extend(ancestor)? {
                bail!(Difference(format!("the specification refuses {ancestor}, which Core connected: {rule}")));
            }
        }
        self.extend(hash)
    }

    fn extend(&mut self, hash: BlockHash) -> Result<Answer> {
        let answer = self.offer(&self.block(hash)?.1.clone())?;
        if let Answer::Connected(_) = answer {
            self.chain.push(hash);
        }
        Ok(answer)
    }

    fn offer(&mut self, block: &Bytes) -> Result<Answer> {
        let answer = self.ask(&format!("connect {}", hex::encode(&block[..])))?;
        match answer.split_once(' ') {
            Some(("ok", lists)) => Ok(Answer::Connected(lists.split(' ').map(str::to_owned).collect())),
            Some(("refused", rule)) => Ok(Answer::Refused(rule.to_owned())),
            _ => bail!("the specification answered {answer:?}"),
        }
    }

    fn block(&self, hash: BlockHash) -> Result<&(Header, Bytes)> {
        self.blocks.get(&hash).with_context(|| format!("a kernel names the unknown block {hash}"))
    }

    fn ask(&mut self, request: &str) -> Result<String> {
        writeln!(self.process.stdin.as_mut().expect("it is piped"), "{request}")?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        ensure!(answer.pop() == Some('\n'), "the specification stopped");
        Ok(answer)
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        let _ = self.process.wait();
    }
}
