//! Processes, on this machine or on others, share recipes through LibAFL's TCP broker. It listens on loopback alone.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Once;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{panic, thread};

use libafl::corpus::InMemoryCorpus;
use libafl::events::tcp::{TcpEventBroker, TcpEventManager};
use libafl::events::{Event, EventConfig, EventFirer, EventReceiver, EventWithStats};
use libafl::executors::ExitKind;
use libafl::inputs::BytesInput;
use libafl::monitors::NopMonitor;
use libafl::state::StdState;
use libafl_bolts::ClientId;
use libafl_bolts::rands::StdRand;

use crate::error::Error;

/// What a new client says first.
const NEW_CLIENT: ClientId = ClientId(u32::MAX);
const MOST_CLIENTS: u32 = 1 << 20;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// It runs until the process ends.
fn private_broker() -> Result<SocketAddr, Error> {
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
/// So we ask first, and get a number that the broker gives to no other.
fn knock(address: SocketAddr) -> io::Result<u32> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(HANDSHAKE_TIME))?;
    stream.write_all(&NEW_CLIENT.0.to_le_bytes())?;
    let mut number = [0; 4];
    let answered = stream.read_exact(&mut number).is_ok() && u32::from_le_bytes(number) < MOST_CLIENTS;
    answered.then_some(u32::from_le_bytes(number)).ok_or(io::Error::other("no broker answers there"))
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

/// Gives this process's number among the broker's clients, and the thread that holds the connection. LibAFL's calls
/// block, and a job must never wait for a peer.
pub fn join(
    address: SocketAddr,
    outgoing: Receiver<Vec<u8>>,
    incoming: Vec<SyncSender<Vec<u8>>>,
) -> Result<(u32, JoinHandle<()>), Error> {
    silence_lost_connections();
    let number = knock(address).map_err(failed("join", address))?;
    Ok((number, thread::spawn(move || drop(carry(address, &outgoing, &incoming)))))
}

/// Passes messages both ways, until the jobs or the broker have gone.
fn carry(
    address: SocketAddr,
    outgoing: &Receiver<Vec<u8>>,
    incoming: &[SyncSender<Vec<u8>>],
) -> Result<(), libafl::Error> {
    let mut manager: Manager =
        TcpEventManager::builder().build_from_client(&address, NEW_CLIENT, EventConfig::AlwaysUnique)?;
    let state =
        &mut StdState::new(StdRand::with_seed(0), InMemoryCorpus::new(), InMemoryCorpus::new(), &mut (), &mut ())?;
    loop {
        // Only a call that finds nothing leaves the socket blocking again, as sending needs it.
        while let Some((event, _)) = manager.try_receive(state)? {
            if let (Event::NewTestcase { input, .. }, _) = event.into_parts() {
                incoming.iter().for_each(|job| drop(job.try_send(input.as_ref().clone())));
            }
        }
        let input = match outgoing.recv_timeout(POLL_INTERVAL) {
            Ok(bytes) => BytesInput::new(bytes),
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        };
        let event = Event::NewTestcase {
            input,
            observers_buf: None,
            exit_kind: ExitKind::Ok,
            corpus_size: 0,
            client_config: EventConfig::AlwaysUnique,
            forward_id: None,
        };
        manager.fire(state, EventWithStats::with_current_time(event, 0))?;
    }
}
