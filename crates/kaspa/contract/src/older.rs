//! The edits that bring a contract from SilverScript's older syntax to version 1.0.1.

/// The older spelling, and what takes its place.
const SPELLINGS: [(&str, &str); 9] = [
    ("entrypoint function", "`entry`"),
    ("byte[34]", "`byte[36]`"),
    ("byte[35]", "`byte[37]`"),
    ("this.age ", "`this.ageDaa`"),
    ("checkDataSig", "`checkMsgSig`"),
    ("lockingBytecode", "`scriptPubKey`"),
    ("tx.locktime", "`OpTxLockTime()`, or the check `tx.daa >= …`"),
    ("silverscript ^1.", "`pragma silverscript ^0.1.0;`"),
    ("silverscript 1.", "`pragma silverscript ^0.1.0;`"),
];

/// Whether a line has `{ name:` straight after a sign, where a struct's type name belongs.
fn has_bare_struct(source: &str, brace: usize) -> bool {
    let before = source[..brace].trim_end();
    let first =
        source[brace + 1..].trim_start().trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    first.starts_with(':') && (before.ends_with([',', '(', '=', ';', '{', '[']) || before.ends_with("return"))
}

/// Every edit that `source` seems to need, given that the compiler refused it with `complaint`.
pub fn edits(source: &str, complaint: &str) -> Vec<String> {
    let line = |offset: usize| source[..offset].matches('\n').count() + 1;
    let spellings = SPELLINGS.iter().filter_map(|(old, new)| {
        let at = line(source.find(old)?);
        Some(format!("line {at}: `{}` is the older SilverScript syntax; version 1.0.1 has {new}", old.trim()))
    });
    let bare = source.match_indices('{').map(|found| found.0).find(|&brace| has_bare_struct(source, brace));
    let bare =
        bare.map(|at| format!("line {}: a struct literal needs its type's name, as in `State {{ … }}`", line(at)));
    let lacks_temporal = complaint.contains("temporal") || !source.contains("temporal") && !source.contains("date(");
    let time = source.find("tx.time").filter(|_| lacks_temporal).map(|at| {
        format!(
            "line {}: `tx.time` takes a `temporal`; declare the bound so, or write `tx.daa` for a DAA score",
            line(at)
        )
    });
    spellings.chain(bare).chain(time).collect()
}
