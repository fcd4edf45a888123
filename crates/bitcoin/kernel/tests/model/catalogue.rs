//! `docs/rules.md` is generated from the model.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;

use fathomline_consensus::{Family, Quirk, Rule};

fn catalogue() -> Result<String, std::fmt::Error> {
    let mut page = format!(
        "# The rules of the model\n\n\
         The model refuses a transaction, header or block only through one of these {} rules. `explain`, `rules` and \
         `fuzz`\nname them by their id. A rule with a unit is numeric: it has a last accepted and a first refused \
         value.\n\n\
         This page is generated from `crates/bitcoin/consensus/src/rules/`. To bring it up to date, run the tests with\n\
         `UPDATE_DOCS=1`.\n",
        Rule::ALL.len()
    );
    for &family in Family::ALL {
        writeln!(page, "\n## {}\n\n| Id | Rule | BIP | Unit |\n|---|---|---|---|", family.title())?;
        for rule in Rule::ALL.iter().filter(|rule| rule.family() == family) {
            let bip = rule.bip().map(|bip| bip.to_string()).unwrap_or_default();
            writeln!(page, "| `{}` | {} | {bip} | {} |", rule.id(), rule.sentence(), rule.unit().unwrap_or_default())?;
        }
    }
    writeln!(
        page,
        "\n## Quirks\n\nThese refuse nothing by themselves, and an implementation can still get them wrong."
    )?;
    writeln!(page, "\n| Id | Behaviour |\n|---|---|")?;
    for quirk in Quirk::ALL {
        writeln!(page, "| `{}` | {} |", quirk.id(), quirk.sentence())?;
    }
    Ok(page)
}

#[test]
fn the_page_of_rules_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../docs/rules.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, catalogue().unwrap()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == catalogue().unwrap(), "run the tests with UPDATE_DOCS=1");
}

#[test]
fn no_two_rules_or_quirks_share_an_id() {
    let ids = Rule::ALL.iter().map(|rule| rule.id()).chain(Quirk::ALL.iter().map(|quirk| quirk.id()));
    assert_eq!(ids.collect::<HashSet<_>>().len(), Rule::ALL.len() + Quirk::ALL.len());
}
