//! What a process and its descendants use, as Linux tells it. Elsewhere all of it is zero.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

/// Resident memory is measured, and not address space, of which Go, Java and the sanitizers reserve terabytes.
pub fn peak_kibibytes(process: u32) -> u64 {
    sum(process, "status", |status| status.split_once("VmHWM:")?.1.split_whitespace().next())
}

/// For how long they could have run, while others had the cores.
pub fn time_without_a_core(process: u32) -> Duration {
    Duration::from_nanos(sum(process, "schedstat", |figures| figures.split_whitespace().nth(1)))
}

fn sum(process: u32, file: &str, figure: fn(&str) -> Option<&str>) -> u64 {
    let read = |file: &str| fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    let own = figure(&read(file)).and_then(|figure| figure.parse().ok()).unwrap_or(0);
    own + children(process).into_iter().map(|child| sum(child, file, figure)).sum::<u64>()
}

fn children(process: u32) -> Vec<u32> {
    let listed = fs::read_to_string(format!("/proc/{process}/task/{process}/children")).unwrap_or_default();
    listed.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// Whether it or a descendant listens on this TCP port. `None` if the system does not tell.
pub fn listens_on(process: u32, port: u16) -> Option<bool> {
    const LISTENING: &str = "0A";
    let tables = fs::read_to_string("/proc/net/tcp").ok()? + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let socket = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTENING, _, _, _, _, _, inode, ..] if local.ends_with(&format!(":{port:04X}")) => {
            Some(PathBuf::from(format!("socket:[{inode}]")))
        }
        _ => None,
    };
    let sockets: Vec<PathBuf> = tables.lines().filter_map(socket).collect();
    Some(!sockets.is_empty() && holds_any(process, &sockets))
}

fn holds_any(process: u32, files: &[PathBuf]) -> bool {
    let mut open = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    open.any(|entry| fs::read_link(entry.path()).is_ok_and(|file| files.contains(&file)))
        || children(process).into_iter().any(|child| holds_any(child, files))
}
