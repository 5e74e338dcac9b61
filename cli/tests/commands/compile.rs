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
    desk.refuses("compile shapes.tflite --core m4 -o ./shapes.tflite", "the command reads this file");
}

#[test]
fn no_source_and_no_read_only_file_is_replaced() {
    let desk = Desk::new();
    desk.write("m.rs.bin", desk.read("shapes.tflite"));
    desk.refuses("compile m.rs.bin --core m4 --emit rust -o m.rs", "m.rs.bin: the command reads this file");
    desk.refuses("compile shapes.tflite --core m4 --labels labels.txt -o labels.txt", "the command reads this file");
    desk.refuses("firmware shapes.tflite --core m4 -i cross.png -o cross.png", "the command reads this file");

    desk.write("a.tin", "earlier");
    let mut permissions = desk.path("a.tin").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(desk.path("a.tin"), permissions).unwrap();
    desk.refuses("compile shapes.tflite --core m4 -o a.tin", "a.tin: it is read-only");
    assert_eq!(desk.read("a.tin"), b"earlier");
}

#[test]
fn an_archive_keeps_its_tuning_until_it_is_overridden() {
    let desk = Desk::new();
    let first = |words: &str| desk.run(&format!("inspect {words} --json")).json()["functions"][0]["steps"][0].clone();
    let usual = first("shapes.tflite");
    let label = usual["label"].as_str().unwrap();
    desk.run(&format!("compile shapes.tflite --core m4 -o a.tin --tune {label}=0"));
    assert!(first("a.tin")["tuning"] == 0 && usual["tuning"] != 0);
    assert_eq!(first(&format!("a.tin --tune {label}=auto")), usual);

    desk.refuses(&format!("inspect a.tin --tune {label}=99"), "the range is 0 to");
    desk.refuses(&format!("inspect a.tin --tune {label}=reduced-precision"), "does not allow");
    desk.refuses(&format!("inspect a.tin --tune {label}=fast"), "no-tiling");
    desk.refuses("inspect a.tin --tune nothing=0", label);
    desk.refuses("inspect a.tin --tune 3", "LABEL=N");
}

#[test]
fn an_archive_keeps_its_precision_until_it_is_overridden() {
    let desk = Desk::new();
    desk.write("float.tflite", include_bytes!("../../../tests/fixtures/operators/softmax-f32/model.tflite"));
    desk.run("compile float.tflite --core m4 -o a.tin --reduced-precision");
    let is_reduced = |words: &str| desk.run(&format!("inspect {words}")).out.contains("softmax_f32_approximate");
    assert!(is_reduced("a.tin") && is_reduced("a.tin --core rv32"));
    assert!(!is_reduced("float.tflite") && !is_reduced("a.tin --full-precision"));
}
