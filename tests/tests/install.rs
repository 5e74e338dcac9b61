//! An installed `tinwork` builds and runs firmware without its checkout.

use std::{fs, path::Path, process::Command};

use tinwork_sim::{Array, files};
use tinwork_tests::{project, shapes};

/// Large folders that cargo does not read to install the program.
const LEFT_OUT: [&str; 3] = ["target", ".git", "fixtures"];

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::copy(from, to).unwrap();
        return;
    }
    let names = fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name());
    names
        .filter(|name| !LEFT_OUT.iter().any(|left_out| name == left_out))
        .for_each(|name| copy(&from.join(&name), &to.join(&name)));
}

/// Returns what the command printed on standard error.
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{command:?}:\n{log}");
    log
}

#[test]
fn firmware_needs_no_checkout() {
    let home = tempfile::tempdir().unwrap();
    let (home, shapes) = (home.path(), shapes());
    let checkout = home.join("checkout");
    copy(&project(""), &checkout);
    let mut install = Command::new(env!("CARGO"));
    install.args(["install", "--path", "cli", "--debug", "--locked", "--config", "profile.dev.opt-level=0", "--root"]);
    succeed(install.arg(home).current_dir(&checkout).env("CARGO_TARGET_DIR", checkout.join("target")));
    fs::remove_dir_all(&checkout).unwrap();

    // The cache starts empty, inside a workspace and among settings that would each break the build.
    fs::write(home.join("Cargo.toml"), "[workspace]\n").unwrap();
    fs::create_dir(home.join(".cargo")).unwrap();
    fs::write(home.join(".cargo/config.toml"), "[build]\nrustflags = ['--bad']\ntarget = 'bad'\n").unwrap();
    let tinwork = |verb: &str| {
        let mut command = Command::new(home.join("bin/tinwork"));
        command.arg(verb).arg(&shapes.model).arg("--input").arg(shapes.file("input0.npy")).current_dir(home);
        command.envs([("TINWORK_CACHE", "cache"), ("RUSTFLAGS", "--bad"), ("CARGO_PROFILE_FIRMWARE_OPT_LEVEL", "bad")]);
        command
    };
    let read = |path: &Path| files::parse(path, Array::from_npy).unwrap();
    let expected = read(&shapes.file("output0.npy"));
    succeed(tinwork("run").args(["--on", "qemu:m4", "--output", "out"]));
    assert_eq!(read(&home.join("out/output0.npy")).bytes(), expected.bytes());

    succeed(tinwork("firmware").args(["--core", "m4", "-o", "shapes.elf"]));
    let mut qemu = Command::new("qemu-system-arm");
    qemu.args(["-machine", "mps2-an386", "-display", "none", "-monitor", "none", "-serial", "none", "-nic", "none"]);
    let log = succeed(qemu.args(["-semihosting", "-kernel"]).arg(home.join("shapes.elf")));
    let first: String = expected.case(0).unwrap().bytes().iter().map(|byte| format!("{byte:02x}")).collect();
    assert!(log.contains(&format!("output0 {first}\n")), "{log}");

    let bare = tinwork("run").args(["--on", "qemu:m4"]).env("PATH", "").output().unwrap();
    assert_eq!(bare.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&bare.stderr).contains("install Rust"));
}
