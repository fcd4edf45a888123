//! The real chain data in `../shared`.

use std::path::{Path, PathBuf};

/// The folder, or nothing after a notice that it is missing. In CI nothing may be skipped.
pub fn folder() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/bitcoin");
    if !folder.is_dir() {
        let notice = format!(
            "{} is skipped: ../shared/data/bitcoin is missing\n",
            std::thread::current().name().unwrap_or("a test")
        );
        assert!(std::env::var_os("CI").is_none(), "{notice}");
        // Not `eprintln!`, which the test harness would swallow.
        let _ = std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes());
    }
    folder.is_dir().then_some(folder)
}
