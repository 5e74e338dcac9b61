//! Reading files, and writing them so that a failure leaves what was there.

use std::{
    fs, io,
    path::{self, Path, PathBuf},
};

use tempfile::TempDir;
use tinwork_compiler::{ensure, invalid};

use crate::{Array, Error, Result};

/// Reads a file and parses it. Any error names the file.
pub fn parse<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    parse(&fs::read(path).map_err(Error::file(path))?).map_err(|error| invalid!("{}: {error}", path.display()))
}

/// Fails if writing to `output` would destroy one of the files that it is made from.
pub fn expect_distinct(sources: &[&Path], output: &Path) -> Result<()> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    let is_source = sources.iter().any(|source| source.canonicalize().is_ok_and(|source| source == target));
    ensure!(!is_source, "{}: the command reads this file; write somewhere else", output.display());
    Ok(())
}

/// Writes one file, whole or not at all.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_all(&[(path, bytes)])
}

/// Writes several files. None takes its name until all are on the disk.
pub fn write_all(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<()> {
    let stage = |path: &Path, bytes| Staged::new(path, bytes).map_err(Error::file(path));
    let staged = files.iter().map(|(path, bytes)| stage(path.as_ref(), bytes.as_ref())).collect::<Result<Vec<_>>>()?;
    staged.iter().try_for_each(|file| fs::rename(file.path(), &file.target).map_err(Error::file(&file.target)))
}

/// Writes `output0.npy`, `output1.npy` and so on into a folder, which is made if need be.
///
/// It refuses to replace one of `sources`, or to leave a further output of an earlier run to pass for one of these.
pub fn write_outputs(folder: &Path, outputs: &[Array], sources: &[&Path]) -> Result<()> {
    ensure!(folder.is_dir() || !folder.exists(), "{}: it is not a folder", folder.display());
    let path = |index| folder.join(format!("output{index}.npy"));
    let stale = path(outputs.len());
    ensure!(
        !stale.exists(),
        "{}: this is left from a model with more outputs; remove those, or write to another folder",
        stale.display()
    );
    (0..outputs.len()).try_for_each(|index| expect_distinct(sources, &path(index)))?;
    let file = |(index, output): (_, &Array)| Ok((path(index), output.to_npy()?));
    let files = outputs.iter().enumerate().map(file).collect::<Result<Vec<_>>>()?;
    let made: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
    let written = fs::create_dir_all(folder).map_err(Error::file(folder)).and_then(|()| write_all(&files));
    written.inspect_err(|_| made.iter().for_each(|folder| drop(fs::remove_dir(folder))))
}

/// A file's new content, in a temporary folder beside it: there it gets the usual permissions, and can be renamed.
struct Staged {
    folder: TempDir,
    target: PathBuf,
}

impl Staged {
    fn new(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        // Write through a symbolic link rather than replace it.
        let target = path.canonicalize().or_else(|_| path::absolute(path))?;
        let earlier = target.metadata().ok();
        match &earlier {
            Some(earlier) if !earlier.is_file() => return Err(io::Error::other("it is not a regular file")),
            // Renaming takes no notice of this.
            Some(earlier) if earlier.permissions().readonly() => return Err(io::Error::other("it is read-only")),
            _ => {}
        }
        let folder = tempfile::Builder::new().prefix(".tinwork").tempdir_in(target.parent().unwrap_or(&target));
        // The temporary folder's name would only confuse the message.
        let staged = Self { folder: folder.map_err(|error| error.kind())?, target };
        let mut file = fs::File::create(staged.path())?;
        io::Write::write_all(&mut file, bytes)?;
        if let Some(earlier) = earlier {
            file.set_permissions(earlier.permissions())?;
        }
        file.sync_all()?;
        Ok(staged)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("new")
    }
}
