//! The folder in which firmware libraries are kept between runs.
//!
//! Its `build` folder is cargo's, for one process at a time. Each folder under `libraries` holds the products for one
//! version of the sources, one compiler and one target; it appears whole, and any number of processes read it at once.

use std::{
    cmp::Reverse,
    env,
    fs::{self, File},
    io,
    path::{self, Path, PathBuf},
    time::SystemTime,
};

use tinwork_compiler::invalid;

use crate::{Error, Result};

/// How many folders of libraries are kept: every target for a few versions of tinwork.
const KEPT: usize = 24;
/// The file in a folder of libraries that its readers lock, and whose time is that of the last use.
const USED: &str = "used";

/// The cache.
pub(super) struct Cache {
    pub(super) root: PathBuf,
}

/// A folder of libraries, which stays for as long as this does.
pub(super) struct Entry {
    pub(super) folder: PathBuf,
    _lock: File,
}

impl Cache {
    /// Opens `TINWORK_CACHE`, or else `tinwork` in the user's cache folder.
    pub(super) fn open() -> Result<Self> {
        let named = env::var_os("TINWORK_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let root = named.or_else(|| Some(dirs::cache_dir()?.join("tinwork")));
        let root =
            root.ok_or_else(|| invalid!("there is no cache folder to build firmware in; name one in TINWORK_CACHE"))?;
        Self::at(&root).map_err(Error::file(&root))
    }

    fn at(root: &Path) -> io::Result<Self> {
        fs::create_dir_all(root.join("libraries"))?;
        Ok(Self { root: path::absolute(root)? })
    }

    /// The entry for `key`. If there is none, `make` is given the build folder and an empty folder to fill.
    pub(super) fn entry(&self, key: &str, make: impl FnOnce(&Path, &Path) -> Result<()>) -> Result<Entry> {
        let folder = self.root.join("libraries").join(key);
        if let Ok(entry) = Entry::open(&folder) {
            return Ok(entry);
        }
        let failed = || Error::file(&self.root);
        let lock = File::create(self.root.join("lock")).map_err(failed())?;
        lock.lock().map_err(failed())?;
        if !folder.join(USED).exists() {
            self.evict().map_err(failed())?;
            let partial = tempfile::tempdir_in(self.root.join("libraries")).map_err(failed())?;
            make(&self.root.join("build"), partial.path())?;
            File::create(partial.path().join(USED)).and_then(|_| fs::rename(&partial, &folder)).map_err(failed())?;
        }
        Entry::open(&folder).map_err(failed())
    }

    /// Removes what interrupted builds left, and the entries that were used longest ago, unless they are in use.
    fn evict(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for folder in fs::read_dir(self.root.join("libraries"))? {
            let folder = folder?.path();
            match File::open(folder.join(USED)) {
                Ok(used) => entries.push((used.metadata()?.modified()?, used, folder)),
                Err(_) => fs::remove_dir_all(folder)?,
            }
        }
        entries.sort_by_key(|(time, ..)| Reverse(*time));
        for (_, used, folder) in entries.iter().skip(KEPT - 1) {
            if used.try_lock().is_ok() {
                fs::remove_file(folder.join(USED))?;
                fs::remove_dir_all(folder)?;
            }
        }
        Ok(())
    }
}

impl Entry {
    fn open(folder: &Path) -> io::Result<Self> {
        let used = File::options().read(true).write(true).open(folder.join(USED))?;
        used.lock_shared()?;
        // It may have been evicted while this waited for the lock.
        fs::metadata(folder.join(USED))?;
        used.set_modified(SystemTime::now())?;
        Ok(Self { folder: folder.into(), _lock: used })
    }
}

#[cfg(test)]
mod tests {
    use std::{
        sync::atomic::{AtomicUsize, Ordering},
        thread,
    };

    use super::*;

    #[test]
    fn threads_that_want_one_entry_make_it_once() {
        let root = tempfile::tempdir().unwrap();
        let (cache, made) = (Cache::at(root.path()).unwrap(), AtomicUsize::new(0));
        let make = |_: &Path, folder: &Path| {
            made.fetch_add(1, Ordering::Relaxed);
            fs::write(folder.join("product"), "whole").map_err(Error::file(folder))
        };
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert!(cache.entry("key", make).unwrap().folder.join("product").exists()));
            }
        });
        assert_eq!(made.into_inner(), 1);
    }

    #[test]
    fn old_entries_go_unless_they_are_in_use() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::at(root.path()).unwrap();
        let held = cache.entry("held", |_, _| Ok(())).unwrap();
        assert!(cache.entry("failed", |_, _| Err(invalid!("no"))).is_err());
        for key in 0..2 * KEPT {
            cache.entry(&key.to_string(), |_, _| Ok(())).unwrap();
        }
        assert!(held.folder.exists());
        assert!(fs::read_dir(root.path().join("libraries")).unwrap().count() <= KEPT + 1);
    }
}
