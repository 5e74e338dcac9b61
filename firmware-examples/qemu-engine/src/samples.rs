//! What two sensors measured.

/// For each moment, the sample of each sensor.
pub const SAMPLES: [[[f32; 3]; 2]; 4] = [
    [[0.1, 0.0, 0.2], [0.0, 0.9, 0.3]],
    [[0.8, -0.3, 0.1], [-0.4, 0.2, 0.7]],
    [[0.6, 0.2, -0.5], [0.1, -0.6, 1.1]],
    [[-0.2, 2.4, 0.0], [0.3, 0.0, 0.4]],
];
