//! The gates and the state of an LSTM.

use super::LogisticLines;
use crate::{
    Fault,
    kernels::{
        Clamp, DType, Multiplier, Stored,
        elementary::{Elementary, Full},
    },
    schedule::{Bytes, Call, Footprint, extent, product},
    tensor::Scalar,
};

/// The gates of an LSTM's unit: input, forget, cell and output, in this order.
pub const LSTM_GATES: usize = 4;

/// The fractional bits of the sums that enter an integer LSTM's gates.
pub const LSTM_GATE_BITS: u32 = 12;

crate::record! {
    /// One time step of an LSTM, from the products of its weights on.
    ///
    /// Operands: the input's share of each gate of each unit; the hidden state's share; [`LogisticLines`]; cell
    /// state; hidden state; output. Shares and cell state are int16, unless all is f32 and there are no lines.
    pub struct LstmCell {
        /// The type of hidden state and output: f32, int8 or int16.
        pub dtype: DType,
        /// Independent sequences.
        pub batch: u32,
        /// Units in each.
        pub units: u32,
        /// Elements of the output from one sequence to the next.
        pub output_pitch: u32,
        /// The fractional bits of an integer cell state.
        pub cell_bits: u32,
        /// The range that the cell state is held to.
        pub cell_clamp: Clamp,
        /// Scales the product of two gates to the hidden state.
        pub multiplier: Multiplier,
        /// The hidden state's zero point.
        pub zero_point: i32,
    }
}

crate::kernel!(LstmCell, "lstm_cell", version 1);

impl LstmCell {
    /// The most fractional bits that an integer cell state can have.
    pub const MAX_CELL_BITS: u32 = 24;

    pub(crate) const fn footprint(&self) -> Footprint {
        let (units, is_float) = (product(&[self.batch, self.units]), matches!(self.dtype, DType::F32));
        let cell = if is_float { DType::F32 } else { DType::I16 };
        Footprint::new()
            .require(is_float || matches!(self.dtype, DType::I8 | DType::I16), "a hidden state of this type")
            .require(units > 0 && self.cell_bits <= Self::MAX_CELL_BITS, "no units, or too fine a cell state")
            .read(cell, product(&[units, LSTM_GATES as u32]))
            .read(cell, product(&[units, LSTM_GATES as u32]))
            .read(DType::I32, if is_float { 0 } else { 2 * LogisticLines::COUNT as u32 })
            .update(cell, units)
            .write(self.dtype, units)
            .write(self.dtype, extent(&[(self.batch, self.output_pitch), (self.units, 1)]))
            .with_form(self.dtype.form() | (self.cell_bits as u64) << 8 | (self.multiplier.shift as u32 as u64) << 32)
    }

    fn run<const FORM: u64>(call: Call<'_, Self>) -> Result<(), Fault> {
        let (operands, mut step) = (call.operands()?, *call);
        if FORM != 0 {
            (step.cell_bits, step.multiplier.shift) = (u32::from((FORM >> 8) as u8), (FORM >> 32) as i32);
        }
        // A mantissa that is plainly not negative needs no saturation.
        step.multiplier.mantissa &= i32::MAX;
        match step.dtype.unless_fixed(FORM) {
            DType::I8 => step.integers::<i8>(operands),
            DType::I16 => step.integers::<i16>(operands),
            _ => step.floats::<Full>(operands),
        }
    }

    #[inline(always)]
    fn integers<Y: Stored>(&self, operands: [Bytes<'_>; 6]) -> Result<(), Fault> {
        let lines = LogisticLines::new(operands[2].view()?)?;
        self.each_unit(
            operands,
            #[inline(always)]
            |a, b, cell| self.integer::<Y>(lines, a, b, cell),
        )
    }

    /// The next cell state and hidden state. Gates have 15 fractional bits.
    #[inline(always)]
    fn integer<Y: Stored>(
        &self,
        lines: LogisticLines<'_>,
        a: [i16; LSTM_GATES],
        b: [i16; LSTM_GATES],
        cell: i16,
    ) -> (i16, Y) {
        let gate = |gate: usize| a[gate].saturating_add(b[gate]);
        let kept = shift_product(lines.logistic(gate(1)).wrapping_mul(cell.into()), 15);
        let added = shift_product(
            lines.logistic(gate(0)).wrapping_mul(lines.tanh(3 * i32::from(gate(2)))),
            30 - self.cell_bits,
        );
        let cell = i32::from(self.cell_clamp.integer(kept + added.clamp(i16::MIN.into(), i16::MAX.into())) as i16);
        let argument = match self.cell_bits.checked_sub(LSTM_GATE_BITS) {
            Some(finer @ 1..) => (3 * cell + (1 << (finer - 1))) >> finer,
            _ => cell * (3 << (LSTM_GATE_BITS - self.cell_bits)),
        };
        let hidden = self
            .multiplier
            .apply(lines.tanh(argument).wrapping_mul(lines.logistic(gate(3))))
            .wrapping_add(self.zero_point);
        let max = (1 << (8 * size_of::<Y>() - 1)) - 1;
        (cell as i16, Y::narrow(hidden.max(!max).min(max)))
    }

    #[inline(always)]
    pub(in crate::kernels) fn floats<M: Elementary>(&self, operands: [Bytes<'_>; 6]) -> Result<(), Fault> {
        self.each_unit(operands, |a: [f32; LSTM_GATES], b, cell| {
            let logistic = |gate: usize| M::logistic(a[gate] + b[gate]);
            let cell = self.cell_clamp.float(logistic(1) * cell + logistic(0) * M::tanh(a[2] + b[2]));
            (cell, M::tanh(cell) * logistic(3))
        })
    }

    #[inline(always)]
    fn each_unit<C: Scalar, Y: Scalar>(
        &self,
        [from_input, from_hidden, _, cells, hidden, output]: [Bytes<'_>; 6],
        advance: impl Fn([C; LSTM_GATES], [C; LSTM_GATES], C) -> (C, Y),
    ) -> Result<(), Fault> {
        let (from_input, from_hidden, units) = (from_input.view()?, from_hidden.view()?, self.units as usize);
        let (cells, hidden, output) = (cells.view_mut::<C>()?, hidden.view_mut::<Y>()?, output.view_mut::<Y>()?);
        for sequence in 0..self.batch as usize {
            let (first, output) = (sequence * units, output.slice(sequence * self.output_pitch as usize, units)?);
            let (from_input, from_hidden) = (from_input.slice(first, units)?, from_hidden.slice(first, units)?);
            let (cells, hidden) = (cells.slice(first, units)?, hidden.slice(first, units)?);
            for unit in 0..units {
                let (cell, result) = advance(from_input.get(unit)?, from_hidden.get(unit)?, cells.get(unit)?);
                cells.set(unit, cell)?;
                hidden.set(unit, result)?;
                output.set(unit, result)?;
            }
        }
        Ok(())
    }
}

/// What a [`Multiplier`] of `2^-shift` makes of the product of two int16 values, for a `shift` of 2 or more.
#[inline(always)]
fn shift_product(product: i32, shift: u32) -> i32 {
    let halved = product.wrapping_add(1) >> 1;
    (halved + (halved >> 31) + (1 << (shift - 2))) >> (shift - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shifting_a_product_rounds_as_a_multiplier_does() {
        for shift in 30 - LstmCell::MAX_CELL_BITS..=30 {
            let multiplier = Multiplier::from_real(1.0 / f64::from(1 << shift));
            let ties = (-3..=3).flat_map(|step| (-3..=3).map(move |halves: i64| (halves << (shift - 1)) + step));
            for product in ties.chain([-(1 << 30), 1 << 30]).map(|product| product.clamp(-(1 << 30), 1 << 30) as i32) {
                assert_eq!(shift_product(product, shift), multiplier.apply(product), "{product} >> {shift}");
            }
        }
    }
}
