//! Counts which code runs after which, and follows the code cache, alignment and the stack.
//!
//! Each line of the trace is a word and some numbers:
//!
//! - `ran FROM_START FROM_END START END COUNT`: how often a span of code ran straight after another.
//! - `part MISSES EXTRA_ACCESSES`: ends a step, or what comes before the first.
//! - `region STACK_BYTES`: ends a region.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    mem,
    ops::Range,
};

use crate::code::{Code, Marker};

/// The code cache holds 2 KiB, and replaces the line that was used longest ago.
const LINE_BYTES: u32 = 16;
const SETS: usize = 32;
const WAYS: usize = 4;
const EMPTY_CACHE: [[u32; WAYS]; SETS] = [[u32::MAX; WAYS]; SETS];

/// The addresses of some instructions that run in a row, and of the byte after them.
type Span = [u32; 2];

/// What QEMU translates as one block is cut into these, so that each marker is alone.
struct Piece {
    span: Span,
    marker: Option<Marker>,
    /// What ran before it in this step, and how often.
    arrivals: Vec<(Span, u64)>,
}

pub struct Recorder {
    code: Code,
    stack: Range<u32>,
    trace: BufWriter<File>,
    pieces: Vec<Piece>,
    blocks: Vec<Range<usize>>,
    is_in_region: bool,
    previous: Span,
    /// The pieces that have arrivals.
    visited: Vec<usize>,
    cache: [[u32; WAYS]; SETS],
    misses: u64,
    extra_accesses: u64,
    /// The lowest word of the stack that the region has touched, and the end of the highest.
    touched: Span,
}

impl Recorder {
    /// `setup` is four words (whether the code is RISC-V, its address, and the bounds of the stack), then the code.
    pub fn new(setup: &[u8], trace: File) -> Option<Self> {
        let (header, bytes) = setup.split_at_checked(16)?;
        let word = |index: usize| u32::from_le_bytes(header.as_chunks().0[index]);
        Some(Self {
            code: Code { is_riscv: word(0) != 0, start: word(1), bytes: bytes.into() },
            stack: word(2)..word(3),
            trace: BufWriter::new(trace),
            pieces: Vec::new(),
            blocks: Vec::new(),
            is_in_region: false,
            previous: [0; 2],
            visited: Vec::new(),
            cache: EMPTY_CACHE,
            misses: 0,
            extra_accesses: 0,
            touched: [0; 2],
        })
    }

    /// Takes the address of each instruction in a block, and returns the block's number.
    pub fn add_block(&mut self, addresses: &[u32]) -> usize {
        let first = self.pieces.len();
        for &address in addresses {
            // Code outside the text, such as a boot ROM, has no markers. In a region, the cycle model refuses it.
            let (bits, size) = self.code.at(address).unwrap_or((0, 2));
            let marker = self.code.marker(bits);
            match self.pieces[first..].last_mut() {
                Some(last) if last.marker.is_none() && marker.is_none() => last.span[1] = address + size,
                _ => self.pieces.push(Piece { span: [address, address + size], marker, arrivals: Vec::new() }),
            }
        }
        self.blocks.push(first..self.pieces.len());
        self.blocks.len() - 1
    }

    pub fn run_block(&mut self, number: usize) -> io::Result<()> {
        for piece in self.blocks[number].clone() {
            match self.pieces[piece].marker {
                Some(Marker::Begin) => {
                    (self.is_in_region, self.previous) = (true, [0; 2]);
                    (self.cache, self.touched) = (EMPTY_CACHE, [u32::MAX, 0]);
                }
                _ if !self.is_in_region => {}
                Some(Marker::End) => {
                    self.is_in_region = false;
                    self.end_part()?;
                    writeln!(self.trace, "region {}", self.touched[1].saturating_sub(self.touched[0]))?;
                    self.trace.flush()?;
                }
                Some(Marker::Step) => {
                    self.end_part()?;
                    self.visit(piece);
                }
                None => self.visit(piece),
            }
        }
        Ok(())
    }

    pub fn access(&mut self, address: u32, bytes: u32) {
        if !self.is_in_region {
            return;
        }
        if address & (bytes.min(4) - 1) != 0 {
            // A word at an odd address takes three accesses, and any other misaligned value two.
            self.extra_accesses += if bytes >= 4 && address & 1 == 1 { 2 } else { 1 };
        }
        if self.stack.contains(&address) {
            self.touched = [self.touched[0].min(address & !3), self.touched[1].max((address & !3) + 4)];
        }
    }

    fn visit(&mut self, number: usize) {
        let Piece { span, arrivals, .. } = &mut self.pieces[number];
        let from = mem::replace(&mut self.previous, *span);
        if arrivals.is_empty() {
            self.visited.push(number);
        }
        match arrivals.iter_mut().find(|(known, _)| *known == from) {
            Some((_, count)) => *count += 1,
            None => arrivals.push((from, 1)),
        }
        for line in span[0] / LINE_BYTES..span[1].div_ceil(LINE_BYTES) {
            let mut moved = line;
            let is_hit = self.cache[line as usize % SETS].iter_mut().any(|way| {
                moved = mem::replace(way, moved);
                moved == line
            });
            self.misses += u64::from(!is_hit);
        }
    }

    fn end_part(&mut self) -> io::Result<()> {
        for number in self.visited.drain(..) {
            let Piece { span: [start, end], arrivals, .. } = &mut self.pieces[number];
            for ([from_start, from_end], count) in arrivals.drain(..) {
                writeln!(self.trace, "ran {from_start} {from_end} {start} {end} {count}")?;
            }
        }
        writeln!(self.trace, "part {} {}", mem::take(&mut self.misses), mem::take(&mut self.extra_accesses))
    }
}
