//! The corpus on disk: a file for each recipe, named by its content, in a folder for each target.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use fathomline_cases::Target;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Error;
use crate::books::Recipe;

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

pub fn load(file: &Path) -> Result<Recipe, String> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|file| file.take(LARGEST_ENTRY + 1).read_to_end(&mut bytes))
        .map_err(|it| it.to_string())?;
    decode(&bytes)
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
