//! The corpus on disk: a file for each recipe, named by its content, in a folder for each target.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use fathomline_cases::Target;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::Error;
use crate::generators::Recipe;

const VERSION: u32 = 1;
const LARGEST_ENTRY: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
struct Entry<R> {
    version: u32,
    recipe: R,
}

/// The form in which a recipe is stored, and sent to other jobs.
pub fn encode(recipe: &Recipe) -> Vec<u8> {
    serde_json::to_vec(&Entry { version: VERSION, recipe }).expect("a recipe is plain data")
}

pub fn decode(bytes: &[u8]) -> Result<Recipe, String> {
    if bytes.len() as u64 > LARGEST_ENTRY {
        return Err(format!("it is larger than the limit of {} MiB", LARGEST_ENTRY >> 20));
    }
    match serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)) {
        Ok(Entry { version: VERSION, recipe }) => Ok(recipe),
        Ok(Entry { version, .. }) => {
            Err(format!("it is of format version {version}, and this release reads {VERSION}"))
        }
        Err(cause) => Err(cause.to_string()),
    }
}

pub fn load(file: &Path, target: Target) -> Result<Recipe, String> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|file| file.take(LARGEST_ENTRY + 1).read_to_end(&mut bytes))
        .map_err(|it| it.to_string())?;
    Some(decode(&bytes)?).filter(|recipe| recipe.target() == target).ok_or("it is another target's".into())
}

/// In the order of their names.
pub fn json_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) && file.is_file());
    files.sort();
    Ok(files)
}

pub struct Corpus(PathBuf);

impl Corpus {
    pub fn open(path: &Path) -> Result<Self, Error> {
        fs::create_dir_all(path)
            .map_err(|cause| Error::Input { path: path.into(), cause: format!("as a corpus, {cause}") })?;
        Ok(Self(path.into()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn files(&self, target: Target) -> io::Result<Vec<PathBuf>> {
        match json_files(&self.0.join(target.name())) {
            Err(absent) if absent.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            files => files,
        }
    }

    /// The file appears whole or not at all.
    pub fn save(&self, recipe: &Recipe) -> io::Result<()> {
        let (folder, bytes) = (self.0.join(recipe.target().name()), encode(recipe));
        fs::create_dir_all(&folder)?;
        let mut file =
            tempfile::Builder::new().prefix(".fathomline-").make_in(&folder, |path| File::create_new(path))?;
        file.write_all(&bytes)?;
        file.persist(folder.join(hex::encode(&Sha256::digest(&bytes)[..10]) + ".json"))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fathomline_recipes::Rng;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::generators::Generators;

    /// Where each number stands in a text.
    fn numbers(text: &str) -> Vec<std::ops::Range<usize>> {
        let starts = text.match_indices([':', ',', '[']).map(|(at, _)| at + 1);
        let span = |start: usize| start..start + text[start..].bytes().take_while(u8::is_ascii_digit).count();
        starts.map(span).filter(|span| !span.is_empty()).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_entry_reads_back_whole_and_a_damaged_one_builds_within_bounds_or_is_refused(
            seed: u64, target: Index, place: Index,
            extreme in prop::sample::select(vec![0, -1, 255, 65_535, i32::MAX as i128, u32::MAX as i128, i64::MAX as i128, i64::MIN as i128, u64::MAX as i128]),
        ) {
            let mut generators = Generators::open(None).unwrap();
            let stored = encode(&generators.generate(*target.get(&Target::ALL), &mut Rng::with_seed(seed)));
            prop_assert_eq!(&encode(&decode(&stored).unwrap()), &stored);
            prop_assert!(decode(&stored[..place.index(stored.len())]).is_err());

            let mut text = String::from_utf8(stored).unwrap();
            text.replace_range(place.get(&numbers(&text)).clone(), &extreme.to_string());
            let case = decode(text.as_bytes()).ok().and_then(|recipe| generators.build(&recipe));
            prop_assert!(case.is_none_or(|case| case.size() < 64 << 20));
        }
    }

    #[test]
    fn an_entry_of_the_first_format_still_opens_with_a_byte_order_mark_and_crlf() {
        let entry =
            "\u{feff}{\"version\": 1,\r\n\"recipe\": {\"tx\": {\"lock_time\": 7, \"edits\": [{\"Cut\": -2}]}}}\r\n";
        let case = Generators::open(None).unwrap().build(&decode(entry.as_bytes()).unwrap()).unwrap();
        assert!(matches!(case, fathomline_cases::Case::Tx(bytes) if bytes.len() == 58 && bytes.ends_with(&[7, 0])));
    }
}
