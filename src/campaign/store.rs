//! The `--out` folder: `findings/` with a case file for each cause, and `corpus/` with a folder of
//! inputs for each target.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::files::{file_name, visible_in, writable, write_new};
use crate::isolation::cases;
use crate::source;

const FORMAT_FILE: &str = "format.txt";
const FORMAT_NAME: &str = "stridefuzz-out";
const VERSION: u64 = 1;

pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// Fails now, and not at the first finding, if the folder cannot be written.
    pub fn open(folder: &Path) -> Result<Self> {
        let store = Self::checked(folder)?;
        writable(&store.findings())?;
        let format = folder.join(FORMAT_FILE);
        if !format.exists() {
            write_new(&format, format!("{FORMAT_NAME} {VERSION}\n").as_bytes())?;
        }
        Ok(store)
    }

    /// Opens a folder that a campaign has left, only to read it.
    pub fn existing(folder: &Path) -> Result<Self> {
        ensure!(folder.exists(), "cannot find {}", folder.display());
        ensure!(
            folder.join(FORMAT_FILE).exists(),
            "{} is not the --out folder of a campaign: it has no {FORMAT_FILE}",
            folder.display()
        );
        Self::checked(folder)
    }

    fn checked(folder: &Path) -> Result<Self> {
        let path = folder.join(FORMAT_FILE);
        if path.exists() {
            let format = source::decode(&cases::read(&path)?);
            let version = format.trim().strip_prefix(FORMAT_NAME);
            match version.and_then(|version| version.trim().parse::<u64>().ok()) {
                Some(VERSION) => {}
                Some(newer @ VERSION..) => bail!(
                    "{}: `{FORMAT_NAME} {newer}` needs a newer stridefuzz; this one reads version {VERSION}",
                    path.display()
                ),
                _ => bail!(
                    "{} is damaged: it should say `{FORMAT_NAME} {VERSION}`",
                    path.display()
                ),
            }
        }
        Ok(Self {
            folder: folder.into(),
        })
    }

    pub fn findings(&self) -> PathBuf {
        self.folder.join("findings")
    }

    pub fn saved_findings(&self) -> Result<Vec<PathBuf>> {
        let mut files = visible_in(&self.findings())?;
        files.retain(|file| {
            file.extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("case"))
        });
        Ok(files)
    }

    pub fn corpus(&self, target: &str) -> PathBuf {
        self.corpora().join(file_name(target))
    }

    pub fn corpora(&self) -> PathBuf {
        self.folder.join("corpus")
    }
}
