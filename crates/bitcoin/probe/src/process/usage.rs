//! What a process and its descendants use, as Linux tells it. Elsewhere all of it is zero.

use std::fs;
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
    let children = read(&format!("task/{process}/children"));
    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
    own + children.map(|child| sum(child, file, figure)).sum::<u64>()
}
