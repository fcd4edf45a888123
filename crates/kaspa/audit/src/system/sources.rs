//! The files that make up a system.

use std::path::Path;

use fathomline_contract::{Contract, Error, Result, Text};

use crate::config::Config;

const MOST_CONTRACTS: usize = 32;

pub struct Sources {
    pub name: String,
    pub is_folder: bool,
    /// The audited contracts, and then the siblings in the order of the configuration.
    pub texts: Vec<Text>,
    pub audited: usize,
}

/// One file, or the `.sil` files of a folder in the order of their names.
pub fn read_texts(subject: &Path) -> Result<Vec<Text>> {
    if !subject.is_dir() {
        return Ok(vec![Text::read(subject)?]);
    }
    let name = subject.display();
    let listed = std::fs::read_dir(subject)
        .and_then(|files| files.map(|file| Ok(file?.path())).collect::<std::io::Result<Vec<_>>>());
    let mut paths = listed.map_err(|why| Error(format!("cannot read {name}: {why}")))?;
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sil")) && !is_hidden(path)
    });
    paths.sort();
    match paths.len() {
        0 => Err(Error(format!("{name}: the folder has no .sil file"))),
        1..=MOST_CONTRACTS => paths.iter().map(|path| Text::read(path)).collect(),
        count => Err(Error(format!("{name}: its {count} contracts are past the limit of {MOST_CONTRACTS}"))),
    }
}

impl Sources {
    pub fn read(subject: &Path, config: &Config) -> Result<Self> {
        let mut texts = read_texts(subject)?;
        let audited = texts.len();
        for sibling in config.file.siblings.values() {
            let text = Text::read(&config.folder.join(sibling.source.get_ref()));
            texts.push(text.map_err(|why| config.error(&sibling.source, why))?);
        }
        Ok(Self { name: subject.display().to_string(), is_folder: subject.is_dir(), texts, audited })
    }

    pub fn parse(&self) -> Result<Vec<Contract<'_>>> {
        let contracts = self.texts.iter().map(Contract::parse).collect::<Result<Vec<_>>>()?;
        for (index, contract) in contracts[..self.audited].iter().enumerate() {
            if let Some(other) = contracts[..index].iter().find(|other| other.name() == contract.name()) {
                let cause = format!(
                    "the contract `{}` is in {} too, and a system has one of each name",
                    contract.name(),
                    other.text.name
                );
                return Err(contract.text.error(cause));
            }
        }
        Ok(contracts)
    }
}
