//! Builds the QEMU plugin, and runs firmware under it.

use std::{env, fs, path::Path};

use object::{Object, ObjectSection, ObjectSegment, SectionKind};
use tinwork::Core;
use tinwork_compiler::invalid;

use super::{Region, code::Code, trace};
use crate::{Error, Result, firmware::HostLibrary, qemu};

const SOURCES: [(&str, &str); 3] = [
    ("lib.rs", include_str!("../../templates/plugin/src/lib.rs")),
    ("code.rs", include_str!("../../templates/plugin/src/code.rs")),
    ("recorder.rs", include_str!("../../templates/plugin/src/recorder.rs")),
];

/// The cycle model of one core, with a plugin that this machine's QEMU has accepted.
pub struct CycleModel {
    pub(super) core: Core,
    plugin: HostLibrary,
}

/// What a firmware did.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// Its marked regions, in order.
    pub regions: Vec<Region>,
    /// What it wrote to standard output.
    pub printed: String,
    /// The bytes of its statics in RAM, less the section `.stack`.
    pub static_ram: u64,
    /// The bytes of its code, its constants and its statics' first values.
    pub flash: u64,
}

impl CycleModel {
    /// Builds the plugin, unless it is cached. The error says why QEMU cannot be instrumented.
    pub fn new(core: Core) -> Result<Self> {
        let with = |features: &[&str]| {
            let plugin = HostLibrary::build(&SOURCES, features)?;
            qemu::run(core, &[], &["-plugin", &option("file", plugin.path())])?;
            Ok(Self { core, plugin })
        };
        // A plugin names one version of the interface, and no version suits both QEMU 8 and QEMU 9.
        with(&[]).or_else(|error: Error| with(&["api2"]).map_err(|_| error))
    }

    /// Runs an ELF file to its end, and prices each region from `mov r9, r9` to `mov r10, r10`.
    ///
    /// On RISC-V those markers are `slti zero, zero, 1` and `slti zero, zero, 2`.
    pub fn measure(&self, firmware: &[u8]) -> Result<Measurement> {
        let unreadable = |error| invalid!("the firmware is no ELF file: {error}");
        let elf = object::File::parse(firmware).map_err(unreadable)?;
        let text = elf.section_by_name(".text").ok_or_else(|| invalid!("the firmware has no `.text` section"))?;
        let bytes = text.data().map_err(unreadable)?.into();
        let code = Code { is_riscv: self.core == Core::Rv32, start: text.address() as u32, bytes };
        let stack = elf.section_by_name(".stack").map_or([0; 2], |stack| [stack.address(), stack.size()]);
        let header = [code.is_riscv.into(), code.start, stack[0] as u32, (stack[0] + stack[1]) as u32];

        let folder = tempfile::tempdir().map_err(Error::file(env::temp_dir()))?;
        let (setup, trace) = (folder.path().join("setup"), folder.path().join("trace"));
        let content = [header.map(u32::to_le_bytes).as_flattened(), &code.bytes].concat();
        fs::write(&setup, content).map_err(Error::file(&setup))?;
        let plugin = [option("file", self.plugin.path()), option("folder", folder.path())].join(",");
        let printed = qemu::run(self.core, firmware, &["-plugin", &plugin])?.output;
        let trace = fs::read_to_string(&trace).map_err(Error::file(&trace))?;
        let statics = elf.sections().filter(|section| {
            matches!(section.kind(), SectionKind::Data | SectionKind::UninitializedData)
                && section.name() != Ok(".stack")
        });
        Ok(Measurement {
            regions: trace::regions(self.core, &code, &trace)?,
            printed,
            static_ram: statics.map(|section| section.size()).sum(),
            flash: elf.segments().map(|segment| segment.file_range().1).sum(),
        })
    }
}

/// In QEMU's options, a comma stands for itself when it is doubled.
fn option(key: &str, path: &Path) -> String {
    format!("{key}={}", path.to_string_lossy().replace(',', ",,"))
}
