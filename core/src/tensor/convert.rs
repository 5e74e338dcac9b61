//! Import and export: copying between tensors of any type, quantisation and strides.

use core::iter::zip;
use core::ops::{Deref, DerefMut};

use super::layout::{Run, Runs, same_shape, tail, tail_mut};
use super::value::Encoding;
use super::{DType, Element, Error, Scalar, Tensor, TensorMut, TensorOver};

impl<B: DerefMut<Target = [u8]>> TensorOver<B> {
    /// Copies the values of a tensor of the same shape into this one.
    ///
    /// Each becomes the nearest value that this tensor can hold. Integers round halves away from zero, saturate, and
    /// take NaN as zero. Plain integers that meet quantised ones of the same type are taken as stored values.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let mut stored = [0u8; 3];
    /// let mut tensor = TensorMut::from_slice(&[3], &mut stored)?.with_quantization(Quantization::new(0.1, 10));
    /// tensor.import(&Tensor::from_slice(&[3], &[-5.0f32, 0.0, 2.0])?)?;
    /// assert_eq!(stored, [0, 10, 30]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn import(&mut self, source: &TensorOver<impl Deref<Target = [u8]>>) -> Result<(), Error> {
        same_shape(self.shape(), source.shape())?;
        let (from, to) = source.encoding.pair(self.encoding)?;
        if from == to
            && let (Ok(input), Ok(output)) = (source.as_bytes(), self.as_bytes_mut())
        {
            copy_bytes(input.len(), input, output);
        } else {
            convert(Runs::new(&source.layout, &self.layout), from, &source.bytes, to, &mut self.bytes);
        }
        Ok(())
    }

    /// Imports every element from a slice in row-major order.
    pub fn import_slice<T: Element>(&mut self, source: &[T]) -> Result<(), Error> {
        self.import(&Tensor::from_slice(self.shape(), source)?)
    }
}

impl<B: Deref<Target = [u8]>> TensorOver<B> {
    /// Copies the values into a tensor of the same shape, converting them as [`import`](Self::import) does.
    ///
    /// ```
    /// # use tinwork::tensor::*;
    /// let mut screen = [0u8; 6];
    /// let mut rows = TensorMut::from_strided_bytes(DType::U8, &[2, 2], &[3, 1], 0, &mut screen)?;
    /// Tensor::from_matrix(&[[1i32, 2], [3, 400]])?.export(&mut rows)?;
    /// assert_eq!(screen, [1, 2, 0, 3, 255, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn export(&self, destination: &mut TensorOver<impl DerefMut<Target = [u8]>>) -> Result<(), Error> {
        destination.import(self)
    }

    /// Exports every element to a slice in row-major order.
    pub fn export_slice<T: Scalar>(&self, destination: &mut [T]) -> Result<(), Error> {
        self.export(&mut TensorMut::from_slice(self.shape(), destination)?)
    }
}

fn convert(runs: Runs, from: Encoding, input: &[u8], to: Encoding, output: &mut [u8]) {
    let runs = runs.in_any_order();
    let run = runs.run;
    for [read, write] in runs {
        convert_run(run, from, tail(input, read), to, tail_mut(output, write));
    }
}

/// Copies the stored elements to a tensor of the same shape and type.
pub(super) fn copy(source: &Tensor<'_>, destination: &mut TensorMut<'_>) {
    let runs = Runs::new(&source.layout, &destination.layout).in_any_order();
    let run = runs.run;
    for [read, write] in runs {
        copy_run(run, source.dtype().size(), tail(source.bytes, read), tail_mut(destination.bytes, write));
    }
}

fn copy_run(run: Run, width: usize, input: &[u8], output: &mut [u8]) {
    match width {
        _ if run.strides == [width; 2] => copy_bytes(run.len * width, input, output),
        1 => each(run, input, output, copy_element::<1>),
        2 => each(run, input, output, copy_element::<2>),
        4 => each(run, input, output, copy_element::<4>),
        _ => each(run, input, output, copy_element::<8>),
    }
}

#[inline]
fn copy_bytes(len: usize, input: &[u8], output: &mut [u8]) {
    if let (Some(input), Some(output)) = (input.get(..len), output.get_mut(..len)) {
        output.copy_from_slice(input);
    }
}

#[inline(always)]
fn copy_element<const WIDTH: usize>(input: &[u8], output: &mut [u8]) {
    if let (Some(from), Some(to)) = (input.first_chunk::<WIDTH>(), output.first_chunk_mut()) {
        *to = *from;
    }
}

#[inline(always)]
fn each(run: Run, input: &[u8], output: &mut [u8], convert: impl Fn(&[u8], &mut [u8])) {
    let [read, write] = run.strides;
    for index in 0..run.len {
        convert(tail(input, index * read), tail_mut(output, index * write));
    }
}

/// Converts one run. Quantising and dequantising are what models need most, so they get loops of their own.
pub(super) fn convert_run(run: Run, from: Encoding, input: &[u8], to: Encoding, output: &mut [u8]) {
    macro_rules! specialise {
        ($($from:ident => $to:ident),+) => {
            match (from.dtype, to.dtype) {
                $((DType::$from, DType::$to) => {
                    let (from, to) = (Encoding { dtype: DType::$from, ..from }, Encoding { dtype: DType::$to, ..to });
                    let input = input.as_chunks::<{ DType::$from.size() }>().0.get(..run.len).unwrap_or_default();
                    for (input, output) in zip(input, output.as_chunks_mut::<{ DType::$to.size() }>().0) {
                        to.write_inline(from.read_inline(input), output);
                    }
                    return;
                })+
                _ => {}
            }
        };
    }
    if from == to {
        return copy_run(run, from.dtype.size(), input, output);
    }
    if run.strides == [from.dtype.size(), to.dtype.size()] {
        specialise!(F32 => I8, F32 => U8, F32 => I16, I8 => F32, U8 => F32, I16 => F32);
    }
    each(run, input, output, |input, output| to.write(from.read(input), output));
}
