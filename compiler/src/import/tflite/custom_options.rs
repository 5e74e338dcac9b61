//! The options of TensorFlow Lite's own custom operators: a FlexBuffers map from names to numbers.
//!
//! The `flexbuffers` crate indexes past the end of a damaged map, so this reads the little that is needed itself.

use crate::{Result, invalid};

// FlexBuffers' type codes. A stored type has the code above two bits that give the width of what an offset leads to.
const NULL: u8 = 0;
const INT: u8 = 1;
const UINT: u8 = 2;
const FLOAT: u8 = 3;
const INDIRECT_INT: u8 = 6;
const INDIRECT_FLOAT: u8 = 8;
const MAP: u8 = 9;
const BOOL: u8 = 26;

/// A node's custom options.
#[derive(Clone, Copy)]
pub(super) struct CustomOptions<'a>(pub &'a [u8]);

impl CustomOptions<'_> {
    /// An option that may be left out. Flags are 0 and 1.
    pub fn optional(self, name: &str) -> Result<Option<f64>> {
        self.find(name).ok_or_else(|| invalid!("its custom options are damaged, or `{name}` is not a number"))
    }

    pub fn real(self, name: &str) -> Result<f64> {
        self.optional(name)?.ok_or_else(|| invalid!("its option `{name}` is missing"))
    }

    pub fn flag(self, name: &str) -> Result<bool> {
        Ok(self.optional(name)?.is_some_and(|value| value != 0.0))
    }

    pub fn unsigned(self, name: &str) -> Result<u32> {
        let value = self.real(name)?;
        Some(value as u32).filter(|whole| f64::from(*whole) == value).ok_or_else(|| invalid!("its `{name}` is {value}"))
    }

    pub fn size(self, name: &str) -> Result<usize> {
        self.unsigned(name).map(|size| size as usize)
    }

    /// The value under `name`, if there is one; or nothing at all if the map is damaged.
    fn find(self, name: &str) -> Option<Option<f64>> {
        let [root @ .., root_type, root_width] = self.0 else { return None };
        let (root_width, width) = (usize::from(*root_width), 1 << (root_type & 3));
        let values = self.follow(root.len().checked_sub(root_width)?, root_width).filter(|_| root_type >> 2 == MAP)?;
        // Before the values lie an offset to the keys, the width of those, and the count. Their types lie after them.
        let header = values.checked_sub(3 * width)?;
        let (keys, key_width) = (self.follow(header, width)?, self.word(header + width, width)? as usize);
        let count = usize::try_from(self.word(header + 2 * width, width)?).ok()?;
        let types = self.0.get(values.checked_add(count.checked_mul(width)?)?..)?.get(..count)?;
        for (entry, stored_type) in types.iter().enumerate() {
            // A width that is out of range fails on the first entry, before it can overflow.
            let key = self.0.get(self.follow(keys + entry * key_width, key_width)?..)?;
            if key.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.first() == Some(&0)) {
                return self.number(values + entry * width, width, *stored_type);
            }
        }
        Some(None)
    }

    fn number(self, at: usize, width: usize, stored_type: u8) -> Option<Option<f64>> {
        let (word, spare) = (self.word(at, width)?, 64 - 8 * width);
        Some(Some(match (stored_type >> 2, width) {
            (NULL, _) => return Some(None),
            (INT, _) => ((word << spare) as i64 >> spare) as f64,
            (UINT | BOOL, _) => word as f64,
            (FLOAT, 4) => f32::from_bits(word as u32).into(),
            (FLOAT, 8) => f64::from_bits(word),
            (code @ INDIRECT_INT..=INDIRECT_FLOAT, _) => {
                return self.number(self.follow(at, width)?, 1 << (stored_type & 3), (code - INDIRECT_INT + INT) << 2);
            }
            _ => return None,
        }))
    }

    /// Where the offset at `at` leads, which is backwards.
    fn follow(self, at: usize, width: usize) -> Option<usize> {
        at.checked_sub(self.word(at, width)?.try_into().ok()?)
    }

    fn word(self, at: usize, width: usize) -> Option<u64> {
        let bytes = self.0.get(at..)?.get(..width).filter(|_| matches!(width, 1 | 2 | 4 | 8))?;
        Some(bytes.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Vec<u8> {
        let mut builder = flexbuffers::Builder::default();
        let mut map = builder.start_map();
        map.push("size", 70_000_u32);
        map.push("size_2", -3_i8);
        map.push("scale", 0.25_f32);
        map.push("far", flexbuffers::IndirectInt(-300));
        map.push("on", true);
        map.push("text", "ten");
        map.end_map();
        builder.take_buffer()
    }

    #[test]
    fn reads_numbers_of_every_kind() {
        let bytes = sample();
        let options = CustomOptions(&bytes);
        let values = ["size", "size_2", "scale", "far", "on"].map(|name| options.real(name).unwrap());
        assert_eq!(values, [70_000.0, -3.0, 0.25, -300.0, 1.0]);
        assert_eq!(options.optional("siz").unwrap(), None);
        assert!(options.real("text").is_err() && options.size("size_2").is_err() && options.size("scale").is_err());
    }

    #[test]
    fn damage_is_an_error_or_another_value() {
        let (whole, mut errors) = (sample(), 0);
        for (position, byte) in (0..whole.len()).flat_map(|position| (0..=255).map(move |byte| (position, byte))) {
            let mut bytes = whole.clone();
            bytes[position] = byte;
            for options in [&bytes[..], &bytes[..=position], &bytes[position..]].map(CustomOptions) {
                errors += ["far", "size_2", "absent"].iter().filter(|name| options.optional(name).is_err()).count();
            }
        }
        assert!(errors > 0);
    }
}
