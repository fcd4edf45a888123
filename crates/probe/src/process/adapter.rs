//! Puts a case to a command, in the line protocol.

use fathomline_cases::{Case, ChainCase, Step, Target};

use super::Limits;
use super::child::{Child, Silence};
use crate::protocol::{self, Reply};
use crate::{Answers, Detail, Observation, clock};

pub enum Trouble {
    /// At this step.
    Silent(Silence, usize),
    Malformed(String),
}

/// What we know of the command's chain.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Chain {
    #[default]
    None,
    AtGenesis,
    Grown,
}

pub struct Adapter<'a> {
    pub child: &'a mut Child,
    pub chain: &'a mut Chain,
    pub limits: &'a Limits,
}

impl Adapter<'_> {
    pub fn greet(&mut self) -> Result<Vec<Target>, Trouble> {
        protocol::targets(&self.ask(protocol::HELLO.into(), 0)?.unwrap_or_default()).map_err(Trouble::Malformed)
    }

    pub fn observe(&mut self, case: &Case, detail: Detail) -> Result<Observation, Trouble> {
        let request = match case {
            Case::Tx(bytes) => Some(protocol::bytes_request("tx", bytes)),
            Case::Script(case) => protocol::script_request(case),
            Case::Block(case) => Some(protocol::block_request(case)),
            Case::Chain(case) => return Ok(Observation { steps: self.observe_chain(case, detail)?, features: vec![] }),
        };
        let answers = request.map(|request| self.answers(request, 0, case.target(), detail)).transpose()?;
        Ok(Observation { steps: vec![answers.flatten().unwrap_or_default()], features: vec![] })
    }

    fn observe_chain(&mut self, case: &ChainCase, detail: Detail) -> Result<Vec<Answers>, Trouble> {
        if let Some(network) = &case.start {
            *self.chain = self.ask(protocol::start_request(network), 0)?.map_or(Chain::None, |_| Chain::AtGenesis);
        }
        let mut steps = Vec::new();
        for (number, step) in case.steps.iter().enumerate() {
            let chain = *self.chain;
            let mut submit =
                |verb, bytes: &[u8]| self.answers(protocol::bytes_request(verb, bytes), number, Target::Chain, detail);
            let answers = match step {
                _ if chain == Chain::None => None,
                Step::Block(block) => submit("submit-block", block)?,
                Step::Header(header) if header.len() == 80 => submit("submit-header", header)?,
                Step::HeaderAheadOfClock(ahead) if chain == Chain::Grown => {
                    let answers = clock::submit_ahead(*ahead, |header| submit("submit-header", header));
                    Some(answers.transpose()?.flatten().unwrap_or_default())
                }
                Step::Header(_) | Step::HeaderAheadOfClock(_) => Some(Answers::default()),
            };
            let Some(answers) = answers else {
                *self.chain = Chain::None;
                break;
            };
            if matches!(step, Step::Block(_)) && answers.accepted() == Some(true) {
                *self.chain = Chain::Grown;
            }
            steps.push(answers);
        }
        Ok(steps)
    }

    fn answers(
        &mut self,
        request: String,
        step: usize,
        target: Target,
        detail: Detail,
    ) -> Result<Option<Answers>, Trouble> {
        let words = self.ask(request, step)?;
        words.map(|words| protocol::answers(&words, target, detail)).transpose().map_err(Trouble::Malformed)
    }

    /// The words after `ok`, or `None` if it abstains.
    fn ask(&mut self, request: String, step: usize) -> Result<Option<String>, Trouble> {
        // A second reply to the last request would be taken for the reply to this one.
        if next_reply(&mut self.child.inbox, &mut 0).is_some() {
            return Err(Trouble::Malformed("it replied twice to one request".into()));
        }
        let mut searched = 0;
        let reply = self.child.exchange(
            (request + "\n").as_bytes(),
            self.limits,
            || (),
            |inbox| next_reply(inbox, &mut searched),
        );
        reply.map_err(|silence| Trouble::Silent(silence, step))
    }
}

/// Takes lines from `inbox` up to the first reply. Its first `searched` bytes are known to hold no line end.
fn next_reply(inbox: &mut Vec<u8>, searched: &mut usize) -> Option<Option<String>> {
    let (mut taken, mut reply) = (0, None);
    while reply.is_none()
        && let Some(found) = inbox[*searched..].iter().position(|byte| *byte == b'\n')
    {
        *searched += found + 1;
        reply = match Reply::of(&String::from_utf8_lossy(&inbox[taken..*searched])) {
            Reply::Ok(words) => Some(Some(words.to_owned())),
            Reply::Abstain => Some(None),
            Reply::Noise => None,
        };
        taken = *searched;
    }
    inbox.drain(..taken);
    *searched = inbox.len();
    reply
}
