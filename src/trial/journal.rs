//! Each paid run, written down as it arrives, so that an interrupted command can go on without paying twice.
//! One JSON value a line; a line that a crash cut short is passed over.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::report::Run;
use crate::{
    domain::{Env, Error, Result, hash::hash16},
    project::{Project, disk},
    providers::Target,
};

const FOLDER: &str = "swapcheck/journal";

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub seed: u64,
    /// Its position among the trial's models.
    pub model: usize,
    /// See [`Case::key`](crate::cases::Case::key).
    pub case: String,
    pub run: Run,
}

/// Each list of models has its own.
pub struct Journal {
    name: String,
    path: PathBuf,
}

pub struct Writer {
    file: File,
    path: PathBuf,
}

impl Journal {
    pub fn of(project: &Project, targets: &[Target]) -> Result<Self> {
        let models: Vec<_> = targets.iter().map(|target| (target.route, &target.id, target.host())).collect();
        let name = format!("{FOLDER}/{}.jsonl", hash16(&models));
        Ok(Self { path: project.path(&name)?, name })
    }

    pub fn entries(&self) -> Vec<Entry> {
        let bytes = fs::read(&self.path).unwrap_or_default();
        bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    pub fn open(&self, project: &Project, is_resumed: bool) -> Result<Writer> {
        project.write(&format!("{FOLDER}/.gitignore"), "*\n")?;
        let failed = |error: io::Error| disk::write_error(&self.name, &error);
        let mut file = File::options().create(true).append(true).open(&self.path).map_err(failed)?;
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::usage("these models are being run by another Swapcheck").help("wait for it to end"));
        }
        if is_resumed { file.write_all(b"\n") } else { file.set_len(0) }.map_err(failed)?;
        Ok(Writer { file, path: self.path.clone() })
    }
}

impl Writer {
    /// A full disk must not stop a run whose result can still be shown.
    pub fn add(&self, entry: &Entry, env: &Env) {
        let line = serde_json::to_string(entry).expect("our own types serialize") + "\n";
        let _ = (&self.file).write_all(env.mask(&line).as_bytes());
    }

    pub fn discard(self) {
        drop(self.file);
        let _ = fs::remove_file(self.path);
    }
}
