//! A worker's folder, which is removed however the worker or this process ends.

use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use rustix::process::{Resource, getrlimit};

use crate::error::Error;

/// Core refuses to write with under 50 MiB free, and takes its files 16 MiB at a time.
const LEAST_ROOM: u64 = 128 << 20;

/// Reads the worker's process group, a line each time it changes. The input ends when we do, even by SIGKILL.
const WATCHDOG: &str = r#"trap '' HUP INT TERM
while read -r line; do group=$line; done
[ -z "$group" ] || kill -s KILL -- "-$group"
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;

pub struct Scratch {
    path: PathBuf,
    watchdog: Child,
}

impl Scratch {
    pub fn create() -> Result<Self, Error> {
        let root = root();
        let folder = tempfile::Builder::new().prefix("fathomline-").tempdir_in(&root);
        let folder = folder.map_err(|cause| Error::Scratch { path: root, cause })?;
        let mut watchdog = Command::new("/bin/sh");
        watchdog
            .args(["-c", WATCHDOG, "fathomline-watchdog"])
            .arg(folder.path())
            .env("PATH", "/usr/bin:/bin")
            .process_group(0);
        let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self { watchdog: watchdog.map_err(Error::Process)?, path: folder.keep() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn unusable(&self, cause: io::Error) -> Error {
        Error::Scratch { path: self.path.clone(), cause }
    }

    /// Names the process group that must not outlive us.
    pub fn guard(&mut self, group: Option<u32>) {
        let line = group.map_or("\n".into(), |group| format!("{group}\n"));
        // Without a watchdog we still clean up after every ending that we live to see.
        let _ = self.watchdog.stdin.as_mut().map(|input| input.write_all(line.as_bytes()));
    }

    /// Removes the chains that a dead worker has left.
    pub fn sweep(&self) {
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }

    pub fn check_room(&self) -> Result<(), Error> {
        let largest_file = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        match room(&self.path) {
            Ok(room) if room.min(largest_file) >= LEAST_ROOM => Ok(()),
            Ok(_) => {
                let cause = format!("the disk is full: a chain needs room for {} MiB", LEAST_ROOM >> 20);
                Err(self.unusable(io::Error::new(ErrorKind::StorageFull, cause)))
            }
            Err(cause) => Err(self.unusable(cause)),
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
        let _ = self.watchdog.wait();
    }
}

fn room(path: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(path)?;
    Ok(if disk.f_files > 0 && disk.f_favail < 100 { 0 } else { disk.f_bavail.saturating_mul(disk.f_frsize) })
}

/// Memory, where there is plenty: kernels sync their block files, and on a disk that takes most of a chain's time.
fn root() -> PathBuf {
    let memory = Path::new("/dev/shm");
    let writable = rustix::fs::access(memory, rustix::fs::Access::WRITE_OK).is_ok();
    let suits = env::var_os("TMPDIR").is_none() && writable && room(memory).is_ok_and(|room| room >= 16 * LEAST_ROOM);
    if suits { memory.into() } else { env::temp_dir() }
}
