//! The `tinwork` program, as a user calls it.

mod check;
mod compile;
mod inputs;
mod reports;
mod run;

use std::{
    fs,
    path::{Path, PathBuf},
};

use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use tempfile::TempDir;
use tinwork_compiler::{Archive, Graph};

/// A temporary folder with a copy of the example model and its samples, in which commands run.
struct Desk(TempDir);

/// What a command printed.
struct Printed {
    out: String,
    err: String,
}

impl Printed {
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.copy("models/shapes");
        desk
    }

    /// Copies in the files of one of the project's folders.
    fn copy(&self, folder: &str) {
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(folder)).unwrap() {
            let entry = entry.unwrap();
            fs::copy(entry.path(), self.path(entry.file_name())).unwrap();
        }
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn list(&self, folder: &str) -> Vec<PathBuf> {
        let mut paths: Vec<_> = fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }

    fn write_npy<T: AutoSerialize>(&self, name: &str, shape: &[u64], values: impl IntoIterator<Item = T>) {
        let file = fs::File::create(self.path(name)).unwrap();
        let mut writer = WriteOptions::new().default_dtype().shape(shape).writer(file).begin_nd().unwrap();
        writer.extend(values).unwrap();
        writer.finish().unwrap();
    }

    fn read_npy<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let file = npyz::NpyFile::new(fs::File::open(self.path(name)).unwrap()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }

    fn write_archive(&self, name: &str, graph: &Graph) {
        self.write(name, Archive::new(graph, &Default::default()).unwrap().to_bytes().unwrap());
    }

    /// Runs `tinwork` with these words, and expects this exit status.
    #[track_caller]
    fn exits(&self, status: i32, words: &str) -> Printed {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("tinwork");
        let done = command.current_dir(&self.0).args(words.split(' ')).assert().code(status);
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        Printed { out: text(&done.get_output().stdout), err: text(&done.get_output().stderr) }
    }

    #[track_caller]
    fn run(&self, words: &str) -> Printed {
        self.exits(0, words)
    }

    /// Expects one error that names `cause`, no report, and no new file.
    #[track_caller]
    fn refuses(&self, words: &str, cause: &str) {
        let before = self.list("");
        let Printed { out, err } = self.exits(2, words);
        assert!(out.is_empty() && err.matches("error:").count() == 1 && err.contains(cause), "{words}: {out}{err}");
        assert_eq!(self.list(""), before);
    }
}
