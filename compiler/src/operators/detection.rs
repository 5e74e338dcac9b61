//! The last step of a single-shot detector.

use tinwork::{
    kernels::{Detect, Reals},
    tensor::{DType, Quantization},
};

use super::{Argument, Inputs, Operator};
use crate::{
    Result, Value, ensure,
    graph::TensorType,
    plan::{Dense, Lowering},
};

operators! {
    /// Decodes boxes from their offsets to anchors, and suppresses those that overlap a better one. Gives the boxes
    /// (top, left, bottom, right), their classes, their scores and their number, as f32. Spare rows are zeros.
    pub struct DetectionPostprocess as detection_postprocess(offsets: Value, scores: Value, anchors: Value) -> [Value; 4] {
        /// The number of classes. `scores` may have one more before them, for the background.
        pub classes: usize,
        /// The most boxes to give.
        pub max_detections: usize = 10,
        /// The rows of output for each box, which list its best classes if all classes compete.
        pub classes_per_detection: usize = 1,
        /// If set, boxes compete only within a class, and each class has at most this many.
        pub detections_per_class: Option<usize>,
        /// The least score of a box.
        pub score_threshold: f32,
        /// The greatest intersection over union of two boxes that compete.
        pub iou_threshold: f32 = 0.6,
        /// Divides the offsets of y, x, height and width.
        pub scales: [f32; 4] = [10.0, 10.0, 5.0, 5.0],
    }
}

fn reals(input: &TensorType, width: usize) -> Result<Reals> {
    input.expect(&[DType::F32, DType::I8, DType::U8])?;
    let stored = if input.dtype.is_float() { Quantization::new(1.0, 0) } else { input.quantization()? };
    Ok(Reals { dtype: input.dtype, scale: stored.scale.to_bits(), zero_point: stored.zero_point, width: width as u32 })
}

impl DetectionPostprocess {
    fn kernel(&self, offsets: &TensorType, scores: &TensorType, anchors: &TensorType) -> Result<Detect> {
        let ([batch, count, coordinates], [_, _, columns]) = (offsets.dims("offsets")?, scores.dims("scores")?);
        ensure!(batch == 1 && count > 0 && coordinates >= 4, "`offsets` is {offsets}, not one batch of boxes");
        let agree = scores.shape[..2] == [1, count] && anchors.shape == [count, 4];
        ensure!(agree, "it has {count} boxes, but `scores` is {scores} and `anchors` is {anchors}");
        let (classes, iou) = (self.classes, self.iou_threshold);
        let fits = classes > 0 && matches!(columns.checked_sub(classes), Some(0 | 1));
        ensure!(fits, "its `classes` is {classes}, but `scores` has {columns} for each box");
        ensure!(iou > 0.0 && iou <= 1.0, "its `iou_threshold` is {iou}, and must be above 0 and at most 1");
        ensure!(self.scales.iter().all(|scale| scale.is_normal()), "its `scales` are {:?}", self.scales);
        let positive = |attribute: &str, value: usize| {
            ensure!(value > 0 && u32::try_from(value).is_ok(), "its `{attribute}` is {value}");
            Ok(value as u32)
        };
        Ok(Detect {
            count: count as u32,
            offsets: reals(offsets, coordinates)?,
            scores: reals(scores, columns)?,
            anchors: reals(anchors, 4)?,
            divisors: self.scales.map(f32::to_bits),
            classes: classes as u32,
            detections: positive("max_detections", self.max_detections)?,
            rows_each: positive("classes_per_detection", self.classes_per_detection)?,
            per_class: self.detections_per_class.map_or(Ok(0), |most| positive("detections_per_class", most))?,
            min_score: self.score_threshold.to_bits(),
            max_overlap: iou.to_bits(),
        })
    }
}

impl Operator for DetectionPostprocess {
    fn infer(&self, inputs: &Inputs<Argument>) -> Result<Vec<TensorType>> {
        self.kernel(&inputs[0], &inputs[1], &inputs[2])?;
        let rows = self.max_detections.saturating_mul(self.classes_per_detection);
        Ok([&[1, rows, 4][..], &[1, rows], &[1, rows], &[1]].map(|shape| TensorType::new(DType::F32, shape)).into())
    }

    fn lower(&self, plan: &mut Lowering<'_>, inputs: &Inputs<Dense>, outputs: &[Dense]) -> Result<()> {
        let operands: Vec<_> = inputs.iter().chain(outputs).map(|dense| dense.slot).collect();
        plan.call(self.kernel(&inputs[0], &inputs[1], &inputs[2])?, &operands)
    }
}
