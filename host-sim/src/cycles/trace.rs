//! Prices what the plugin recorded.

use std::{collections::HashMap, iter::Sum, mem};

use tinwork::Core;
use tinwork_compiler::{bail, invalid};

use super::{
    code::Code,
    instruction::{Bits, Instruction},
    prices::{CODE_MISS, Prices},
    riscv, thumb,
};
use crate::Result;

/// What some code took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Modelled cycles.
    pub cycles: u64,
    /// Instructions executed, markers aside.
    pub instructions: u64,
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| Self {
            cycles: sum.cycles + cost.cycles,
            instructions: sum.instructions + cost.instructions,
        })
    }
}

/// What ran from one marker to the marker that ends it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// What came before the first step's marker, then each step in the order that they ran.
    pub parts: Vec<Cost>,
    /// The span of the section `.stack` that it used, in bytes.
    pub stack: u64,
}

impl Region {
    /// All the parts together.
    pub fn total(&self) -> Cost {
        self.parts.iter().copied().sum()
    }
}

/// The regions of a trace of `code`.
pub(super) fn regions(core: Core, code: &Code, trace: &str) -> Result<Vec<Region>> {
    let (prices, mut known) = (Prices::of(core), HashMap::new());
    let (mut regions, mut parts, mut part) = (Vec::new(), Vec::new(), Cost::default());
    for line in trace.lines() {
        let (word, numbers) = line.split_once(' ').unwrap_or_default();
        let numbers: Vec<u64> = numbers.split(' ').map_while(|number| number.parse().ok()).collect();
        match (word, &*numbers) {
            ("ran", &[from_start, from_end, start, end, count]) => {
                let spans = [[from_start, from_end], [start, end]].map(|span| span.map(|address| address as u32));
                let once = known.entry(spans).or_insert_with(|| price(prices, code, spans));
                let once = once.ok_or_else(|| invalid!("the firmware ran code at {start:#x}, outside `.text`"))?;
                part.cycles += once.cycles * count;
                part.instructions += once.instructions * count;
            }
            ("part", &[misses, extra_accesses]) => {
                part.cycles += misses * CODE_MISS + extra_accesses * prices.extra_access;
                parts.push(mem::take(&mut part));
            }
            ("region", &[stack]) => regions.push(Region { parts: mem::take(&mut parts), stack }),
            _ => bail!("the plugin's trace has the line {line:?}"),
        }
    }
    Ok(regions)
}

/// The cost of a span of code, when it runs after the span `from`.
fn price(prices: Prices, code: &Code, [from, span]: [[u32; 2]; 2]) -> Option<Cost> {
    let (earlier, instructions) = (decode(code, from)?, decode(code, span)?);
    let (mut before, mut cycles) = match earlier.split_last() {
        _ if from[0] == from[1] || from[1] == span[0] => (earlier.last().copied(), 0),
        // Going round a low-overhead loop is free, so its end gives back the cycle that it was charged.
        Some((Instruction::LoopEnd, body)) => (body.last().copied(), -1),
        _ => (None, i64::from(prices.taken_branch)),
    };
    for &instruction in &instructions {
        cycles += i64::from((prices.instruction)(instruction, before.replace(instruction)));
    }
    Some(Cost { cycles: cycles.max(0) as u64, instructions: instructions.len() as u64 })
}

/// The instructions in a span, less the markers.
fn decode(code: &Code, [mut address, end]: [u32; 2]) -> Option<Vec<Instruction>> {
    let mut instructions = Vec::new();
    while address < end {
        let (bits, size) = code.at(address)?;
        if code.marker(bits).is_none() {
            instructions.push(if code.is_riscv { riscv::decode(Bits(bits)) } else { thumb::decode(Bits(bits)) });
        }
        address += size;
    }
    Some(instructions)
}
