//! A QEMU plugin that records what firmware does between its marker instructions. It knows no timings.
//!
//! Its one argument, `folder=PATH`, holds the file `setup` and receives the file `trace`. Without it, QEMU ends at once
//! with success, which shows that it can load the plugin.

mod code;
mod recorder;

use std::{
    cell::UnsafeCell,
    error::Error,
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    fs::{self, File},
    path::Path,
    process, ptr,
};

use recorder::Recorder;

type Opaque = *mut c_void;

// These are the same in the first interface and in the second.
unsafe extern "C" {
    fn qemu_plugin_register_vcpu_tb_trans_cb(plugin: u64, call: extern "C" fn(u64, Opaque));
    fn qemu_plugin_register_vcpu_tb_exec_cb(
        block: Opaque,
        call: extern "C" fn(c_uint, Opaque),
        flags: c_int,
        data: Opaque,
    );
    fn qemu_plugin_register_vcpu_mem_cb(
        instruction: Opaque,
        call: extern "C" fn(c_uint, u32, u64, Opaque),
        flags: c_int,
        directions: c_int,
        data: Opaque,
    );
    fn qemu_plugin_tb_n_insns(block: Opaque) -> usize;
    fn qemu_plugin_tb_get_insn(block: Opaque, index: usize) -> Opaque;
    fn qemu_plugin_insn_vaddr(instruction: Opaque) -> u64;
    safe fn qemu_plugin_mem_size_shift(access: u32) -> c_uint;
}

const NO_REGISTERS: c_int = 0;
const LOADS_AND_STORES: c_int = 3;

#[unsafe(export_name = "qemu_plugin_version")]
static VERSION: c_int = if cfg!(feature = "api2") { 2 } else { 1 };

/// A lock would double the time of a run.
struct Unlocked(UnsafeCell<Option<Recorder>>);

// SAFETY: every board has one processor, so once the plugin is installed only that processor's thread calls it.
unsafe impl Sync for Unlocked {}

static RECORDER: Unlocked = Unlocked(UnsafeCell::new(None));

fn with_recorder<T>(work: impl FnOnce(&mut Recorder) -> T) -> T {
    // SAFETY: one thread calls this, and no `work` calls back into the plugin.
    work(unsafe { &mut *RECORDER.0.get() }.as_mut().expect("the plugin is installed"))
}

/// # Safety
///
/// QEMU calls it once, before the processor starts, with `count` C strings.
#[unsafe(no_mangle)]
unsafe extern "C" fn qemu_plugin_install(
    plugin: u64,
    _: Opaque,
    count: c_int,
    arguments: *const *const c_char,
) -> c_int {
    if count == 0 {
        process::exit(0);
    }
    // SAFETY: the caller's promise.
    match open(unsafe { CStr::from_ptr(*arguments) }) {
        // SAFETY: no callback is registered yet, so nothing else holds the recorder.
        Ok(recorder) => unsafe {
            *RECORDER.0.get() = Some(recorder);
            qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
            0
        },
        Err(error) => {
            eprintln!("the plugin cannot start: {error}");
            1
        }
    }
}

fn open(argument: &CStr) -> Result<Recorder, Box<dyn Error>> {
    let folder = Path::new(argument.to_str()?.strip_prefix("folder=").ok_or("it takes `folder=PATH`")?);
    let setup = fs::read(folder.join("setup"))?;
    Ok(Recorder::new(&setup, File::create(folder.join("trace"))?).ok_or("its setup is cut short")?)
}

extern "C" fn on_translation(_: u64, block: Opaque) {
    // SAFETY: the block and its instructions are QEMU's own, and live for the whole of this call.
    unsafe {
        let instructions = (0..qemu_plugin_tb_n_insns(block)).map(|index| qemu_plugin_tb_get_insn(block, index));
        let addresses = instructions.map(|instruction| {
            qemu_plugin_register_vcpu_mem_cb(instruction, on_access, NO_REGISTERS, LOADS_AND_STORES, ptr::null_mut());
            qemu_plugin_insn_vaddr(instruction) as u32
        });
        let addresses: Vec<_> = addresses.collect();
        let number = with_recorder(|recorder| recorder.add_block(&addresses));
        qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, NO_REGISTERS, ptr::without_provenance_mut(number));
    }
}

extern "C" fn on_block(_: c_uint, number: Opaque) {
    if let Err(error) = with_recorder(|recorder| recorder.run_block(number.addr())) {
        eprintln!("the plugin cannot write its trace: {error}");
        process::abort();
    }
}

extern "C" fn on_access(_: c_uint, access: u32, address: u64, _: Opaque) {
    let bytes = 1 << qemu_plugin_mem_size_shift(access);
    with_recorder(|recorder| recorder.access(address as u32, bytes));
}
