//! Jobs, on this machine or on others, share recipes through LibAFL's TCP broker. It listens on loopback alone.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::thread;
use std::time::Duration;

use libafl::corpus::InMemoryCorpus;
use libafl::events::tcp::{TcpEventBroker, TcpEventManager};
use libafl::events::{
    Event, EventConfig, EventFirer, EventManagerId, EventReceiver, EventWithStats, HasEventManagerId,
};
use libafl::executors::ExitKind;
use libafl::inputs::BytesInput;
use libafl::monitors::NopMonitor;
use libafl::state::StdState;
use libafl_bolts::ClientId;
use libafl_bolts::rands::StdRand;

use crate::books::Recipe;
use crate::engine::Tried;
use crate::{Error, corpus};

/// What a new client says first.
const NEW_CLIENT: ClientId = ClientId(u32::MAX);
const MOST_CLIENTS: u32 = 1 << 20;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// Starts a broker for this process's own jobs. It runs until the process ends.
pub fn private_broker() -> Result<SocketAddr, Error> {
    let (listener, address) = bind(0)?;
    listener.set_nonblocking(true).map_err(failed("start", address))?;
    silence_lost_connections();
    thread::spawn(|| TcpEventBroker::<BytesInput, _>::with_listener(listener, NopMonitor::new()).broker_loop().is_ok());
    Ok(address)
}

/// Starts a broker that other processes can join. Port 0 is any free one.
///
/// LibAFL's broker dies of a connection that is not a client's, such as a check whether the port is open. So it
/// stays on a port of its own, and only clients are passed on to it.
pub fn host_broker(port: u16) -> Result<SocketAddr, Error> {
    let (listener, address) = bind(port)?;
    let broker = private_broker()?;
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            thread::spawn(move || relay(&client, broker));
        }
    });
    Ok(address)
}

fn failed(action: &'static str, address: SocketAddr) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Broker { action, address, cause }
}

fn bind(port: u16) -> Result<(TcpListener, SocketAddr), Error> {
    let wanted = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let listener = TcpListener::bind(wanted).map_err(failed("start", wanted))?;
    let address = listener.local_addr().map_err(failed("start", wanted))?;
    Ok((listener, address))
}

fn relay(mut client: &TcpStream, broker: SocketAddr) -> io::Result<()> {
    let mut greeting = [0; 4];
    client.read_exact(&mut greeting)?;
    if greeting == NEW_CLIENT.0.to_le_bytes() {
        let mut broker = &TcpStream::connect(broker)?;
        broker.write_all(&greeting)?;
        let pass =
            |mut from: &TcpStream, mut to: &TcpStream| io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both));
        thread::scope(|scope| {
            scope.spawn(|| pass(client, broker));
            pass(broker, client)
        })?;
    }
    Ok(())
}

/// LibAFL would wait for ever on a port where something else listens, and panic at a tunnel that leads nowhere.
fn knock(address: SocketAddr) -> io::Result<()> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(HANDSHAKE_TIME))?;
    stream.write_all(&NEW_CLIENT.0.to_le_bytes())?;
    let mut number = [0; 4];
    let answered = stream.read_exact(&mut number).is_ok() && u32::from_le_bytes(number) < MOST_CLIENTS;
    answered.then_some(()).ok_or(io::Error::other("no broker answers there"))
}

/// LibAFL panics when the other end has gone, which for us is ordinary.
fn silence_lost_connections() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let others = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !panic.location().is_some_and(|place| place.file().ends_with("events/tcp.rs")) {
                others(panic);
            }
        }));
    });
}

/// A message is a corpus entry, or empty from a job that asks for the others' corpus.
type Messages = StdState<InMemoryCorpus<BytesInput>, BytesInput, StdRand, InMemoryCorpus<BytesInput>>;
type Manager = TcpEventManager<(), BytesInput, Messages>;

pub enum Message {
    Recipe(Recipe),
    Newcomer,
}

/// One job's connection. A job that has none, or has lost it, goes on alone.
#[derive(Default)]
pub struct Peers {
    link: Option<(Manager, Messages)>,
    pub lost: bool,
}

impl Peers {
    pub fn connect(address: SocketAddr) -> Result<Self, Error> {
        silence_lost_connections();
        knock(address).map_err(failed("join", address))?;
        let manager = TcpEventManager::builder().build_from_client(&address, NEW_CLIENT, EventConfig::AlwaysUnique)?;
        let state =
            StdState::new(StdRand::with_seed(0), InMemoryCorpus::new(), InMemoryCorpus::new(), &mut (), &mut ())?;
        Ok(Self { link: Some((manager, state)), lost: false })
    }

    /// Unique among the jobs of one broker.
    pub fn number(&self) -> u64 {
        self.link.as_ref().map(|(manager, _)| manager.mgr_id()).map_or(0, |EventManagerId(number)| number as u64)
    }

    pub fn share(&mut self, recipe: &Recipe) {
        self.send(corpus::encode(recipe));
    }

    pub fn ask_for_corpus(&mut self) {
        self.send(Vec::new());
    }

    pub fn receive(&mut self) -> Option<Message> {
        loop {
            let (event, _) = self.on_link(|manager, state| manager.try_receive(state))??;
            if let (Event::NewTestcase { input, .. }, _) = event.into_parts() {
                let bytes = input.into_inner();
                if bytes.is_empty() {
                    return Some(Message::Newcomer);
                }
                if let Ok(recipe) = corpus::decode(&bytes) {
                    return Some(Message::Recipe(recipe));
                }
            }
        }
    }

    fn send(&mut self, bytes: Vec<u8>) {
        let event = Event::NewTestcase {
            input: BytesInput::new(bytes),
            observers_buf: None,
            exit_kind: ExitKind::Ok,
            corpus_size: 0,
            client_config: EventConfig::AlwaysUnique,
            forward_id: None,
        };
        self.on_link(|manager, state| manager.fire(state, EventWithStats::with_current_time(event, 0)));
    }

    fn on_link<T>(&mut self, act: impl FnOnce(&mut Manager, &mut Messages) -> Result<T, libafl::Error>) -> Option<T> {
        let (manager, state) = self.link.as_mut()?;
        let done = panic::catch_unwind(AssertUnwindSafe(|| act(manager, state))).ok().and_then(Result::ok);
        if done.is_none() {
            (self.link, self.lost) = (None, true);
        }
        done
    }
}

impl<S> EventFirer<Tried, S> for Peers {
    fn fire(&mut self, _: &mut S, event: EventWithStats<Tried>) -> Result<(), libafl::Error> {
        if let Event::NewTestcase { input, .. } = event.event() {
            self.share(&input.recipe);
        }
        Ok(())
    }

    fn should_send(&self) -> bool {
        self.link.is_some()
    }
}
