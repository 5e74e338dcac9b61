//! What a kernel is, and the tables through which an image finds its kernels.

use core::{fmt::Debug, ops::Deref};

use zerocopy::{Immutable, IntoBytes, KnownLayout, TryFromBytes};

use super::{Bytes, Footprint, Memory, Operand};
use crate::Fault;

/// The form of a kernel that reads every parameter from its step.
pub const GENERAL: u64 = 0;

/// The parameters of a step, and the code that runs it. Implement it with [`kernel!`](crate::kernel!).
pub trait Kernel: Copy + Debug + TryFromBytes + IntoBytes + Immutable + KnownLayout + Send + Sync + 'static {
    /// Identifies the kernel in images and reports.
    const NAME: &'static str;
    /// Changes whenever the meaning of the parameters or of packed operands does.
    const VERSION: u32;
    /// The module that declares the kernel, which a linked model imports.
    const MODULE: &'static str;

    /// The operands and preconditions of a step with these parameters.
    fn footprint(&self) -> Footprint;

    /// Runs one step. `FORM` is [`GENERAL`] or the footprint's form, and changes nothing but speed and code size.
    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault>;
}

/// Makes a [`record!`](crate::record!) a [`Kernel`], given its inherent `const fn footprint` and `fn run`.
///
/// ```
/// use tinwork::{Fault, schedule::{Call, Footprint}, tensor::DType};
///
/// tinwork::record! {
///     pub struct Negate { pub count: u32 }
/// }
/// tinwork::kernel!(Negate, "negate_f32", version 1);
///
/// impl Negate {
///     const fn footprint(&self) -> Footprint {
///         Footprint::new().read(DType::F32, self.count).in_place().write(DType::F32, self.count)
///     }
///
///     fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
///         let [input, output] = call.operands()?;
///         output.view_mut()?.assign(input.view::<f32>()?.iter().map(|x| -x));
///         Ok(())
///     }
/// }
/// ```
#[macro_export]
macro_rules! kernel {
    ($type:ty, $name:literal, version $version:literal) => {
        impl $crate::schedule::Kernel for $type {
            const NAME: &'static str = $name;
            const VERSION: u32 = $version;
            const MODULE: &'static str = module_path!();

            #[deny(unconditional_recursion)]
            fn footprint(&self) -> $crate::schedule::Footprint {
                Self::footprint(self)
            }

            #[deny(unconditional_recursion)]
            #[inline(never)]
            fn run<const FORM: u64>(call: $crate::schedule::Call<'_, Self>) -> Result<(), $crate::Fault> {
                Self::run::<FORM>(call)
            }
        }

        impl $type {
            /// A step of this kernel that runs `passes` times in a row, or why it would not be valid.
            #[allow(unsafe_code)]
            pub const fn step<'a, const FORM: u64>(
                &'a self,
                operands: &'a [$crate::schedule::Operand],
                limits: &$crate::schedule::Limits,
                passes: u32,
            ) -> Result<$crate::schedule::Step<'a, Self, FORM>, &'static str> {
                // SAFETY: this is the footprint that `Kernel::footprint` returns.
                unsafe { $crate::schedule::Step::new(self, &Self::footprint(self), operands, limits, passes) }
            }
        }
    };
}

/// A step that is running. It dereferences to the kernel's parameters.
///
/// Holding one proves that the parameters meet the footprint's preconditions, and that each of
/// [`operands`](Self::operands) has the length and alignment that the footprint states.
pub struct Call<'a, K> {
    pub(super) parameters: &'a K,
    pub(super) operands: &'a [Operand],
    pub(super) memory: &'a Memory<'a>,
    pub(super) pass: u32,
}

impl<'a, K> Call<'a, K> {
    /// The operands, in the order of the footprint.
    #[inline(always)]
    pub fn operands<const N: usize>(&self) -> Result<[Bytes<'a>; N], Fault> {
        let operands: &[Operand; N] = self.operands.try_into().map_err(|_| Fault::OutOfBounds)?;
        self.memory.resolve_all(operands, self.pass)
    }

    /// [`operands`](Self::operands) without a call, for steps so short that it would show. It takes more flash.
    #[inline(always)]
    pub(crate) fn operands_inline<const N: usize>(&self) -> Result<[Bytes<'a>; N], Fault> {
        let operands: &[Operand; N] = self.operands.try_into().map_err(|_| Fault::OutOfBounds)?;
        let mut resolved = [self.memory.resolve(&Operand::new(super::Region::Constants, 0, 0), 0)?; N];
        for (bytes, operand) in resolved.iter_mut().zip(operands) {
            *bytes = self.memory.resolve(operand, self.pass)?;
        }
        Ok(resolved)
    }
}

impl<K> Deref for Call<'_, K> {
    type Target = K;

    #[inline(always)]
    fn deref(&self) -> &K {
        self.parameters
    }
}

type Run = unsafe fn(parameters: &[u8], &[Operand], &Memory<'_>, pass: u32) -> Result<(), Fault>;

/// A kernel's general form, as a row of a [`KernelSet`].
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    name: &'static str,
    version: u32,
    footprint: fn(&[u8]) -> Option<Footprint>,
    /// Sound only for parameters and operands that `footprint` has admitted.
    pub(crate) run: Run,
}

impl Entry {
    /// The row for kernel `K`.
    pub const fn of<K: Kernel>() -> Self {
        Self {
            name: K::NAME,
            version: K::VERSION,
            footprint: |parameters| K::try_ref_from_bytes(parameters).ok().map(K::footprint),
            run: |parameters, operands, memory, pass| {
                let parameters = K::try_ref_from_bytes(parameters).map_err(|_| Fault::OutOfBounds)?;
                K::run::<GENERAL>(Call { parameters, operands, memory, pass })
            },
        }
    }

    /// See [`Kernel::NAME`].
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// See [`Kernel::VERSION`].
    pub const fn version(&self) -> u32 {
        self.version
    }

    /// The footprint of stored parameters, unless they are malformed.
    pub fn footprint(&self, parameters: &[u8]) -> Option<Footprint> {
        (self.footprint)(parameters)
    }
}

/// The kernels that a loaded image may call: a table, and optionally the set that it extends.
///
/// ```
/// use tinwork::{kernels, schedule::{Entry, KernelSet}};
///
/// // Firmware that takes only small classifiers need not carry every kernel.
/// static FEW: KernelSet = KernelSet::new(&[Entry::of::<kernels::Conv>(), Entry::of::<kernels::Softmax>()]);
/// static MORE: KernelSet = FEW.with(&[Entry::of::<kernels::Pool>()]);
/// assert!(FEW.find("pool").is_none() && MORE.find("pool").is_some() && MORE.find("conv").is_some());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct KernelSet {
    entries: &'static [Entry],
    base: Option<&'static KernelSet>,
}

impl KernelSet {
    /// A set of just these kernels.
    pub const fn new(entries: &'static [Entry]) -> Self {
        Self { entries, base: None }
    }

    /// This set and more kernels, which take precedence.
    pub const fn with(&'static self, entries: &'static [Entry]) -> Self {
        Self { entries, base: Some(self) }
    }

    /// Every kernel in the set.
    pub fn iter(&self) -> impl Iterator<Item = &'static Entry> {
        core::iter::successors(Some(self), |set| set.base).flat_map(|set| set.entries)
    }

    /// The kernel with this name.
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<&'static Entry> {
        self.iter().find(|entry| entry.name.as_bytes() == name.as_ref())
    }
}
