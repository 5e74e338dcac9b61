//! The arithmetic of a step: the fastest that is proved exact for its filters, and the weights packed for it.

use tinwork::kernels::{Arithmetic, Conv, DType, Epilogue, Gemm, Packing, Sharing};

use crate::{
    Result, ensure,
    kernels::{
        conv::Filter,
        requantize::{Channel, Fit},
    },
};

const GROUP: usize = Gemm::GROUP as usize;

/// The arithmetic of one step, proved exact for its filters, with the constants of each channel and of the unused ones
/// that fill the last group.
pub(super) struct Scheme {
    pub packing: Packing,
    pub epilogue: Epilogue,
    pub shift: u32,
    pub sharing: Sharing,
    /// What each channel's sum starts from.
    starts: Vec<i32>,
    /// The words that follow each group's weights.
    fitted: Vec<[i32; 2]>,
    /// Each channel's words of scale, or one group's if all are the same.
    pub scales: Vec<Vec<i32>>,
}

impl Scheme {
    pub fn best(conv: &Conv, filters: &[Filter], may_fit: bool) -> Result<Self> {
        let unused = Channel { bias: 0, sums: 0..=0, ..filters[0].channel.clone() };
        let channels = filters.iter().map(|filter| &filter.channel).chain(std::iter::repeat(&unused));
        let channels: Vec<_> = channels.take(filters.len().next_multiple_of(GROUP)).collect();
        if conv.arithmetic == Arithmetic::I16Wide {
            let fits = |channel: &&Channel| Channel { bias: 0, ..(*channel).clone() }.has_headroom(0);
            ensure!(channels.iter().all(fits), "a sum of products can exceed 32 bits");
            return Ok(Self::plain(Epilogue::PlainWide, &channels));
        }
        let sums_fit = |pair: &[Filter]| match pair {
            [even, odd] => even.weights.iter().zip(&odd.weights).all(|(even, odd)| *even > i8::MIN || *odd >= 0),
            _ => true,
        };
        let (may_sum, is_byte) = (filters.chunks(2).all(sums_fit), conv.output == DType::I8);
        let fitted = || (may_fit && may_sum && is_byte).then(|| Self::fitted(&channels))?;
        let summed = || (may_sum && is_byte).then(|| Self::rounded(Packing::Summed, &channels))?;
        let mixed = || (may_sum && !is_byte).then(|| Self::mixed(&channels))?;
        let apart = || is_byte.then(|| Self::rounded(Packing::Apart, &channels))?;
        Ok(fitted()
            .or_else(summed)
            .or_else(mixed)
            .or_else(apart)
            .unwrap_or_else(|| Self::plain(Epilogue::Plain, &channels)))
    }

    fn new(packing: Packing, epilogue: Epilogue, starts: Vec<i32>, mut scales: Vec<Vec<i32>>) -> Self {
        let repeats = |period: usize| scales.iter().zip(scales.iter().skip(period)).all(|(a, b)| a == b);
        // The words of a mixed epilogue depend on whether their channel is even.
        let sharing = match epilogue {
            Epilogue::Rounded if repeats(1) => Sharing::Channels,
            _ if repeats(GROUP) => Sharing::Groups,
            _ => Sharing::None,
        };
        scales.truncate(if sharing == Sharing::None { usize::MAX } else { GROUP });
        Self { packing, epilogue, shift: 0, sharing, starts, fitted: Vec::new(), scales }
    }

    pub fn plain(epilogue: Epilogue, channels: &[&Channel]) -> Self {
        // A 32-bit sum wraps the same way wherever its bias is added, and a bias in the sum lets channels share a scale.
        let split =
            |channel: &Channel| if epilogue == Epilogue::Plain { (channel.bias as i32, 0) } else { (0, channel.bias) };
        let scale = |channel: &&Channel| {
            let bias = split(channel).1;
            vec![channel.multiplier.mantissa, channel.multiplier.shift, bias as i32, (bias >> 32) as i32]
        };
        Self::new(
            Packing::Apart,
            epilogue,
            channels.iter().map(|channel| split(channel).0).collect(),
            channels.iter().map(scale).collect(),
        )
    }

    fn rounded(packing: Packing, channels: &[&Channel]) -> Option<Self> {
        let constants = channels.iter().enumerate().map(|(index, channel)| {
            let extra_bits = if packing == Packing::Summed { extra_bits(index) } else { 0 };
            match second_rounding(channel).filter(|(_, shift)| *shift > 0 && channel.has_headroom(extra_bits.max(1))) {
                Some((addend, shift)) => {
                    Some(((channel.bias as i32) << extra_bits, vec![channel.multiplier.mantissa, addend, shift]))
                }
                None => channel.constant().map(|result| (0, vec![0, result, 0])),
            }
        });
        let (starts, scales): (_, Vec<Vec<i32>>) = constants.collect::<Option<_>>()?;
        let shift = Some(scales[0][2]).filter(|shift| *shift < 24 && scales.iter().all(|scale| scale[2] == *shift));
        Some(Self { shift: shift.unwrap_or(0) as u32, ..Self::new(packing, Epilogue::Rounded, starts, scales) })
    }

    fn mixed(channels: &[&Channel]) -> Option<Self> {
        let constants = channels.iter().enumerate().map(|(index, channel)| {
            let (extra_bits, left) = (extra_bits(index), channel.multiplier.shift.max(0) + 1);
            let before = if extra_bits > 0 { extra_bits as i32 - left } else { left };
            match second_rounding(channel).filter(|_| left <= 8 && channel.has_headroom(extra_bits.max(left as u32))) {
                Some((addend, right)) => {
                    let after = if right > 0 { right | i32::MIN } else { 0 };
                    Some((
                        (channel.bias as i32) << extra_bits,
                        vec![channel.multiplier.mantissa, addend, before, after],
                    ))
                }
                None => channel.constant().map(|result| (0, vec![0, result, 0, 0])),
            }
        });
        let (starts, scales): (_, Vec<Vec<i32>>) = constants.collect::<Option<_>>()?;
        let epilogue = if scales.iter().all(|scale| scale[3] == 0) { Epilogue::Enlarged } else { Epilogue::Mixed };
        Some(Self::new(Packing::Summed, epilogue, starts, scales))
    }

    /// A shift that all channels share saves an instruction, but leaves some with a coarser multiplier.
    fn fitted(channels: &[&Channel]) -> Option<Self> {
        let ramps = channels.iter().map(|channel| channel.straight_ramp()).collect::<Option<Vec<_>>>()?;
        let attempt = |shared: Option<i32>| {
            let fits = channels.iter().zip(&ramps).enumerate().map(|(index, (channel, ramp))| {
                let (shift, extra) = (shared.unwrap_or(channel.finest_shift()).try_into().ok()?, extra_bits(index));
                // A start that centres the sums leaves the most room on both sides.
                let centre = -((channel.sums.start() + channel.sums.end()) << extra) / 2;
                Fit::search(channel, ramp, shift, extra, centre, true)
                    .map(|fit| (fit.start, [fit.multiplier, fit.addend]))
            });
            let (starts, fitted) = fits.collect::<Option<_>>()?;
            Some(Self {
                shift: shared.unwrap_or(0) as u32,
                fitted,
                ..Self::new(Packing::Summed, Epilogue::Fitted, starts, Vec::new())
            })
        };
        let shared = channels.iter().map(|channel| channel.finest_shift()).min().filter(|shift| *shift > 0);
        shared.and_then(|shift| attempt(Some(shift))).or_else(|| attempt(None))
    }

    pub fn pack(&self, gemm: &Gemm, filters: &[Filter]) -> Vec<i32> {
        let positions: Vec<usize> =
            (0..gemm.patches.elements()).map(|element| gemm.position(element) as usize).collect();
        let weight = |channel: usize, element: usize| {
            filters.get(channel).map_or(0, |filter| i16::from(filter.weights[element]))
        };
        let is_summed = self.packing == Packing::Summed;
        let mut words = Vec::new();
        for first in (0..filters.len()).step_by(GROUP) {
            // An even channel's sum has the odd one's taken from it at the end.
            let carried =
                |channel: usize| if is_summed && channel.is_multiple_of(2) { self.starts[channel + 1] } else { 0 };
            words.extend((first..first + GROUP).map(|channel| self.starts[channel].wrapping_add(carried(channel))));
            let mut steps = vec![[[0_i16; 2]; 2]; gemm.steps as usize];
            for (element, position) in positions.iter().enumerate() {
                for (pair, halves) in steps[position / 2].iter_mut().enumerate() {
                    let (even, odd) = (weight(first + 2 * pair, element), weight(first + 2 * pair + 1, element));
                    halves[position % 2] = 256 * even + if is_summed { odd } else { odd & 0xff };
                }
            }
            words
                .extend(steps.as_flattened().iter().map(|[low, high]| i32::from(*high) << 16 | i32::from(*low as u16)));
            words.extend(self.fitted.iter().skip(first).take(GROUP).flatten());
        }
        words
    }
}

/// The addend and the shift that are the reference's right shift and zero point, unless the addend is too large to add
/// to a product of 30 bits.
fn second_rounding(channel: &Channel) -> Option<(i32, i32)> {
    let shift = (-channel.multiplier.shift).max(0);
    let addend = (i64::from(channel.zero_point) << shift) + (1 << shift >> 1);
    (shift < 31 && addend.abs() < 1 << 30).then_some((addend as i32, shift))
}

/// With summed weights, a channel's sum comes out times two to this power.
fn extra_bits(channel: usize) -> u32 {
    if channel.is_multiple_of(2) { 8 } else { 0 }
}
