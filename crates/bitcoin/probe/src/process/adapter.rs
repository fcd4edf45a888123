//! Puts a case to a command, in the line protocol.

use std::time::Duration;

use fathomline_cases::{Case, ChainCase, Step, Target};

use super::child::{Child, NoReply};
use super::limits::Limits;
use crate::abilities::Abilities;
use crate::clock;
use crate::observation::{Answers, Detail, Observation};
use crate::protocol::{self, Reply};

const LONGEST_LINE: usize = 256 << 20;
/// How long a command that was only waiting for more input takes to leave.
const LEAVING_TIME: Duration = Duration::from_secs(1);

pub enum NoAnswer {
    /// At this step.
    Silent(NoReply, usize),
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
    pub fn greet(&mut self) -> Result<Abilities, NoAnswer> {
        protocol::abilities(&self.ask(protocol::HELLO.into(), 0)?.unwrap_or_default()).map_err(NoAnswer::Malformed)
    }

    pub fn observe(&mut self, case: &Case, detail: Detail) -> Result<Observation, NoAnswer> {
        let request = match case {
            Case::Tx(bytes) => Some(protocol::bytes_request("tx", bytes)),
            Case::Script(case) => protocol::script_request(case),
            Case::Block(case) => Some(protocol::block_request(case)),
            Case::Chain(case) => return Ok(Observation { steps: self.observe_chain(case, detail)?, features: vec![] }),
        };
        let answers = request.map(|request| self.answers(request, 0, case.target(), detail)).transpose()?;
        Ok(Observation { steps: vec![answers.flatten().unwrap_or_default()], features: vec![] })
    }

    fn observe_chain(&mut self, case: &ChainCase, detail: Detail) -> Result<Vec<Answers>, NoAnswer> {
        if let Some(network) = &case.start {
            *self.chain = self.ask(protocol::start_request(network), 0)?.map_or(Chain::None, |_| Chain::AtGenesis);
        }
        let mut steps = Vec::new();
        for (number, step) in case.steps.iter().enumerate() {
            // A finding's chain, which is asked for in full, is always finished.
            let is_late = number > 0 && detail != Detail::Full && self.limits.is_past_deadline();
            let chain = if is_late { Chain::None } else { *self.chain };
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
    ) -> Result<Option<Answers>, NoAnswer> {
        let words = self.ask(request, step)?;
        words.map(|words| protocol::answers(&words, target, detail)).transpose().map_err(NoAnswer::Malformed)
    }

    /// The words after `ok`, or `None` if it abstains.
    fn ask(&mut self, request: String, step: usize) -> Result<Option<String>, NoAnswer> {
        // A second reply to the last request would be taken for the reply to this one.
        if Reader::default().next_reply(&mut self.child.inbox).is_some() {
            return Err(NoAnswer::Malformed("it replied twice to one request".into()));
        }
        let (request, mut reader) = (request + "\n", Reader::default());
        let reply = self.child.exchange(request.as_bytes(), self.limits, || (), |inbox| reader.next_reply(inbox));
        let noise = reader.noise.take();
        noise.iter().for_each(|line| self.child.note_printed(format!("{line}\n").as_bytes()));
        match (reply, noise) {
            (Ok(reply), _) => reply.map_err(NoAnswer::Malformed),
            (Err(NoReply::Hang), Some(line)) if self.was_idle(reader) => Err(NoAnswer::Malformed(format!(
                "it answered `{:.40}` with `{line}`, but a reply starts with `ok` or `abstain`",
                request.trim_end()
            ))),
            (Err(no_reply), _) => Err(NoAnswer::Silent(no_reply, step)),
        }
    }

    /// Tells a command that believes it has replied from one that hangs: only the first notices the end of its input.
    fn was_idle(&mut self, mut reader: Reader) -> bool {
        self.child.dismiss();
        let limits = Limits { time: LEAVING_TIME, ..self.limits.clone() };
        self.child.exchange(&[], &limits, || (), |inbox| reader.next_reply(inbox)) == Err(NoReply::Gone)
    }
}

/// Finds the reply among a command's lines.
#[derive(Default)]
struct Reader {
    /// So many bytes of the inbox are known to hold no line end.
    searched: usize,
    /// The start of the last line that was no reply.
    noise: Option<String>,
}

impl Reader {
    /// Takes lines from `inbox` up to the first reply.
    fn next_reply(&mut self, inbox: &mut Vec<u8>) -> Option<Result<Option<String>, String>> {
        let (mut taken, mut reply) = (0, None);
        while reply.is_none()
            && let Some(found) = inbox[self.searched..].iter().position(|byte| *byte == b'\n')
        {
            self.searched += found + 1;
            let line = String::from_utf8_lossy(&inbox[taken..self.searched]);
            match Reply::of(&line) {
                Reply::Ok(words) => reply = Some(Ok(Some(words.to_owned()))),
                Reply::Abstain => reply = Some(Ok(None)),
                Reply::Noise => self.noise = Some(format!("{:.80}", line.trim())),
            }
            taken = self.searched;
        }
        inbox.drain(..taken);
        self.searched = inbox.len();
        let too_long = || Err(format!("it wrote a line of over {} MiB", LONGEST_LINE >> 20));
        reply.or_else(|| (inbox.len() > LONGEST_LINE).then(too_long))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_reply_is_found_after_any_noise_however_the_pipe_cuts_it(
            noise in prop::collection::vec(prop::collection::vec(11..=u8::MAX, 0..200), 0..5), piece in 1..50usize
        ) {
            let lines = noise.iter().map(|line| [b"#", &line[..], b"\n"].concat());
            let stream: Vec<u8> = lines.flatten().chain(*b"ok valid=1\r\n").collect();
            let (mut reader, mut inbox) = (Reader::default(), Vec::new());
            let feed = |piece: &[u8]| {
                inbox.extend(piece);
                reader.next_reply(&mut inbox)
            };
            let replies: Vec<_> = stream.chunks(piece).filter_map(feed).collect();
            prop_assert_eq!(replies, [Ok(Some("valid=1".into()))]);
            prop_assert_eq!(reader.noise.is_some(), !noise.is_empty());
        }
    }
}
