//! Exports the coverage hooks, so that a kernel built with `-fsanitize-coverage` finds them when it is loaded,
//! and keeps Bitcoin Core from seeding its random numbers before they are needed.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Only these: an exported `btck_*` name would take the place of a loaded library's own.
    if env::var_os("CARGO_FEATURE_BITCOIN").is_some() && env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        for hooks in ["__sanitizer_cov_*", "__sancov_lowest_stack"] {
            println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={hooks}");
        }
        println!("cargo::rustc-link-arg-bins=-Wl,--wrap=_Z10RandomInitv");
    }
}
