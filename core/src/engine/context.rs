//! What a model remembers from one run to the next.

use core::ops::DerefMut;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, little_endian::U32};

use super::{Error, Role, region};
use crate::image::format::checksum;

/// One copy of a model's state, in the storage `B`. All of a program's functions share it.
///
/// [`Engine::context`](super::Engine::context) makes one.
pub struct Context<B: ?Sized> {
    fingerprint: u32,
    bytes: usize,
    condition: Condition,
    storage: B,
}

/// What a context's storage holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Condition {
    /// Nothing yet. Writing the initial state takes an arena, so the next session does it.
    Initial,
    /// The state between two runs.
    Settled,
    /// The state in the middle of a run.
    Changing,
}

/// A borrowed context.
pub(super) struct State<'s> {
    pub bytes: &'s mut [u8],
    pub condition: &'s mut Condition,
}

/// The start of a saved state.
#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Saved {
    /// Of all that follows it.
    checksum: U32,
    fingerprint: U32,
    is_initial: U32,
}

impl<B> Context<B> {
    pub(super) const fn new(fingerprint: u32, bytes: usize, storage: B) -> Self {
        Self { fingerprint, bytes, condition: Condition::Initial, storage }
    }
}

impl<B: DerefMut<Target = [u8]> + ?Sized> Context<B> {
    /// Returns to the model's initial state.
    pub fn reset(&mut self) {
        self.condition = Condition::Initial;
    }

    /// Whether a run was cancelled or failed part of the way, so that only a reset or a restore makes it usable.
    pub fn is_interrupted(&self) -> bool {
        self.condition == Condition::Changing
    }

    /// The bytes that [`save`](Self::save) writes: 12 more than the state.
    pub fn saved_bytes(&self) -> usize {
        size_of::<Saved>() + self.bytes
    }

    /// Copies the state to the start of `buffer`, which needs no alignment, and returns the part written.
    pub fn save<'b>(&self, buffer: &'b mut [u8]) -> Result<&'b [u8], Error> {
        if self.is_interrupted() {
            return Err(Error::Interrupted);
        }
        let too_small = self.too_small(buffer.len());
        let buffer = buffer.get_mut(..self.saved_bytes()).ok_or(too_small)?;
        let (saved, state) = Saved::mut_from_prefix(buffer).map_err(|_| too_small)?;
        let is_initial = self.condition == Condition::Initial;
        (saved.fingerprint, saved.is_initial) = (self.fingerprint.into(), u32::from(is_initial).into());
        state.iter_mut().zip(self.storage.iter()).for_each(|(to, from)| *to = if is_initial { 0 } else { *from });
        if let Some((sum, rest)) = buffer.split_first_chunk_mut() {
            *sum = checksum(rest).to_le_bytes();
        }
        Ok(buffer)
    }

    /// Takes the state that a context of the same image saved at the start of `buffer`. An error changes nothing.
    pub fn restore(&mut self, buffer: &[u8]) -> Result<(), Error> {
        let too_small = self.too_small(buffer.len());
        let (saved, state) = Saved::ref_from_prefix(buffer).map_err(|_| too_small)?;
        same_image(self.fingerprint, saved.fingerprint.get())?;
        if saved.checksum != checksum(buffer.get(size_of::<U32>()..self.saved_bytes()).ok_or(too_small)?) {
            return Err(Error::Damaged);
        }
        self.storage.iter_mut().zip(state).take(self.bytes).for_each(|(to, from)| *to = *from);
        self.condition = if saved.is_initial == 0 { Condition::Settled } else { Condition::Initial };
        Ok(())
    }

    /// Lends the state to the program with this fingerprint.
    pub(super) fn lend(&mut self, fingerprint: u32) -> Result<State<'_>, Error> {
        same_image(fingerprint, self.fingerprint)?;
        Ok(State { bytes: region(Role::State, &mut self.storage, self.bytes)?, condition: &mut self.condition })
    }

    fn too_small(&self, have: usize) -> Error {
        Error::TooSmall { role: Role::SavedState, need: self.saved_bytes(), have }
    }
}

fn same_image(expected: u32, found: u32) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::OtherImage { expected, found }) }
}
