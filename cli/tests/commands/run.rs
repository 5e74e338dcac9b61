use std::{fs, io, process};

use crate::Desk;

#[test]
fn names_the_class_of_each_picture() {
    let desk = Desk::new();
    for class in ["circle", "square", "triangle", "cross"] {
        let printed = desk.run(&format!("run shapes.tflite --input {class}.png --labels labels.txt --top 1"));
        assert!(matches!(*printed.out.split_whitespace().collect::<Vec<_>>(), [label, _] if label == class));
        assert!(printed.err.contains("grey, pixel - 128"));
    }
    assert!(desk.run("run shapes.tflite --input circle.png").out.starts_with("  class 0"));
    assert!(desk.run("run shapes.tflite --input circle.png --values").out.starts_with("  output_0: [[0.99"));
}

#[test]
fn reports_each_case_as_json() {
    let report = Desk::new().run("run shapes.tflite --input input0.npy --labels labels.txt --top 9 --json").json();
    assert_eq!(report["cases"].as_array().unwrap().len(), 8);
    let case = &report["cases"][3];
    assert_eq!(case["classes"].as_array().unwrap().len(), 4);
    assert_eq!(case["classes"][0]["label"], "cross");
    assert_eq!(case["classes"][0]["score"], case["outputs"][0]["values"][3]);
}

#[test]
fn writes_outputs_with_the_axis_of_cases() {
    let desk = Desk::new();
    for place in ["host", "sim:m4", "sim:m0plus"] {
        desk.run(&format!("run shapes.tflite --input input0.npy --on {place} --output new/out"));
        assert_eq!(desk.read_npy::<i8>("new/out/output0.npy"), desk.read_npy("output0.npy"));
    }
    desk.run("run shapes.tflite --input circle.png --output new/out");
    assert_eq!(desk.read_npy::<i8>("new/out/output0.npy").0, [1, 4]);
    assert_eq!(desk.list("new/out").len(), 1);
}

#[test]
fn writes_all_outputs_or_none() {
    let desk = Desk::new();
    desk.copy("tests/fixtures/operators/split-i8");
    fs::create_dir_all(desk.path("out/output1.npy")).unwrap();
    desk.write("out/output0.npy", "earlier");
    desk.refuses("run model.tflite --input input0.npy --output out", "output1.npy: it is not a regular file");
    assert_eq!((desk.read("out/output0.npy"), desk.list("out").len()), (b"earlier".to_vec(), 2));
    desk.refuses("run model.tflite --input labels.txt --output other", "not a .npy or PNG file");
    desk.refuses("run model.tflite --input input0.npy --output labels.txt", "it is not a folder");
}

#[test]
fn outputs_neither_replace_inputs_nor_mix_with_those_of_another_model() {
    let desk = Desk::new();
    desk.write("output0.npy", desk.read("input0.npy"));
    desk.refuses("run shapes.tflite --input picture=output0.npy --output .", "the command reads this file");
    desk.write("output1.npy", "earlier");
    desk.refuses("run shapes.tflite --input input0.npy --output .", "output1.npy: this is left from");
    assert_eq!((desk.read("output0.npy"), desk.read("output1.npy")), (desk.read("input0.npy"), b"earlier".to_vec()));
}

#[test]
fn picks_a_function() {
    let desk = Desk::new();
    desk.copy("tests/fixtures/operators/fully_connected-i8-two-signatures");
    desk.run("run model.tflite --function rectified --input rectified-input0.npy --output out");
    assert_eq!(desk.read_npy::<i8>("out/output0.npy"), desk.read_npy("rectified-output0.npy"));
    desk.refuses("run model.tflite --function other --input input0.npy", "\"rectified\"");
}

#[test]
fn reads_labels_as_people_save_them() {
    let desk = Desk::new();
    for text in ["\u{feff}a\r\nb\r\nc\r\nthe cross\r\n\r\n", "a\rb\rc\rthe cross", "a \nb\nc\n the cross \n"] {
        desk.write("labels.txt", text);
        let report = desk.run("run shapes.tflite --input cross.png --labels labels.txt --json").json();
        assert_eq!(report["cases"][0]["classes"][0]["label"], "the cross");
    }
    desk.write("labels.txt", "a\nb\nc\n\x1b[2Jd");
    assert!(desk.run("run shapes.tflite --input cross.png --labels labels.txt").out.contains("\\u{1b}[2Jd"));
    desk.write("labels.txt", "a\nb\n");
    desk.refuses("run shapes.tflite --input cross.png --labels labels.txt", "there are 2 labels");
}

#[test]
fn refuses_bad_models_and_places() {
    let desk = Desk::new();
    desk.write("short.tflite", &desk.read("shapes.tflite")[..5000]);
    desk.refuses("run short.tflite --input cross.png", "short.tflite");
    desk.refuses("run cross.png --input cross.png", "cross.png: not a");
    desk.refuses("run absent.tflite --input cross.png", "absent.tflite");
    desk.refuses("run shapes.tflite --input cross.png --on sim:m5", "the cores are m0plus");
    desk.refuses("run shapes.tflite --input cross.png --linked", "qemu:CORE");
}

#[test]
fn is_quiet_when_its_reader_has_gone() {
    let (desk, (reader, writer)) = (Desk::new(), io::pipe().unwrap());
    drop(reader);
    let mut command = process::Command::new(env!("CARGO_BIN_EXE_tinwork"));
    let done = command.arg("inspect").arg(desk.path("shapes.tflite")).stdout(writer).output().unwrap();
    assert!(done.status.success() && done.stderr.is_empty(), "{done:?}");
}
