//! Builds firmware for QEMU's boards from sources that this crate carries. Each function returns an ELF file.

mod board;
mod cache;
mod toolchain;

pub use board::Board;
use tinwork_compiler::{Compiled, Core, emit, ensure};
pub(crate) use toolchain::HostLibrary;
use toolchain::{Files, Toolchain};

use crate::{Result, place::function_for};

/// Firmware that runs the default function once, between marker instructions, and prints each output in hexadecimal.
///
/// The model is linked as a build script would link it. `inputs` are the bytes of each input.
pub fn benchmark(compiled: &Compiled, inputs: &[&[u8]]) -> Result<Vec<u8>> {
    let function = function_for(compiled, 0, inputs)?;
    let mut files = Files::new();
    let module = module(&mut files, "model", compiled);
    let (mut fill, mut print) = (String::new(), String::new());
    for (index, input) in inputs.iter().enumerate() {
        let number = if inputs.len() == 1 { String::new() } else { index.to_string() };
        fill += &format!("    fill(model.input{number}(), include_bytes!(\"input{index}.bin\"));\n");
        files.push((format!("input{index}.bin"), input.to_vec()));
    }
    for (index, port) in function.outputs.iter().enumerate() {
        let (start, bytes) = (port.operand.offset(), port.operand.bytes());
        print += &format!("    print_hex(c\"output{index} \", &arena.bytes()[{start}..][..{bytes}]);\n");
    }
    let main = format!(include_str!("../../templates/benchmark.rs.in"), module = module, fill = fill, print = print);
    files.push(("main.rs".into(), main.into()));
    Toolchain::new(Board::of(compiled.settings.core)?)?.link(&files)
}

/// A program, and the bytes of each input of its first function.
#[derive(Clone, Debug)]
pub struct Inference<'a> {
    /// The program.
    pub compiled: &'a Compiled,
    /// The inputs.
    pub inputs: Vec<&'a [u8]>,
}

/// How [`profiled`] firmware tells its steps apart.
#[derive(Clone, Copy)]
pub(crate) enum Meter {
    /// By marker instructions.
    Markers,
    /// By printing the ticks of the board's counter.
    Clock,
}

/// Firmware that runs each inference once, as [`benchmark`] does, and traces its steps.
pub(crate) fn profiled(core: Core, inferences: &[Inference<'_>], meter: Meter) -> Result<Vec<u8>> {
    let (board, mut files, mut calls) = (Board::of(core)?, Files::new(), String::new());
    let meter = match meter {
        Meter::Markers => "Markers".into(),
        Meter::Clock => format!("unsafe {{ Clock::new({:#x}) }}", board.counter()),
    };
    let mut main = "#![no_std] #![no_main] #![allow(unused)] use tinwork_board::profile::*;\n".to_owned();
    for (index, Inference { compiled, inputs }) in inferences.iter().enumerate() {
        expect_core(compiled, core)?;
        let (name, mut list) = (format!("model{index}"), String::new());
        for (port, input) in function_for(compiled, 0, inputs)?.inputs.iter().zip(inputs) {
            let file = format!("input{}.bin", files.len());
            list += &format!("({}, include_bytes!({file:?})), ", port.operand.offset());
            files.push((file, input.to_vec()));
        }
        let module = module(&mut files, &name, compiled);
        main += &format!(
            include_str!("../../templates/profiled.rs.in"),
            name = name,
            module = module,
            inputs = list,
            meter = meter
        );
        calls += &format!("run_{name}(); ");
    }
    main += &format!("#[unsafe(no_mangle)] extern \"C\" fn main() {{ {calls} }}\n");
    files.push(("main.rs".into(), main.into()));
    Toolchain::new(board)?.link(&files)
}

/// The general runner: firmware with every stock kernel, which loads images over the link. It is built once.
pub fn runner(core: Core) -> Result<Vec<u8>> {
    let files = vec![("main.rs".into(), include_bytes!("../../templates/board/src/main.rs").into())];
    Toolchain::new(Board::of(core)?)?.link_once(&files)
}

/// Firmware that has these programs linked in, each with its own specialised kernels, and serves them over the link.
pub fn linked(core: Core, programs: &[&Compiled]) -> Result<Vec<u8>> {
    let (mut files, mut modules, mut list) = (Files::new(), String::new(), String::new());
    for (index, compiled) in programs.iter().enumerate() {
        expect_core(compiled, core)?;
        modules += &module(&mut files, &format!("model{index}"), compiled);
        list += &format!("&model{index}::Program, ");
    }
    let main = format!(include_str!("../../templates/linked.rs.in"), modules = modules, programs = list);
    files.push(("main.rs".into(), main.into()));
    Toolchain::new(Board::of(core)?)?.link(&files)
}

/// Firmware with this `main`.
#[cfg(test)]
pub(crate) fn with_main(core: Core, body: &str) -> Result<Vec<u8>> {
    let main = format!("#![no_std] #![no_main] use tinwork_board as _; #[unsafe(no_mangle)] fn main() {{ {body} }}");
    Toolchain::new(Board::of(core)?)?.link(&vec![("main.rs".into(), main.into())])
}

/// Adds the files of a linked model, and returns the line that declares its module.
fn module(files: &mut Files, name: &str, compiled: &Compiled) -> String {
    let module = emit::rust(compiled, &format!("{name}.bin"));
    files.extend([(format!("{name}.rs"), module.source.into()), (format!("{name}.bin"), module.constants)]);
    format!("mod {name} {{ include!(\"{name}.rs\"); }}\n")
}

fn expect_core(compiled: &Compiled, core: Core) -> Result<()> {
    let made_for = compiled.settings.core;
    ensure!(made_for == core, "a program for {made_for} cannot be linked into firmware for {core}");
    Ok(())
}
