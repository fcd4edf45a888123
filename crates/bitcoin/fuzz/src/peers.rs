//! The other jobs that one job shares recipes with: those of its process over channels, and the rest through a broker.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;

use crate::error::Error;
use crate::generators::Recipe;
use crate::options::Broker;
use crate::{broker, corpus};

/// More messages than this are dropped, so that memory stays flat behind a stalled peer.
const MOST_WAITING: usize = 1 << 16;

pub enum Message {
    Recipe(Recipe),
    /// A process has joined, and asks for the corpus.
    Newcomer,
}

/// A message is a corpus entry, or empty from a newcomer.
pub struct Peers {
    others: Vec<SyncSender<Vec<u8>>>,
    inbox: Receiver<Vec<u8>>,
    connection: Option<Arc<(u32, JoinHandle<()>)>>,
}

impl Peers {
    /// One for each job.
    pub fn link(jobs: usize, broker: Option<Broker>) -> Result<Vec<Self>, Error> {
        let (mut senders, inboxes): (Vec<_>, Vec<_>) = (0..jobs).map(|_| mpsc::sync_channel(MOST_WAITING)).unzip();
        let mut connection = None;
        if let Some(Broker::Hosted(address) | Broker::Joined(address)) = broker {
            let (to_broker, outgoing) = mpsc::sync_channel(MOST_WAITING);
            connection = Some(Arc::new(broker::join(address, outgoing, senders.clone())?));
            senders.push(to_broker);
        }
        let peers = |(own, inbox)| {
            let others = senders.iter().enumerate().filter(|(at, _)| *at != own).map(|(_, sender)| sender.clone());
            Self { others: others.collect(), inbox, connection: connection.clone() }
        };
        Ok(inboxes.into_iter().enumerate().map(peers).collect())
    }

    /// Unique among the processes of one broker.
    pub fn process_number(&self) -> u64 {
        self.connection.as_ref().map_or(0, |connection| connection.0.into())
    }

    pub fn is_lost(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.1.is_finished())
    }

    pub fn has_any(&self) -> bool {
        !self.others.is_empty()
    }

    pub fn share(&self, recipe: &Recipe) {
        if self.has_any() {
            self.send(&corpus::encode(recipe));
        }
    }

    pub fn ask_for_corpus(&self) {
        self.send(&[]);
    }

    pub fn receive(&self) -> Option<Message> {
        let read = |bytes: Vec<u8>| {
            if bytes.is_empty() { Some(Message::Newcomer) } else { corpus::decode(&bytes).ok().map(Message::Recipe) }
        };
        self.inbox.try_iter().find_map(read)
    }

    fn send(&self, message: &[u8]) {
        self.others.iter().for_each(|other| drop(other.try_send(message.to_vec())));
    }
}
