//! The geometry of boxes.

/// Top, left, bottom and right.
pub(super) type Corners = [f32; 4];

/// The box that lies at `offsets / divisors` from an anchor. All three are in the order y, x, height, width.
pub(super) fn corners(offsets: [f32; 4], divisors: [f32; 4], anchor: [f32; 4]) -> Corners {
    let [[top, bottom], [left, right]] = [0, 1].map(|axis| {
        let centre = offsets[axis] / divisors[axis] * anchor[axis + 2] + anchor[axis];
        let half = 0.5 * libm::expf(offsets[axis + 2] / divisors[axis + 2]) * anchor[axis + 2];
        [centre - half, centre + half]
    });
    [top, left, bottom, right]
}

/// The intersection of two boxes over their union. An empty box overlaps nothing.
pub(super) fn overlap(a: Corners, b: Corners) -> f32 {
    let area = |[top, left, bottom, right]: Corners| (bottom - top).max(0.0) * (right - left).max(0.0);
    let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    if shared > 0.0 { shared / (area(a) + area(b) - shared) } else { 0.0 }
}
