//! What a step reads, writes and requires. The planner, the validation and the guard-byte tests all ask this.

use super::{ALIGNMENT, GENERAL, Limits, Operand, Region};
use crate::tensor::DType;

/// The most operands that a step can have.
pub const MAX_OPERANDS: usize = 10;

/// The product of some sizes, saturating at a value that no region can hold.
pub const fn product(mut sizes: &[u32]) -> u32 {
    let mut total = 1u32;
    while let [size, rest @ ..] = sizes {
        total = total.saturating_mul(*size);
        sizes = rest;
    }
    total
}

/// The elements from the first to the last of a block given as `(count, pitch)` for each axis. Saturates like [`product`].
pub const fn extent(mut axes: &[(u32, u32)]) -> u32 {
    let mut total = 1u32;
    while let [(count, pitch), rest @ ..] = axes {
        if *count == 0 {
            return 0;
        }
        total = total.saturating_add((*count - 1).saturating_mul(*pitch));
        axes = rest;
    }
    total
}

/// What a step does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads it only.
    Read,
    /// Writes results to it, without regard to what it held.
    Write,
    /// Reads it and writes it.
    Update,
    /// Works in it. What it holds before and after means nothing.
    Scratch,
}

/// What a step needs of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// What the step does with it.
    pub access: Access,
    /// Its length.
    pub bytes: u32,
    /// A power of two that its offset is a multiple of.
    pub alignment: u32,
    /// An output may overlap this operand if it starts at least this many bytes earlier. Scratch that has a lead may
    /// itself overlap such an operand, if it starts that much earlier.
    pub lead: Option<u32>,
}

/// A step's operands in order, and whether its parameters meet its kernel's preconditions.
///
/// ```
/// # use tinwork::{schedule::Footprint, tensor::DType};
/// let count = 64;
/// let negate = Footprint::new().require(count > 0, "no elements").read(DType::I8, count).in_place().write(DType::I8, count);
/// assert_eq!(negate.spans().len(), 2);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Footprint {
    spans: [Span; MAX_OPERANDS],
    count: usize,
    unmet: Option<&'static str>,
    form: u64,
    fallible: bool,
}

impl Default for Footprint {
    fn default() -> Self {
        Self::new()
    }
}

impl Footprint {
    /// No operands and no preconditions.
    pub const fn new() -> Self {
        let unused = Span { access: Access::Read, bytes: 0, alignment: 1, lead: None };
        Self { spans: [unused; MAX_OPERANDS], count: 0, unmet: None, form: GENERAL, fallible: false }
    }

    /// Adds a precondition; `otherwise` says what is wrong when it does not hold.
    pub const fn require(mut self, holds: bool, otherwise: &'static str) -> Self {
        if !holds && self.unmet.is_none() {
            self.unmet = Some(otherwise);
        }
        self
    }

    /// Adds an operand that the step reads.
    pub const fn read(self, dtype: DType, elements: u32) -> Self {
        self.push(Access::Read, dtype, elements)
    }

    /// Adds an operand that the step writes.
    pub const fn write(self, dtype: DType, elements: u32) -> Self {
        self.push(Access::Write, dtype, elements)
    }

    /// Adds an operand that the step reads and writes.
    pub const fn update(self, dtype: DType, elements: u32) -> Self {
        self.push(Access::Update, dtype, elements)
    }

    /// Adds working memory, which the planner supplies.
    pub const fn scratch(self, dtype: DType, elements: u32) -> Self {
        self.push(Access::Scratch, dtype, elements)
    }

    /// Asks for the latest operand to be aligned to `alignment` bytes, in place of the size of its elements.
    pub const fn aligned(mut self, alignment: u32) -> Self {
        if let Some(span) = self.latest() {
            span.alignment = alignment;
        }
        self.require(alignment.is_power_of_two() && alignment as usize <= ALIGNMENT, "an impossible alignment")
    }

    /// Lets an output overlap the latest operand, provided that it starts at least `lead` bytes earlier. On scratch,
    /// lets that overlap each input that an output may overlap, on the same terms.
    pub const fn overlap(mut self, lead: Option<u32>) -> Self {
        if let Some(span) = self.latest() {
            span.lead = lead;
        }
        self
    }

    /// Lets an output start where the latest operand does, or earlier.
    pub const fn in_place(self) -> Self {
        self.overlap(Some(0))
    }

    /// Names the specialised form of the kernel that serves these parameters.
    ///
    /// A linked model passes it to [`Kernel::run`](super::Kernel::run) as a const generic, so that only that code is
    /// linked. Steps of equal form share their code. The kernel decides what the bits mean.
    pub const fn with_form(mut self, form: u64) -> Self {
        self.form = form;
        self
    }

    /// Says that some inputs make the step fail, so that a linked model's `run` returns a `Result`.
    pub const fn fallible(mut self, fallible: bool) -> Self {
        self.fallible = fallible;
        self
    }

    /// What the step needs of each operand.
    pub const fn spans(&self) -> &[Span] {
        match self.spans.split_at_checked(self.count) {
            Some((spans, _)) => spans,
            None => &[],
        }
    }

    /// The first precondition that does not hold.
    pub const fn unmet(&self) -> Option<&'static str> {
        self.unmet
    }

    /// See [`with_form`](Self::with_form).
    pub const fn form(&self) -> u64 {
        self.form
    }

    /// See [`fallible`](Self::fallible).
    pub const fn is_fallible(&self) -> bool {
        self.fallible
    }

    /// Checks that a step may run over `operands`, `passes` times in a row, or says why not.
    pub const fn admit(&self, operands: &[Operand], limits: &Limits, passes: u32) -> Result<(), &'static str> {
        if let Some(reason) = self.unmet {
            return Err(reason);
        }
        let mut pending = (self.spans(), operands);
        if pending.0.len() != pending.1.len() {
            return Err("the wrong number of operands");
        }
        while let ([span, spans @ ..], [operand, operands @ ..]) = pending {
            // A size that has saturated stands for more than it says.
            if operand.bytes() != span.bytes || span.bytes > Operand::MAX_OFFSET || !limits.contain(operand, passes) {
                return Err("an operand of the wrong size, or outside its region");
            }
            if (operand.offset() | operand.advance() as u32) & span.alignment.wrapping_sub(1) != 0 {
                return Err("a misaligned operand");
            }
            if !matches!(span.access, Access::Read) && matches!(operand.region(), Region::Constants) {
                return Err("a write to constants");
            }
            pending = (spans, operands);
            let mut others = pending;
            while let ([other_span, spans @ ..], [other, operands @ ..]) = others {
                if !coexist((span, operand), (other_span, other), passes.saturating_sub(1)) {
                    return Err("operands that overlap");
                }
                others = (spans, operands);
            }
        }
        Ok(())
    }

    const fn push(mut self, access: Access, dtype: DType, elements: u32) -> Self {
        if self.count >= MAX_OPERANDS {
            return self.require(false, "too many operands");
        }
        let size = dtype.size() as u32;
        self.spans[self.count] = Span { access, bytes: elements.saturating_mul(size), alignment: size, lead: None };
        self.count += 1;
        self
    }

    const fn latest(&mut self) -> Option<&mut Span> {
        let index = self.count.wrapping_sub(1);
        if index < MAX_OPERANDS { Some(&mut self.spans[index]) } else { None }
    }
}

impl Span {
    /// How many bytes before `other` this operand must start for one step to use both.
    pub const fn clearance(&self, other: &Self) -> u32 {
        match (self.access, self.lead, other.access, other.lead) {
            (.., Access::Scratch, _) => self.bytes,
            (Access::Write, .., Some(lead)) | (Access::Scratch, Some(lead), _, Some(_)) if lead < self.bytes => lead,
            _ => self.bytes,
        }
    }
}

/// Operands move linearly, so what holds on the first and the last pass holds on all.
const fn coexist(a: (&Span, &Operand), b: (&Span, &Operand), last: u32) -> bool {
    const fn precedes(first: (&Span, &Operand), second: (&Span, &Operand), last: u32) -> bool {
        let clearance = first.0.clearance(second.0) as i64;
        first.1.start(0) + clearance <= second.1.start(0) && first.1.start(last) + clearance <= second.1.start(last)
    }
    matches!((a.0.access, b.0.access), (Access::Read, Access::Read))
        || a.1.region() as u32 != b.1.region() as u32
        || a.0.bytes == 0
        || b.0.bytes == 0
        || precedes(a, b, last)
        || precedes(b, a, last)
}
