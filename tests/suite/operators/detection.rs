//! Suppression of boxes, against a direct statement of the rule.

use tinwork_compiler::{
    DType,
    graph::{Constant, Element},
    operators::DetectionPostprocess,
    plan::evaluate,
};

const BOXES: usize = 90;
const CLASSES: usize = 3;

/// Unit squares in a row, a quarter apart: neighbours overlap by 0.6 and the next ones by a third.
fn detect(operator: &DetectionPostprocess, scores: &[i8]) -> Vec<Vec<f32>> {
    let anchors: Vec<f32> = (0..BOXES).flat_map(|index| [0.5, 0.5 + index as f32 / 4.0, 1.0, 1.0]).collect();
    let shaped = |element: Element, shape: &[usize], list| Some(Constant { ty: element.shaped(shape), ..list });
    let inputs = [
        shaped(DType::F32.into(), &[1, BOXES, 4], Constant::list(&[0_f32; 4 * BOXES])),
        shaped(Element::quantized(DType::I8, 1.0, 0), &[1, BOXES, CLASSES], Constant::list(scores)),
        shaped(DType::F32.into(), &[BOXES, 4], Constant::list(&anchors)),
    ];
    evaluate(operator, &inputs).unwrap().iter().map(Constant::values).collect()
}

/// The score, class and index of each candidate that no better one lies beside.
fn suppress(candidates: impl Iterator<Item = (i8, usize, usize)>, least: i8, most: usize) -> Vec<(i8, usize, usize)> {
    let (mut candidates, mut kept): (Vec<_>, Vec<(i8, usize, usize)>) = (candidates.collect(), Vec::new());
    candidates.sort_by_key(|candidate| -candidate.0);
    for candidate in candidates {
        if candidate.0 >= least && kept.len() < most && kept.iter().all(|other| other.2.abs_diff(candidate.2) > 1) {
            kept.push(candidate);
        }
    }
    kept
}

#[test]
fn both_methods_follow_the_rule_through_ties_and_negative_scores() {
    for (seed, (least, most)) in [(-20, 5), (-20, 120), (0, 30), (9, 30), (30, 4)].into_iter().enumerate() {
        let scores: Vec<_> =
            (0..BOXES * CLASSES).map(|index| ((index + 7 * seed).pow(2) % 101 % 21) as i8 - 10).collect();
        let candidate = |index: usize, class: usize| (scores[index * CLASSES + class], class, index);
        let best = |index| (0..CLASSES).map(|class| candidate(index, class)).min_by_key(|best| -best.0).unwrap();
        let of_class = |class| suppress((0..BOXES).map(|index| candidate(index, class)), least, 12);
        let mut merged: Vec<_> = (0..CLASSES).flat_map(of_class).collect();
        merged.sort_by_key(|winner| -winner.0);
        merged.truncate(most);

        for (detections_per_class, winners) in [(None, suppress((0..BOXES).map(best), least, most)), (Some(12), merged)]
        {
            let operator = DetectionPostprocess {
                classes: CLASSES,
                max_detections: most,
                detections_per_class,
                score_threshold: least.into(),
                iou_threshold: 0.5,
                ..DetectionPostprocess::default()
            };
            let mut expected = vec![vec![0.0; 4 * most], vec![0.0; most], vec![0.0; most], vec![winners.len() as f32]];
            for (row, (score, class, index)) in winners.into_iter().enumerate() {
                let left = index as f32 / 4.0;
                expected[0][4 * row..][..4].copy_from_slice(&[0.0, left, 1.0, left + 1.0]);
                (expected[1][row], expected[2][row]) = (class as f32, score.into());
            }
            assert_eq!(detect(&operator, &scores), expected, "{operator:?}");
        }
    }
}
