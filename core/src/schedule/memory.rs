//! The memory of one run.

use core::{cell::Cell, marker::PhantomData, mem::MaybeUninit, ptr::NonNull};

use super::{Bytes, Operand};
use crate::Fault;

/// Images, arenas and state start at a multiple of this many bytes.
pub const ALIGNMENT: usize = 16;

/// Aligns its content to [`ALIGNMENT`].
///
/// ```
/// # use tinwork::schedule::Aligned;
/// static IMAGE: &Aligned<[u8]> = &Aligned(*b"as from include_bytes!");
/// assert!(IMAGE.0.as_ptr().addr().is_multiple_of(16));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(16))]
pub struct Aligned<T: ?Sized>(pub T);

/// The regions that steps run over, borrowed for as long as this exists.
///
/// Holding one proves that each region is aligned, and that nothing else refers to the state or the arena.
pub struct Memory<'a> {
    /// By [`Operand::region_bits`], of which both higher values mean the arena.
    regions: [NonNull<[u8]>; 4],
    borrow: PhantomData<&'a Cell<u8>>,
}

impl<'a> Memory<'a> {
    /// Borrows the regions. Each must be empty or aligned to [`ALIGNMENT`].
    #[inline]
    pub fn new(constants: &'a [u8], state: &'a mut [u8], arena: &'a mut [u8]) -> Result<Self, Fault> {
        let region = |bytes: NonNull<[u8]>| match bytes.len() {
            0 => Ok(NonNull::slice_from_raw_parts(NonNull::<Aligned<u8>>::dangling().cast(), 0)),
            _ if bytes.addr().get().is_multiple_of(ALIGNMENT) => Ok(bytes),
            _ => Err(Fault::Misaligned),
        };
        let arena = region(arena.into())?;
        Ok(Self { regions: [region(constants.into())?, region(state.into())?, arena, arena], borrow: PhantomData })
    }

    /// The bytes that `operand` stands for on one pass of a repeat.
    #[allow(unsafe_code)]
    #[inline]
    pub fn resolve(&self, operand: &Operand, pass: u32) -> Result<Bytes<'_>, Fault> {
        let region = self.regions[operand.region_bits()];
        let start = operand.offset().wrapping_add(pass.wrapping_mul(operand.advance() as u32)) as usize;
        let length = operand.bytes() as usize;
        if start.checked_add(length).is_none_or(|end| end > region.len()) {
            return Err(Fault::OutOfBounds);
        }
        // SAFETY: the range was just checked against the region, which `self` borrows; all but the first, the
        // constants, are borrowed exclusively.
        Ok(unsafe { Bytes::new(region.cast().add(start), length, operand.region_bits()) })
    }

    /// [`resolve`](Self::resolve) for each operand of a step.
    #[allow(unsafe_code)]
    #[inline(always)]
    pub(super) fn resolve_all<const N: usize>(
        &self,
        operands: &[Operand; N],
        pass: u32,
    ) -> Result<[Bytes<'_>; N], Fault> {
        let mut resolved = [MaybeUninit::uninit(); N];
        if !self.resolve_into(&mut resolved, operands, pass) {
            return Err(Fault::OutOfBounds);
        }
        // SAFETY: every element was written, and `MaybeUninit` has the layout of its content.
        Ok(unsafe { resolved.as_ptr().cast::<[Bytes<'_>; N]>().read() })
    }

    /// Kernels share this code. Inlined, it would take more flash than many of them do.
    #[inline(never)]
    fn resolve_into<'s, const N: usize>(
        &'s self,
        resolved: &mut [MaybeUninit<Bytes<'s>>; N],
        operands: &[Operand; N],
        pass: u32,
    ) -> bool {
        (0..N).all(|at| self.resolve(&operands[at], pass).map(|found| _ = resolved[at].write(found)).is_ok())
    }
}
