//! Campaigns that are interrupted, killed, short of disk, or joined by another.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::{Ended, Place, wait_until};

/// Ends a campaign that a failed test has left running.
struct Running(Option<Child>);

impl Running {
    fn start(place: &Place, options: &str) -> Self {
        let mut command =
            place.command(&format!("fathomline fuzz --out out --format json --jobs 1 --time 600 {options}"));
        Self(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    fn signal(mut self, name: &str) -> Ended {
        let child = self.0.take().unwrap();
        assert!(Command::new("sh").arg("-c").arg(format!("kill -s {name} {}", child.id())).status().unwrap().success());
        child.wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.as_mut().map(|child| child.kill().and_then(|()| child.wait()));
    }
}

#[test]
fn ctrl_c_gives_an_incomplete_report_and_keeps_the_corpus() {
    let place = Place::new();
    let running = Running::start(&place, "");
    wait_until(|| !place.files("out/corpus/tx").is_empty());
    let ended = running.signal("INT").exits(3).says("interrupted");
    assert_eq!(ended.count("tx", "corpus"), place.files("out/corpus/tx").len() as u64);
    assert!(place.files("scratch").is_empty());
}

#[test]
fn a_kill_loses_no_finding_or_corpus_entry_and_leaves_no_folder() {
    let place = Place::new();
    let running = Running::start(&place, "--subject model:drop=tx-has-outputs --target tx --target chain");
    wait_until(|| !place.files("out/findings").is_empty() && !place.files("out/corpus/tx").is_empty());
    running.signal("KILL");
    wait_until(|| place.files("scratch").is_empty());
    place.replay("").exits(1);
    let again = place.fuzz("--target tx --runs 600").exits(0);
    assert_eq!(again.json["notes"], serde_json::json!([]));
}

#[test]
fn too_little_room_for_a_chain_makes_the_run_incomplete() {
    let ended = Place::new().run("ulimit -f 4096; fathomline fuzz --format json --jobs 1 --runs 200").exits(3);
    assert!(ended.titles().is_empty());
    assert_eq!(ended.says("the disk is full").json["cases"], 200);
}

#[test]
fn a_chain_that_cannot_be_written_is_a_difference_only_if_it_is_the_subjects_alone_and_repeats() {
    for (fault, reference, status) in
        [("full-once", "core", 3), ("never-opens", "kernel.so", 3), ("never-opens", "core", 1)]
    {
        let place = Place::with_faults(fault).with_kernel(&[]);
        place.fuzz(&format!("--subject kernel.so --reference {reference} --target chain --runs 8")).exits(status);
    }
}

#[test]
fn a_second_process_joins_through_the_broker_and_outlives_it() {
    let (host, guest) = (Place::new(), Place::new());
    let mut hosting = Running::start(&host, "--target tx --broker");
    let mut line = String::new();
    BufReader::new(hosting.0.as_mut().unwrap().stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    let port: u16 = line.split_whitespace().last().unwrap().parse().unwrap();
    assert!(line.contains(&format!("127.0.0.1:{port}")));
    // Neither a look at the port nor a client of another kind harms the broker.
    drop(TcpStream::connect(("127.0.0.1", port)).unwrap());
    TcpStream::connect(("127.0.0.1", port)).unwrap().write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();

    wait_until(|| host.files("out/corpus/tx").len() > 60);
    let joining = Running::start(&guest, &format!("--target tx --join {port}"));
    let names = |place: &Place| {
        place.files("out/corpus/tx").iter().map(|file| file.file_name().unwrap().to_owned()).collect::<Vec<_>>()
    };
    wait_until(|| names(&guest).iter().filter(|name| host.path("out/corpus/tx").join(name).exists()).count() > 3);
    hosting.signal("TERM").exits(3);
    let before = names(&guest).len();
    wait_until(|| names(&guest).len() > before);
    joining.signal("INT").exits(3).says("recipes from other jobs");
}

#[test]
fn joining_where_no_broker_answers_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    Place::new().fuzz(&format!("--runs 10 --join {port}")).exits(2).says("cannot join a broker at 127.0.0.1");
}
