//! Builds firmware for QEMU's boards from sources that this crate carries. Each function returns an ELF file.

mod board;
mod cache;
mod toolchain;

pub use board::Board;
use tinwork_compiler::{Compiled, emit, ensure};
use toolchain::{Files, Toolchain};

use crate::Result;

/// Firmware that runs the default function once, between marker instructions, and prints each output in hexadecimal.
///
/// The model is linked as a build script would link it. `inputs` are the bytes of each input.
pub fn benchmark(compiled: &Compiled, inputs: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
    let function = &compiled.functions[0];
    let fits = inputs.iter().map(|input| input.as_ref().len()).eq(function.inputs.iter().map(|port| port.ty.bytes()));
    ensure!(fits, "the inputs given are not the size of those of `{}`", function.name);
    let mut files = Files::new();
    let module = module(&mut files, "model", compiled);
    let (mut fill, mut print) = (String::new(), String::new());
    for (index, input) in inputs.iter().enumerate() {
        let number = if inputs.len() == 1 { String::new() } else { index.to_string() };
        fill += &format!("    fill(model.input{number}(), include_bytes!(\"input{index}.bin\"));\n");
        files.push((format!("input{index}.bin"), input.as_ref().into()));
    }
    for (index, port) in function.outputs.iter().enumerate() {
        let (start, bytes) = (port.operand.offset(), port.operand.bytes());
        print += &format!("    print_hex(c\"output{index} \", &arena.bytes()[{start}..][..{bytes}]);\n");
    }
    let main = format!(include_str!("../../templates/benchmark.rs.in"), module = module, fill = fill, print = print);
    files.push(("main.rs".into(), main.into()));
    Toolchain::new(Board::of(compiled.settings.core)?)?.link(&files)
}

/// Adds the files of a linked model, and returns the line that declares its module.
fn module(files: &mut Files, name: &str, compiled: &Compiled) -> String {
    let module = emit::rust(compiled, &format!("{name}.bin"));
    files.extend([(format!("{name}.rs"), module.source.into()), (format!("{name}.bin"), module.constants)]);
    format!("mod {name} {{ include!(\"{name}.rs\"); }}\n")
}
