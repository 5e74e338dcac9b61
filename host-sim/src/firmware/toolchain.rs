//! Unpacks the sources that tinwork carries, and drives cargo and rustc.
//!
//! Cargo builds the libraries, once for each target. Each firmware is then one call of rustc in a temporary folder, so
//! any number build at once and none leaves anything behind.

use std::{
    env,
    fs::{self, File},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::Command,
};

use serde::Deserialize;
use tinwork_compiler::{bail, ensure};
use walkdir::WalkDir;

use super::{
    Board,
    cache::{Cache, Entry},
};
use crate::{Error, Result};

include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// The crates that a firmware's source may name.
const CRATES: [&str; 2] = ["tinwork", "tinwork_board"];
/// The settings of the board crate's `firmware` profile, and a link without padding to pages.
const CODEGEN: [&str; 6] =
    ["opt-level=3", "lto=fat", "codegen-units=1", "panic=abort", "link-arg=-Tlink.x", "link-arg=--nmagic"];
/// The variables of cargo that say where packages come from. All its others would change the build.
const CARGO_KEPT: [&str; 5] = ["CARGO_HOME", "CARGO_HTTP_", "CARGO_NET_", "CARGO_REGISTR", "CARGO_SOURCE_"];

/// The files of a firmware, by name. One is `main.rs`.
pub(super) type Files = Vec<(String, Vec<u8>)>;

/// The compiler and the built libraries for one board.
pub(super) struct Toolchain {
    board: Board,
    cache: Cache,
    libraries: Entry,
}

impl Toolchain {
    /// Builds the libraries, unless they are cached.
    pub(super) fn new(board: Board) -> Result<Self> {
        let cache = Cache::open()?;
        let version = run(tool("rustc", &cache).arg("-vV"))?;
        let key = format!("{}-{:016x}", board.target, digest((DIGEST, CODEGEN, version)));
        let libraries = cache.entry(&key, |build, products| build_libraries(&cache, board.target, build, products))?;
        Ok(Self { board, cache, libraries })
    }

    /// As [`link`](Self::link), but keeps the result with the libraries, for the few firmwares that hold no model.
    pub(super) fn link_once(&self, files: &Files) -> Result<Vec<u8>> {
        let elf = self.libraries.folder.join(format!("{:016x}.elf", digest((files, self.board.linker_script()))));
        let lock = File::create(elf.with_extension("lock")).map_err(Error::file(&elf))?;
        lock.lock().map_err(Error::file(&elf))?;
        if !elf.exists() {
            crate::files::write(&elf, &self.link(files)?)?;
        }
        fs::read(&elf).map_err(Error::file(&elf))
    }

    /// Compiles and links a firmware, and returns its ELF file.
    pub(super) fn link(&self, files: &Files) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir().map_err(Error::file(&env::temp_dir()))?;
        let script = ("link.x".into(), self.board.linker_script().into_bytes());
        for (name, content) in files.iter().chain([&script]) {
            fs::write(folder.path().join(name), content).map_err(Error::file(folder.path()))?;
        }
        let (libraries, elf) = (&self.libraries.folder, folder.path().join("firmware.elf"));
        let mut rustc = tool("rustc", &self.cache);
        rustc.arg(folder.path().join("main.rs")).args(["--edition=2024", "--target", self.board.target]);
        rustc.arg(format!("--remap-path-prefix={}=", folder.path().display()));
        rustc.args(CODEGEN.map(|option| format!("-C{option}"))).args(CRATES.map(|name| format!("--extern={name}")));
        rustc.arg("-L").arg(libraries).arg("-L").arg(folder.path()).arg("-o").arg(&elf);
        match run(&mut rustc) {
            Err(error) if error.to_string().contains("will not fit in region") => {
                let (machine, flash, ram) = (self.board.machine, self.board.flash(), Board::RAM);
                bail!("the model does not fit QEMU's {machine}, which has {flash} bytes of flash and {ram} of RAM")
            }
            result => result.and_then(|_| fs::read(&elf).map_err(Error::file(&elf))),
        }
    }
}

/// A shared library for this machine, which stays in the cache for as long as this does.
pub(crate) struct HostLibrary {
    path: PathBuf,
    _entry: Entry,
}

impl HostLibrary {
    /// Builds a crate without dependencies, unless it is cached. `sources` are its files by name, the root first.
    pub(crate) fn build(sources: &[(&str, &str)], features: &[&str]) -> Result<Self> {
        let (cache, file) = (Cache::open()?, format!("library{}", env::consts::DLL_SUFFIX));
        let entry = cache.entry(&format!("host-{:016x}", digest((sources, features))), |_, folder| {
            for (name, source) in sources {
                fs::write(folder.join(name), source).map_err(Error::file(folder))?;
            }
            let mut rustc = tool("rustc", &cache);
            rustc.arg(folder.join(sources[0].0)).arg("-o").arg(folder.join(&file));
            rustc.args([
                "--edition=2024",
                "--crate-type=cdylib",
                "-Copt-level=3",
                "-Cpanic=abort",
                "-Cstrip=debuginfo",
            ]);
            rustc.args(features.iter().map(|feature| format!("--cfg=feature={feature:?}")));
            // It calls functions of the program that loads it.
            rustc.args(cfg!(target_os = "macos").then_some("-Clink-arg=-Wl,-undefined,dynamic_lookup"));
            run(&mut rustc).map(drop)
        })?;
        Ok(Self { path: entry.folder.join(file), _entry: entry })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// What is read of each message from cargo.
#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    filenames: Vec<PathBuf>,
}

fn build_libraries(cache: &Cache, target: &str, build: &Path, products: &Path) -> Result<()> {
    let standard_library = run(tool("rustc", cache).args(["--print", "target-libdir", "--target", target]))?;
    let is_installed = Path::new(standard_library.trim_end()).exists();
    ensure!(is_installed, "the Rust target {target} is missing; install it with `rustup target add {target}`");
    let sources = build.join("sources");
    unpack(&sources).map_err(Error::file(&sources))?;
    let mut cargo = tool("cargo", cache);
    cargo.args([
        "build",
        "--lib",
        "--profile=firmware",
        "--message-format=json-render-diagnostics",
        "--target",
        target,
    ]);
    cargo.arg("--manifest-path").arg(sources.join("host-sim/templates/board/Cargo.toml"));
    // Set and empty, this overrides the flags of every configuration file.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "").arg("--target-dir").arg(build.join("target"));
    let messages = run(&mut cargo)?;

    // Of what was built for the host, rustc needs only the procedural macros.
    let is_needed = |file: &PathBuf| match file.extension().and_then(|extension| extension.to_str()) {
        Some("rlib") => file.iter().any(|folder| folder == target),
        extension => extension == Some(env::consts::DLL_EXTENSION),
    };
    let messages = messages.lines().filter_map(|line| serde_json::from_str::<Message>(line).ok());
    for file in messages.flat_map(|message| message.filenames).filter(is_needed) {
        fs::copy(&file, products.join(file.file_name().unwrap_or_default())).map_err(Error::file(&file))?;
    }
    Ok(())
}

/// Makes `folder` hold just the embedded sources. Files that are right keep their times, so cargo does not rebuild them.
fn unpack(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for entry in WalkDir::new(folder) {
        let path = entry?.into_path();
        if path.is_file() && !SOURCES.iter().any(|(name, _)| folder.join(name) == path) {
            fs::remove_file(path)?;
        }
    }
    for (name, content) in SOURCES {
        let path = folder.join(name);
        if !fs::read(&path).is_ok_and(|old| old == *content) {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, content)?;
        }
    }
    Ok(())
}

/// A command that the caller's folder and build settings do not reach.
fn tool(program: &str, cache: &Cache) -> Command {
    let mut command = Command::new(program);
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let is_setting = ["CARGO_", "RUSTC", "RUSTFLAGS"].iter().any(|prefix| name.starts_with(prefix));
        if is_setting && !CARGO_KEPT.iter().any(|prefix| name.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.current_dir(&cache.root);
    command
}

/// Runs a command to its end and returns what it printed.
fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    match command.output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Ok(output) => {
            bail!("{program} could not build the firmware:\n{}", String::from_utf8_lossy(&output.stderr).trim_end())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("building firmware needs `{program}`, which is not on the PATH; install Rust from https://rustup.rs")
        }
        Err(error) => Err(Error::file(program)(error)),
    }
}
