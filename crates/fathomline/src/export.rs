//! `fathomline export`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueHint};
use fathomline_evidence::form::words::counted;
use fathomline_evidence::{Instrument, SCHEMA, SavedFinding};
use fathomline_fuzz::{Blocks, Vectors};
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::session::Session;

const AFTER_HELP: &str = "\
Examples:
  fathomline export fathomline-out/findings/*.json

It writes to OUT/export: tx_valid.json, tx_invalid.json, script_assets_test.json, and for each chain or block
NAME.hex with NAME.expected. Exits 3 if no format can express some finding.";

/// Write Bitcoin findings as test vectors in Bitcoin Core's formats
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct Export {
    /// Files from the findings/ folder of `fuzz` or `rules`
    #[arg(required = true, value_name = "FINDING.json", value_hint = ValueHint::FilePath)]
    findings: Vec<PathBuf>,
}

impl Export {
    pub fn execute(&self, session: &Session) -> Result<Exit> {
        let (mut all, mut files, mut left_out) = (Vectors::default(), Vec::new(), Vec::new());
        for path in &self.findings {
            let Vectors { tx_valid, tx_invalid, script_assets, blocks } = vectors(path)?;
            if tx_valid.is_empty() && tx_invalid.is_empty() && script_assets.is_empty() && blocks.is_none() {
                left_out.push(format!(
                    "{}: no format can hold its case, which does not parse or fits no block",
                    path.display()
                ));
            }
            all.tx_valid.extend(tx_valid);
            all.tx_invalid.extend(tx_invalid);
            all.script_assets.extend(script_assets);
            files.extend(blocks.into_iter().flat_map(|blocks| block_files(path, &blocks)));
        }
        // Each of these is written even if it is empty, so that none is left from an earlier export.
        let lists = [
            ("tx_valid.json", all.tx_valid),
            ("tx_invalid.json", all.tx_invalid),
            ("script_assets_test.json", all.script_assets),
        ];
        files.splice(..0, lists.map(|(name, rows)| json_file(name, &rows)));

        let (folder, mut text, mut written) = (session.options.out.join("export"), String::new(), Vec::new());
        for File { name, content, holds } in files {
            let path = folder.join(name);
            let saved = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, content));
            saved.with_context(|| format!("cannot write {}", path.display()))?;
            text += &format!("{}: {holds}\n", path.display());
            written.push(path.display().to_string());
        }
        text.extend(left_out.iter().map(|why| format!("left out {why}\n")));
        session.answer(&text, &json!({ "schema": SCHEMA, "files": written, "incomplete": left_out }))?;
        Ok(if left_out.is_empty() { Exit::Clean } else { Exit::Incomplete })
    }
}

fn vectors(path: &Path) -> Result<Vectors> {
    let saved = SavedFinding::load(path)?;
    ensure!(
        saved.instrument != Instrument::Audit,
        "{} comes from an audit, and only Bitcoin findings can be exported",
        path.display()
    );
    fathomline_fuzz::export(&saved.finding).with_context(|| format!("cannot export {}", path.display()))
}

struct File {
    name: String,
    content: String,
    holds: String,
}

/// A row a line, as in Core's files.
fn json_file(name: &str, rows: &[Value]) -> File {
    let is_comment = |row: &&Value| row[0].is_string();
    let holds = counted(rows.len() - rows.iter().filter(is_comment).count(), "vector");
    let lines: Vec<String> = rows.iter().map(|row| format!("\n{row}")).collect();
    File { name: name.into(), content: format!("[{}\n]\n", lines.join(",")), holds }
}

fn block_files(finding: &Path, Blocks { network, is_chain, steps }: &Blocks) -> [File; 2] {
    let stem = finding.file_stem().unwrap_or_default().to_string_lossy();
    let place = if *is_chain { "to submit in order from the genesis block of" } else { "to check without a chain, on" };
    let verdict = |accepted| if accepted { "accepted\n" } else { "refused\n" };
    [
        File {
            name: format!("{stem}.hex"),
            content: steps.iter().flat_map(|(block, _)| [block, "\n"]).collect(),
            holds: format!("{}, {place} {network}", counted(steps.len(), "block")),
        },
        File {
            name: format!("{stem}.expected"),
            content: steps.iter().map(|(_, accepted)| verdict(*accepted)).collect(),
            holds: "Core's verdict on each".into(),
        },
    ]
}
