use crate::Desk;

const CHECK: &str = "check shapes.tflite --input input0.npy";

#[test]
fn a_difference_fails_unless_a_limit_allows_it() {
    let desk = Desk::new();
    assert!(desk.run(&format!("{CHECK} --expect output0.npy")).out.ends_with("passed\n"));
    let (shape, mut values) = desk.read_npy::<i8>("output0.npy");
    values[6] += 2;
    desk.write_npy("off.npy", &shape, values);

    assert!(desk.exits(1, &format!("{CHECK} --expect off.npy")).out.contains("at [1, 0, 2]"));
    let report = desk.exits(1, &format!("{CHECK} --expect output_0=off.npy --json")).json();
    assert_eq!((&report["passed"], &report["outputs"][0]["failures"]), (&false.into(), &1.into()));
    for (limit, status) in
        [("ulps=1", 1), ("ulps=2", 0), ("abs=0.007", 1), ("abs=0.008", 0), ("psnr=70", 1), ("psnr=50", 0)]
    {
        desk.exits(status, &format!("{CHECK} --expect off.npy --{limit}"));
    }
}

#[test]
fn real_values_can_be_expected_of_a_quantised_output() {
    let desk = Desk::new();
    let (shape, stored) = desk.read_npy::<i8>("output0.npy");
    for (error, status) in [(0.3, 0), (0.7, 1)] {
        desk.write_npy("real.npy", &shape, stored.iter().map(|&value| (f32::from(value) + 128.0 + error) / 256.0));
        desk.exits(status, &format!("{CHECK} --expect real.npy"));
    }
}

#[test]
fn an_expectation_that_does_not_fit_is_bad_input() {
    let desk = Desk::new();
    desk.refuses(&format!("{CHECK} --expect input0.npy"), "the model has i8[1, 4]");
    desk.write_npy("one.npy", &[1, 4], [0_i8; 4]);
    desk.refuses(&format!("{CHECK} --expect one.npy"), "1 here and 8 in the inputs");
    desk.write_npy("bytes.npy", &[8, 1, 4], [0_u8; 32]);
    desk.refuses(&format!("{CHECK} --expect bytes.npy"), "would be misread");
    desk.refuses(&format!("{CHECK} --abs nan"), "zero or more");
}

#[test]
fn each_layer_is_compared_with_the_plain_kernels() {
    let report = Desk::new().run(&format!("{CHECK} --on sim:m4 --json")).json();
    assert_eq!(report["layers"].as_array().unwrap().len(), 10);
    assert_eq!(report["layers"][0]["source"], "conv_2d, node 0");
    assert!(report["passed"] == true && report["first_departure"].is_null());
}
