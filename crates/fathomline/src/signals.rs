//! Stopping at the user's request, with a report of the work done so far.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

/// The status that a shell gives a process that Ctrl-C killed.
const INTERRUPTED_TWICE: i32 = 130;

/// From now on Ctrl-C or a request to terminate sets the flag, and a second Ctrl-C ends the process.
pub fn catch(interrupted: &Arc<AtomicBool>) -> io::Result<()> {
    flag::register_conditional_shutdown(SIGINT, INTERRUPTED_TWICE, Arc::clone(interrupted))?;
    flag::register(SIGINT, Arc::clone(interrupted))?;
    flag::register(SIGTERM, Arc::clone(interrupted))?;
    // A limit on file size then fails a write, as a full disk does.
    flag::register(SIGXFSZ, Arc::default())?;
    Ok(())
}
