//! Writes that leave either the old file or the new one, never a part.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::domain::Error;

/// New content, complete on disk beside the file that it will replace. Dropping it changes nothing.
pub struct Staged {
    temporary: NamedTempFile,
    path: PathBuf,
}

impl Staged {
    pub fn new(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Opened as any new file is, so that the umask decides its mode.
        let create = |path: &Path| fs::File::create_new(path);
        let mut temporary = tempfile::Builder::new().prefix(".swapcheck-").make_in(folder, create)?;
        if let Ok(replaced) = fs::metadata(path) {
            temporary.as_file().set_permissions(replaced.permissions())?;
        }
        temporary.write_all(bytes)?;
        temporary.as_file().sync_data()?;
        Ok(Self { temporary, path: path.to_owned() })
    }

    pub fn commit(self) -> io::Result<()> {
        self.temporary.persist(self.path).map(drop).map_err(io::Error::from)
    }
}

pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Staged::new(path, bytes)?.commit()
}

pub fn write_error(name: &str, error: &io::Error) -> Error {
    Error::unavailable(format!("cannot write this file: {error}"))
        .in_file(name)
        .help("check that its folder is writable and the disk has room")
}
