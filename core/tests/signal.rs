//! The audio arithmetic, called without a schedule.

use std::f64::consts::TAU;

use proptest::prelude::*;
use tinwork::signal::{self, RealFft, fft_order, fft_twiddles, is_fft_length};

#[test]
fn every_length_matches_the_definition_and_inverts() {
    let lengths: Vec<_> = (0..=400).filter(|length| is_fft_length(*length)).collect();
    assert_eq!(lengths[..8], [4, 6, 8, 10, 12, 16, 18, 20]);
    for length in lengths {
        let samples: Vec<_> = (0..length - 1).map(|index| (index * index % 17) as f32 - 8.0).collect();
        let order: Vec<_> = fft_order(length).collect();
        let twiddles = [false, true].map(|inverse| fft_twiddles(length, inverse).collect::<Vec<_>>());
        let [forward, inverse] =
            [0, 1].map(|way| RealFft::<f32, true>::new(order[..].into(), twiddles[way][..].into()));
        let (mut spectrum, mut pairs) = (vec![[0.0; 2]; length / 2 + 1], vec![[0.0; 2]; length / 2]);
        forward.forward(samples[..].into(), (&mut spectrum[..]).into()).unwrap();
        inverse.inverse(spectrum[..].into(), (&mut pairs[..]).into()).unwrap();

        for (bin, parts) in spectrum.iter().enumerate() {
            for (part, wave) in parts.iter().zip([f64::cos, f64::sin]) {
                let term =
                    |(index, x): (usize, &f32)| f64::from(*x) * wave(-TAU * (index * bin) as f64 / length as f64);
                let exact: f64 = samples.iter().enumerate().map(term).sum();
                assert!((f64::from(*part) - exact).abs() < 1e-3, "bin {bin} of {length}");
            }
        }
        assert!(pairs.as_flattened().iter().zip(&samples).all(|(back, x)| (back - x).abs() < 1e-4), "{length}");
    }
}

#[test]
fn a_full_scale_sample_leaves_no_room_wherever_it_lies() {
    for samples in [[i16::MIN, 5, -1], [5, i16::MIN, -1], [5, -1, i16::MIN]] {
        let mut scaled = [0; 3];
        assert_eq!(signal::auto_scale(samples[..].into(), (&mut scaled[..]).into()), 0);
        assert_eq!(scaled, samples);
    }
}

proptest! {
    #[test]
    fn square_roots_round_to_nearest(root: u32, shift in 0..32_u32) {
        let root = u64::from(root >> shift).max(1);
        let (values, mut roots) = ([root * root - root + 1, root * root, root * root + root], [0; 3]);
        signal::square_root(values[..].into(), 0, (&mut roots[..]).into());
        prop_assume!(root != 1 << 16);
        prop_assert_eq!(roots, [root as u32; 3]);
    }
}
