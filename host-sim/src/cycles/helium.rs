//! Decodes Helium: which pipe an instruction takes, and which vectors it reads and writes.

use super::instruction::{
    Bits,
    Pipe::{self, Integer, Memory, Multiply},
    Registers, Vector,
};

/// The instruction, if it names a vector. `bits` lie in the coprocessor space.
pub(super) fn decode(bits: Bits) -> Option<Vector> {
    let [d, n, m] = operands(bits);
    match (bits.field(27, 24), bits.field(11, 8)) {
        (0b1100 | 0b1101, 0b1110 | 0b1111) => transfer(bits),
        // VCADD and VCMLA.
        (0b1100 | 0b1101, 0b1000) => Some(on(Multiply, d, n | m)),
        // VDUP, and VMOV of one lane.
        (0b1110, 0b1011) if bits.has(4) => Some(if bits.has(20) { on(Integer, 0, n) } else { on(Integer, n, 0) }),
        (0b1110, 0b1110 | 0b1111) => match (bits.has(23), bits.has(6)) {
            (false, false) => Some(two_vectors(bits)),
            (false, true) => vector_and_scalar(bits),
            (true, false) => Some(across_lanes(bits)),
            (true, true) => Some(changing_width(bits)),
        },
        (0b1111, _) => Some(shared_with_neon(bits)),
        _ => None,
    }
}

/// The vectors in the usual places of Qd, Qn and Qm.
fn operands(bits: Bits) -> [Registers; 3] {
    [bits.register(15, 13), bits.register(19, 17), bits.register(3, 1)]
}

fn on(pipe: Pipe, result: Registers, sources: Registers) -> Vector {
    Vector { pipe, result, sources, saturates_narrow: false, scattered_lanes: None }
}

fn multiply_if(condition: bool) -> Pipe {
    if condition { Multiply } else { Integer }
}

fn transfer(bits: Bits) -> Option<Vector> {
    let ([d, ..], is_store, size) = (operands(bits), !bits.has(20), bits.field(8, 7));
    let access = |stored: Registers| on(Memory, 0, if is_store { stored } else { 0 });
    let scattered = |lanes| Vector { scattered_lanes: Some(lanes), ..access(d) };
    let has_offset = bits.has(24) || bits.has(21);
    Some(match (bits.has(28), bits.has(12)) {
        // VMOV of two lanes.
        (false, false) if !has_offset && !bits.has(23) => on(Integer, if bits.has(20) { d } else { 0 }, d),
        (_, false) if !has_offset => scattered(16 >> size),
        (_, false) if size == 0b11 => return None,
        (true, true) if bits.has(24) => scattered(if bits.has(8) { 2 } else { 4 }),
        // VLD2, VLD4, VST2 and VST4.
        (true, true) => access(d * if bits.has(0) { 0b1111 } else { 0b11 }),
        _ => access(d),
    })
}

fn two_vectors(bits: Bits) -> Vector {
    let ([d, n, m], is_unsized) = (operands(bits), bits.field(21, 20) == 0b11);
    match (bits.has(8), bits.has(16)) {
        // VMOVN, VQMOVN, VQMOVUN, VSHLL, VMAXA and VMINA, and in place of a fourth size their likes for floats.
        (false, true) if is_unsized && bits.has(0) => {
            let is_float = bits.field(19, 18) == 0b11;
            let saturates = if bits.has(17) { !bits.has(7) } else { bits.has(7) && !bits.has(28) };
            Vector { saturates_narrow: saturates && !is_float, ..on(multiply_if(is_float), d, m) }
        }
        (false, _) => on(Multiply, d, n | m),
        // VQDMULL, or else VADC, VSBC and the complex additions.
        (true, false) => on(multiply_if(bits.has(0)), d, n | m),
        // VPSEL, or else a comparison.
        (true, true) if is_unsized && bits.has(0) && !bits.has(12) => on(Integer, d, n | m),
        (true, true) => on(Multiply, 0, n | m),
    }
}

fn vector_and_scalar(bits: Bits) -> Option<Vector> {
    let ([d, n, _], is_unsized) = (operands(bits), bits.field(21, 20) == 0b11);
    Some(match (bits.has(8), bits.has(16)) {
        // Shifts in place, and VBRSR.
        (false, true) if bits.has(12) && bits.has(5) && is_unsized => on(Integer, d, 0),
        (false, true) if bits.has(12) && bits.has(5) && bits.has(28) => on(Integer, d, n),
        (false, _) => on(Multiply, d, n),
        // Additions and subtractions: of integers, or else of floats, beside VQDMULL.
        (true, false) => on(multiply_if(is_unsized), d, n),
        // VPST and VPNOT, then comparisons.
        (true, true) if is_unsized && bits.field(3, 0) == 13 => return None,
        (true, true) if is_unsized || bits.has(28) => on(Multiply, 0, n),
        // VIDUP and its kin, or else VADD and VSUB.
        (true, true) => on(Integer, d, if bits.has(5) { 0 } else { n }),
    })
}

fn across_lanes(bits: Bits) -> Vector {
    let [_, n, m] = operands(bits);
    match (bits.has(8), bits.has(16)) {
        // VMAXV and VMINV, VABAV, then VADDV and VADDLV.
        (true, false) if bits.field(22, 20) == 0b110 => on(multiply_if(bits.field(19, 18) == 0b11), 0, m),
        (true, false) if bits.has(0) => on(Integer, 0, n | m),
        (true, true) => on(Multiply, 0, m),
        _ => on(Multiply, 0, n | m),
    }
}

fn changing_width(bits: Bits) -> Vector {
    let [d, _, m] = operands(bits);
    match (bits.has(21), bits.has(7)) {
        // VSHLC, then VMOVL and VSHLL.
        (true, true) => on(Integer, d, 0),
        (true, false) => on(Integer, d, m),
        // Narrowing shifts, which saturate but for VSHRN and VRSHRN.
        (false, _) => Vector { saturates_narrow: !(bits.has(7) && bits.has(0)), ..on(Integer, d, m) },
    }
}

fn shared_with_neon(bits: Bits) -> Vector {
    let ([d, n, m], operation) = (operands(bits), bits.field(11, 8));
    match (bits.has(23), bits.has(4)) {
        (false, _) => on(multiply_if(operation >= 0b1001), d, n | m),
        // Immediates, then shifts and conversions to and from fixed point.
        (true, true) if bits.field(21, 19) == 0 => on(multiply_if(operation == 0b1111), d, 0),
        (true, true) => on(multiply_if(operation >= 0b1100), d, m),
        // Functions of one vector.
        (true, false) => on(multiply_if(bits.has(17) || bits.has(16) && bits.has(10)), d, m),
    }
}
