//! Operators that index by another tensor, and resizing.

use super::{Node, Translator, layout::as_output};
use crate::{
    Result, Value, invalid,
    operators::{Gather, GatherNd, Interpolation, Resize},
};

pub(super) const TABLE: &[(&str, Translator)] = &[
    ("DYNAMIC_UPDATE_SLICE", |node| {
        let (input, update, starts) = (as_output(node, 0)?, as_output(node, 1)?, node.input(2)?);
        Ok(vec![node.builder().update_slice(input, update, starts)?])
    }),
    ("EMBEDDING_LOOKUP", embedding_lookup),
    ("GATHER", |node| {
        let GatherOptions { axis, batch_dims } = node.options()?;
        let from_start = if batch_dims < 0 { batch_dims + node.input_type(1)?.rank() as i32 } else { batch_dims };
        let batch_axes = from_start.try_into().map_err(|_| invalid!("its `batch_dims` is {batch_dims}"))?;
        node.apply(&Gather { axis: axis.into(), batch_axes }, 0..2)
    }),
    ("GATHER_ND", |node| node.apply(&GatherNd {}, 0..2)),
    ("RESIZE_BILINEAR", |node| {
        let options: BilinearOptions = node.options()?;
        resize(node, Interpolation::Bilinear, options.align_corners, options.half_pixel_centers)
    }),
    ("RESIZE_NEAREST_NEIGHBOR", |node| {
        let options: NearestOptions = node.options()?;
        resize(node, Interpolation::Nearest, options.align_corners, options.half_pixel_centers)
    }),
];

tables! {
    BilinearOptions { 2 align_corners: bool, 3 half_pixel_centers: bool }
    GatherOptions { 0 axis: i32, 1 batch_dims: i32 }
    NearestOptions { 0 align_corners: bool, 1 half_pixel_centers: bool }
}

fn embedding_lookup(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let rows = node.apply(&Gather::default(), [1, 0])?;
    let is_hybrid = node.output_element(0)?.dtype != node.input_type(1)?.dtype;
    if is_hybrid { Ok(vec![node.builder().dequantize(rows[0])?]) } else { Ok(rows) }
}

fn resize(
    node: &mut Node<'_, '_>,
    interpolation: Interpolation,
    align_corners: bool,
    half_pixel_centers: bool,
) -> Result<Vec<Value>> {
    let size = node.sizes(1, "size")?.try_into().map_err(|size| invalid!("its `size` of {size:?} is not a pair"))?;
    node.apply(&Resize { size, interpolation, align_corners, half_pixel_centers }, [0])
}
