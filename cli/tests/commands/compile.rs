use tinwork_compiler::{
    AlignedBytes, Core,
    tinwork::{Image, Program, kernels},
};

use crate::Desk;

#[test]
fn an_archive_works_wherever_a_model_does() {
    let desk = Desk::new();
    desk.run("compile shapes.tflite --core m4 --labels labels.txt -o a.tin");
    assert!(desk.run("run a.tin --input square.png").out.starts_with("  square"));
    desk.run("check a.tin --input input0.npy --expect output0.npy --on sim:rv32");
    desk.run("compile a.tin --core m4 -o b.tin");
    assert_eq!(desk.read("a.tin"), desk.read("b.tin"));
}

#[test]
fn an_image_loads_and_is_no_model() {
    let desk = Desk::new();
    desk.run("compile shapes.tflite --core m33 --emit image -o image");
    let bytes = AlignedBytes::from(&*desk.read("image"));
    assert_eq!(Image::load(&bytes, &kernels::ALL).unwrap().about().core, Core::M33);
    desk.refuses("inspect image", "an image for a device");
}

#[test]
fn a_module_comes_with_its_constants() {
    let desk = Desk::new();
    desk.run("compile shapes.tflite --core m4 --emit rust -o shapes.rs");
    assert!(String::from_utf8(desk.read("shapes.rs")).unwrap().contains("\"shapes.rs.bin\""));
    assert_eq!(
        desk.run("inspect shapes.tflite --core m4 --json").json()["constants"],
        desk.read("shapes.rs.bin").len()
    );
}

#[test]
fn a_failure_keeps_the_earlier_file() {
    let desk = Desk::new();
    desk.write("a.tin", "earlier");
    desk.refuses("compile shapes.tflite --core m4 --ram 100 -o a.tin", "more than the 100 allowed");
    assert_eq!(desk.read("a.tin"), b"earlier");
    desk.refuses("compile shapes.tflite --core m4 -o absent/a.tin", "absent/a.tin");
    desk.refuses("compile shapes.tflite --core m4 -o ./shapes.tflite", "the model itself");
}
