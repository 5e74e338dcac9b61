//! The loader refuses an image that it cannot run, and says why.

use std::mem::offset_of;

use tinwork::{
    Image,
    image::{
        LoadError,
        format::{Envelope, FORMAT_VERSION, Header, KERNEL_ABI},
    },
    kernels,
};
use tinwork_compiler::AlignedBytes;
use tinwork_tests::shapes;

use crate::{for_m4, reseal};

fn image() -> AlignedBytes {
    for_m4(&shapes().graph().unwrap()).image
}

fn refusal(bytes: &[u8]) -> LoadError {
    Image::load(bytes, &kernels::ALL).err().expect("the image loads")
}

/// The refusal of an image whose checksum is right, and which has `word` at `offset`.
fn refusal_with(offset: usize, word: u32) -> LoadError {
    let mut image = image();
    image[offset..][..4].copy_from_slice(&word.to_le_bytes());
    reseal(&mut image);
    refusal(&image)
}

#[test]
fn foreign_short_or_misplaced_bytes() {
    let image = image();
    assert_eq!(refusal(&[]), LoadError::NotAnImage);
    assert_eq!(refusal(&std::fs::read(shapes().model).unwrap()), LoadError::NotAnImage);
    let need = image.len() as u32;
    assert_eq!(refusal(&image[..image.len() - 1]), LoadError::Truncated { need, have: need - 1 });
    assert!((4..image.len()).all(|length| matches!(refusal(&image[..length]), LoadError::Truncated { .. })));
    assert_eq!(refusal(&AlignedBytes::from(&*[&[0; 4], &*image].concat())[4..]), LoadError::Misaligned);
}

#[test]
fn a_flipped_bit() {
    let whole = image();
    for offset in (offset_of!(Envelope, checksum)..whole.len()).step_by(97) {
        let mut image = whole.clone();
        image[offset] ^= 1 << (offset % 8);
        assert!(matches!(refusal(&image), LoadError::Checksum { .. }), "at {offset}");
    }
}

#[test]
fn another_version() {
    assert_eq!(
        refusal_with(offset_of!(Envelope, format), 99),
        LoadError::Format { image: 99, runtime: FORMAT_VERSION }
    );
    assert_eq!(refusal_with(offset_of!(Header, abi), 99), LoadError::Abi { image: 99, runtime: KERNEL_ABI });
}

#[test]
fn a_header_that_contradicts_the_rest() {
    assert_eq!(refusal_with(offset_of!(Header, core), 99), LoadError::Malformed("the core"));
    assert_eq!(refusal_with(offset_of!(Header, steps.count), u32::MAX), LoadError::Malformed("the table of steps"));
    assert!(matches!(refusal_with(offset_of!(Header, limits.constants), 16), LoadError::InvalidStep { .. }));
}

#[test]
fn a_kernel_that_the_runtime_lacks() {
    let mut image = image();
    let names: Vec<_> = (0..image.len()).filter(|&offset| image[offset..].starts_with(b"softmax")).collect();
    names.into_iter().for_each(|offset| image[offset] = b'l');
    reseal(&mut image);
    assert!(matches!(refusal(&image), LoadError::MissingKernel(name) if name.as_str().starts_with("loftmax")));
}
