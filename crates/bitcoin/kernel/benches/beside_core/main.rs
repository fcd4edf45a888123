//! Times the model's shared library beside Bitcoin Core, both through the C interface, and compares peak memory.
//!
//! An argument keeps only the workloads whose name contains it.

#[path = "../../tests/model/support/mod.rs"]
mod support;
mod synthetic;
mod workloads;

use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use support::Kernel;
use workloads::{WORKLOADS, Workload};

const ROUNDS: usize = 11;
const LEAST_SAMPLE: Duration = Duration::from_millis(20);

fn main() {
    let arguments: Vec<String> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, side, name] = &arguments[..]
        && flag == "--peak"
    {
        return println!("{}", peak_kib(side, name));
    }
    let (core, model) = (Kernel::core(), model());
    println!("| Workload | Core | Model | Speed-up | Core's peak | Model's peak |\n|---|--:|--:|--:|--:|--:|");
    for (name, prepare) in WORKLOADS.iter().filter(|(name, _)| arguments.iter().all(|word| name.contains(word))) {
        let Some(workload) = prepare() else { continue };
        let rounds: Vec<[f64; 2]> =
            (0..ROUNDS).map(|_| [core, model].map(|kernel| sample(&workload, kernel))).collect();
        let [core_time, model_time] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])) * 1e3);
        let ratio = median(rounds.iter().map(|[core, model]| core / model));
        let [core_peak, model_peak] = ["core", "model"].map(|side| peak_in_child(side, name) / 1024.0);
        println!(
            "| {name} | {core_time:.2} ms | {model_time:.2} ms | {ratio:.2}x | {core_peak:.1} MiB | {model_peak:.1} MiB |"
        );
    }
}

fn model() -> Kernel {
    let model = Kernel::library();
    call!(model, logging_disable());
    model
}

/// The CPU time of this process, user and system.
fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the clock exists, and `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = cpu_time();
    work();
    cpu_time() - start
}

/// Seconds for one run.
fn sample(workload: &Workload, kernel: Kernel) -> f64 {
    let (mut total, mut runs) = (Duration::ZERO, 0);
    while total < LEAST_SAMPLE && runs < 50 {
        total += workload(kernel);
        runs += 1;
    }
    total.as_secs_f64() / f64::from(runs)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn peak_in_child(side: &str, name: &str) -> f64 {
    let output = Command::new(env::current_exe().unwrap()).args(["--peak", side, name]).output().unwrap();
    String::from_utf8_lossy(&output.stdout).trim().parse().unwrap_or(f64::NAN)
}

/// How far one run raises the resident memory of a fresh process, on Linux. The pages of the code are left out.
fn peak_kib(side: &str, name: &str) -> u64 {
    let status = |field: &str| -> u64 {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.trim_end_matches("kB").trim().parse().unwrap()
    };
    let kernel = if side == "core" { Kernel::core() } else { model() };
    let workload = WORKLOADS.iter().find(|(known, _)| *known == name).and_then(|(_, prepare)| prepare()).unwrap();
    // Memory that the preparation freed would otherwise be used again unseen.
    #[cfg(target_env = "gnu")]
    // SAFETY: it has no precondition.
    unsafe {
        libc::malloc_trim(0)
    };
    fs::write("/proc/self/clear_refs", "5").unwrap();
    let before = status("RssAnon:");
    workload(kernel);
    status("VmHWM:").saturating_sub(status("RssFile:") + before)
}
