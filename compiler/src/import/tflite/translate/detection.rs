//! The custom operator that ends a single-shot detector.

use super::{super::custom_options::CustomOptions, Node, Translator};
use crate::{Result, Value, operators::DetectionPostprocess};

pub(super) const TABLE: &[(&str, Translator)] = &[("TFLite_Detection_PostProcess", postprocess)];

const DEFAULT_DETECTIONS_PER_CLASS: usize = 100;

fn postprocess(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let options = CustomOptions(node.stored.custom_options);
    let real = |name| options.real(name).map(|value| value as f32);
    let detections_per_class = match (options.flag("use_regular_nms")?, options.optional("detections_per_class")?) {
        (false, _) => None,
        (true, None) => Some(DEFAULT_DETECTIONS_PER_CLASS),
        (true, Some(_)) => Some(options.size("detections_per_class")?),
    };
    let operator = DetectionPostprocess {
        classes: options.size("num_classes")?,
        max_detections: options.size("max_detections")?,
        classes_per_detection: options.size("max_classes_per_detection")?,
        detections_per_class,
        score_threshold: real("nms_score_threshold")?,
        iou_threshold: real("nms_iou_threshold")?,
        scales: [real("y_scale")?, real("x_scale")?, real("h_scale")?, real("w_scale")?],
    };
    node.apply(&operator, 0..3)
}
