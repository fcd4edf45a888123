//! Threads with room for the compiler and for terms, both of which recurse.

use std::sync::Mutex;
use std::thread::{self, Scope, ScopedJoinHandle};

const STACK: usize = 256 << 20;

fn spawn<'s, T: Send + 's>(scope: &'s Scope<'s, '_>, job: impl FnOnce() -> T + Send + 's) -> ScopedJoinHandle<'s, T> {
    thread::Builder::new().stack_size(STACK).spawn_scoped(scope, job).expect("the system starts a thread")
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub fn with_deep_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| join(spawn(scope, job)))
}

/// `job` of each item, in their order, on up to `threads` threads.
pub fn each<I: Sync, T: Send>(threads: usize, items: &[I], job: impl Fn(&I) -> T + Sync) -> Vec<T> {
    if threads < 2 || items.len() < 2 {
        return items.iter().map(job).collect();
    }
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().expect("taking an item cannot panic").next();
    let work = || std::iter::from_fn(next).map(|(index, item)| (index, job(item))).collect::<Vec<_>>();
    let mut results: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..threads.min(items.len())).map(|_| spawn(scope, work)).collect();
        threads.into_iter().flat_map(join).collect()
    });
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
