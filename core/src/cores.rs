//! The processor cores that a program can be compiled for.

use core::fmt;

crate::choice! {
    /// A kind of processor core. It decides which kernels the compiler picks and how it packs their weights.
    #[cfg_attr(feature = "defmt", derive(defmt::Format))]
    pub enum Core {
        /// Arm Cortex-M0 and M0+.
        M0Plus,
        /// Arm Cortex-M3.
        M3,
        /// Arm Cortex-M4.
        M4,
        /// Arm Cortex-M7.
        M7,
        /// Arm Cortex-M33 with the DSP extension.
        M33,
        /// Arm Cortex-M55 and M85.
        M55,
        /// 32-bit RISC-V with the M and C extensions.
        Rv32,
        /// A desk or server processor.
        Host,
    }
}

impl Core {
    /// The core's name on the command line, such as `m4`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::M0Plus => "m0plus",
            Self::M3 => "m3",
            Self::M4 => "m4",
            Self::M7 => "m7",
            Self::M33 => "m33",
            Self::M55 => "m55",
            Self::Rv32 => "rv32",
            Self::Host => "host",
        }
    }

    /// The core with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|core| core.name() == name)
    }

    /// Whether the core has Arm's DSP extension.
    pub const fn has_dsp(self) -> bool {
        matches!(self, Self::M4 | Self::M7 | Self::M33 | Self::M55)
    }

    /// Whether the core usually has a floating-point unit. Kernels chosen for one also run, slowly, without it.
    pub const fn has_fpu(self) -> bool {
        matches!(self, Self::M4 | Self::M7 | Self::M33 | Self::M55 | Self::Host)
    }

    /// The cores that code built for a Rust target triple runs on, the most common first.
    pub fn for_target(triple: &str) -> &'static [Self] {
        const FAMILIES: [(&str, &[Core]); 6] = [
            ("thumbv6m", &[Core::M0Plus]),
            ("thumbv8m.base", &[Core::M0Plus]),
            ("thumbv7m", &[Core::M3]),
            ("thumbv7em", &[Core::M4, Core::M7]),
            ("thumbv8m.main", &[Core::M33, Core::M55]),
            ("riscv32", &[Core::Rv32]),
        ];
        FAMILIES.iter().find(|(prefix, _)| triple.starts_with(prefix)).map_or(&[Self::Host], |(_, cores)| cores)
    }

    /// The cores whose images this build runs. A host simulates them all.
    pub fn supported() -> &'static [Self] {
        match Self::for_target(env!("TINWORK_TARGET")) {
            [Self::Host] => Self::ALL,
            native => native,
        }
    }

    /// Whether this processor runs the core's images. For Helium it is asked, which takes privileged mode.
    pub fn runs_here(self) -> bool {
        Self::supported().contains(&self) && (self != Self::M55 || has_helium())
    }
}

/// Whether the processor has Helium with floats, or the build has no code that would use it.
#[allow(unsafe_code)]
fn has_helium() -> bool {
    const MVFR1: *const u32 = 0xe000_ef44_usize as _;
    // SAFETY: every Armv8-M Mainline processor has this read-only register.
    !cfg!(arm_helium) || unsafe { MVFR1.read_volatile() } >> 8 & 0xf >= 2
}

impl fmt::Display for Core {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
