//! Arithmetic on the bytes and halves of a word. With the DSP extension each function is one or two instructions.

#![allow(unsafe_code)]

/// Declares each function once, as an instruction and as its meaning.
macro_rules! lanes {
    ($($(#[$meta:meta])* fn $name:ident($($operand:ident: $type:ty),+) -> $result:ty = $line:literal $body:block)+) => {$(
        $(#[$meta])*
        #[inline(always)]
        pub(crate) fn $name($($operand: $type),+) -> $result {
            #[cfg(arm_dsp)]
            {
                let result;
                // SAFETY: the instruction touches only these registers.
                unsafe {
                    core::arch::asm!(
                        ".cpu cortex-m33", $line, to = lateout(reg) result, $($operand = in(reg) $operand),+,
                        options(pure, nomem, nostack, preserves_flags),
                    );
                }
                result
            }
            #[cfg(not(arm_dsp))]
            $body
        }
    )+};
}

lanes! {
    /// Adds signed bytes 0 and 2 to the halves of `sums`.
    fn add_even_bytes(sums: u32, bytes: u32) -> u32 = "sxtab16 {to}, {sums}, {bytes}" {
        let half = |shift: u32| u32::from(((sums >> shift) as i16).wrapping_add((bytes >> shift) as i8 as i16) as u16);
        half(0) | half(16) << 16
    }

    /// Adds signed bytes 1 and 3 to the halves of `sums`.
    fn add_odd_bytes(sums: u32, bytes: u32) -> u32 = "sxtab16 {to}, {sums}, {bytes}, ror #8" {
        add_even_bytes(sums, bytes >> 8)
    }

    /// Signed bytes 0 and 2 as halves.
    fn even_bytes(bytes: u32) -> u32 = "sxtb16 {to}, {bytes}" { add_even_bytes(0, bytes) }

    /// Signed bytes 1 and 3 as halves.
    fn odd_bytes(bytes: u32) -> u32 = "sxtb16 {to}, {bytes}, ror #8" { add_odd_bytes(0, bytes) }

    /// The low half of `a`, with that of `b` above it.
    fn low_halves(a: u32, b: u32) -> u32 = "pkhbt {to}, {a}, {b}, lsl #16" { a & 0xffff | b << 16 }

    /// The high half of `a`, with that of `b` above it.
    fn high_halves(a: u32, b: u32) -> u32 = "pkhtb {to}, {b}, {a}, asr #16" { a >> 16 | b & 0xffff_0000 }

    /// Adds the product of the signed low halves to `sum`.
    fn add_low_product(sum: i32, a: u32, b: u32) -> i32 = "smlabb {to}, {a}, {b}, {sum}" {
        sum.wrapping_add(i32::from(a as i16) * i32::from(b as i16))
    }

    /// Adds the product of the signed high halves to `sum`.
    fn add_high_product(sum: i32, a: u32, b: u32) -> i32 = "smlatt {to}, {a}, {b}, {sum}" {
        add_low_product(sum, a >> 16, b >> 16)
    }

    /// Adds `a * b / 2^32` to `sum`, with halves rounded up.
    fn add_rounded_product(sum: i32, a: i32, b: i32) -> i32 = "smmlar {to}, {a}, {b}, {sum}" {
        sum.wrapping_add(((i64::from(a) * i64::from(b) + (1 << 31)) >> 32) as i32)
    }

    /// Adds `-a * b / 2^32` to `sum`, with halves rounded up.
    fn subtract_rounded_product(sum: i32, a: i32, b: i32) -> i32 = "smmlsr {to}, {a}, {b}, {sum}" {
        sum.wrapping_add((((1 << 31) - i64::from(a) * i64::from(b)) >> 32) as i32)
    }

    /// The nearest value that a signed byte can hold.
    fn saturate_to_byte(value: i32) -> i32 = "ssat {to}, #8, {value}" { value.clamp(-128, 127) }
}

/// The greater of each pair of signed bytes.
#[inline(always)]
pub(crate) fn max_bytes(a: u32, b: u32) -> u32 {
    #[cfg(arm_dsp)]
    {
        let mut result = a;
        // SAFETY: the instructions touch only these registers and the GE flags, which Rust does not use.
        unsafe {
            core::arch::asm!(
                ".cpu cortex-m33",
                "ssub8 {difference}, {a}, {b}",
                "sel {a}, {a}, {b}",
                a = inout(reg) result, b = in(reg) b, difference = out(reg) _,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        result
    }
    #[cfg(not(arm_dsp))]
    {
        let (a, b) = (a.to_le_bytes(), b.to_le_bytes());
        u32::from_le_bytes(core::array::from_fn(|lane| (a[lane] as i8).max(b[lane] as i8) as u8))
    }
}

/// The lesser of each pair of signed bytes.
#[inline(always)]
pub(crate) fn min_bytes(a: u32, b: u32) -> u32 {
    a ^ b ^ max_bytes(a, b)
}

/// A word of four equal bytes.
#[inline(always)]
pub(crate) const fn splat_byte(value: i32) -> u32 {
    value as u8 as u32 * 0x0101_0101
}

/// A word of two equal halves.
#[inline(always)]
pub(crate) const fn splat_half(value: i32) -> u32 {
    value as u16 as u32 * 0x0001_0001
}

/// Keeps LLVM from unrolling the loop that calls it, which for Arm can take ten times the flash of the loop itself.
#[inline(always)]
pub(crate) fn stay_rolled() {
    // SAFETY: there is no instruction.
    #[cfg(target_arch = "arm")]
    unsafe {
        core::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}
