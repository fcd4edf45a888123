//! Feedback from a library that was built with `-fsanitize-coverage`. The program exports these hooks to it.

use std::slice;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use fathomline_probe::{Detail, MODEL_FEATURES};

const EDGES: usize = 1 << 20;
/// How many new edges one case can report. Any more are reported by the next.
const QUEUE: usize = 1 << 14;

static SEEN: [AtomicBool; EDGES] = [const { AtomicBool::new(false) }; EDGES];
static NEW: [AtomicU32; QUEUE] = [const { AtomicU32::new(0) }; QUEUE];
static NEW_COUNT: AtomicU32 = AtomicU32::new(0);
static GUARDS: AtomicU32 = AtomicU32::new(0);
static COUNTERS: Mutex<Vec<&[AtomicU8]>> = Mutex::new(Vec::new());

#[inline]
fn reach(edge: usize) {
    let edge = edge % EDGES;
    if !SEEN[edge].load(Relaxed)
        && let Some(slot) = NEW.get(NEW_COUNT.fetch_add(1, Relaxed) as usize)
    {
        SEEN[edge].store(true, Relaxed);
        slot.store(edge as u32, Relaxed);
    }
}

/// Adds the edges that the last case was the first to reach.
pub fn collect(detail: Detail, features: &mut Vec<u32>) {
    let mut first = 0;
    for counters in COUNTERS.lock().iter().flat_map(|regions| regions.iter()) {
        for (edge, counter) in counters.iter().enumerate().filter(|(_, counter)| counter.load(Relaxed) != 0) {
            counter.store(0, Relaxed);
            reach(first + edge);
        }
        first += counters.len();
    }
    let new = NEW[..QUEUE.min(NEW_COUNT.swap(0, Relaxed) as usize)].iter().map(|edge| edge.load(Relaxed));
    match detail {
        Detail::Feedback => features.extend(new.map(|edge| MODEL_FEATURES + edge)),
        Detail::Brief | Detail::Full => new.for_each(|edge| SEEN[edge as usize].store(false, Relaxed)),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_trace_pc_guard_init(start: *mut u32, end: *mut u32) {
    // SAFETY: the compiler passes the bounds of the library's guards, before any of its code runs.
    let guards = unsafe { slice::from_raw_parts_mut(start, end.offset_from_unsigned(start)) };
    guards.iter_mut().filter(|guard| **guard == 0).for_each(|guard| *guard = GUARDS.fetch_add(1, Relaxed) + 1);
}

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_pc_guard(guard: &u32) {
    reach(*guard as usize);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_8bit_counters_init(start: *const AtomicU8, end: *const AtomicU8) {
    // SAFETY: the compiler passes the bounds of the library's counters, and the library is never unloaded.
    let counters = unsafe { slice::from_raw_parts(start, end.offset_from_unsigned(start)) };
    if let Ok(mut regions) = COUNTERS.lock()
        && regions.iter().all(|known| known.as_ptr() != start)
    {
        regions.push(counters);
    }
}

/// GCC's only form. The edge is the address that the call returns to, which stable Rust can reach only in assembly.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(no_mangle)]
#[unsafe(naked)]
extern "C" fn __sanitizer_cov_trace_pc() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("mov rdi, [rsp]", "jmp {}", sym reach_address);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("mov x0, x30", "b {}", sym reach_address);
}

/// Addresses count from the first one's page, because the library lies somewhere else in each process.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
extern "C" fn reach_address(address: usize) {
    static ORIGIN: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    let offset = address.wrapping_sub(*ORIGIN.get_or_init(|| address & !0xfff));
    reach((offset as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).unbounded_shr(u64::BITS - EDGES.ilog2()) as usize);
}

/// A library built for libFuzzer calls these too, and would not load without them.
macro_rules! ignored {
    ($($hook:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $hook() {}
    )*};
}

ignored! {
    __sanitizer_cov_pcs_init __sanitizer_cov_trace_pc_indir __sanitizer_cov_trace_switch
    __sanitizer_cov_trace_cmp1 __sanitizer_cov_trace_cmp2 __sanitizer_cov_trace_cmp4 __sanitizer_cov_trace_cmp8
    __sanitizer_cov_trace_const_cmp1 __sanitizer_cov_trace_const_cmp2 __sanitizer_cov_trace_const_cmp4
    __sanitizer_cov_trace_const_cmp8 __sanitizer_cov_trace_cmpf __sanitizer_cov_trace_cmpd
    __sanitizer_cov_trace_div4 __sanitizer_cov_trace_div8 __sanitizer_cov_trace_gep
}

// Such a library also keeps its deepest stack address in a thread-local word, which stable Rust cannot export.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
std::arch::global_asm!(
    ".pushsection .tbss.__sancov_lowest_stack, \"awT\", %nobits",
    ".globl __sancov_lowest_stack",
    ".type __sancov_lowest_stack, %tls_object",
    ".balign 8",
    "__sancov_lowest_stack: .zero 8",
    ".popsection",
);
