//! How files become inputs, seen through models that give their inputs back.

use image::{DynamicImage, GrayImage, RgbImage, RgbaImage};
use npyz::{Order, WriteOptions, WriterBuilder};
use tinwork_compiler::{
    DType, FunctionBuilder,
    graph::{Element, TensorType},
};

use crate::Desk;

/// A desk with `echo.tin`, whose output is its input.
fn echoing(element: impl Into<Element>, shape: &[usize]) -> Desk {
    let mut builder = FunctionBuilder::new("main");
    let input = builder.placeholder("x", TensorType::new(element, shape)).unwrap();
    builder.retain(input).unwrap();
    let desk = Desk::new();
    desk.write_archive("echo.tin", &builder.finish().unwrap().into());
    desk
}

fn halves() -> Element {
    Element::quantized(DType::I8, 0.5, 10)
}

#[track_caller]
fn echo<T: npyz::Deserialize>(desk: &Desk, file: &str) -> Vec<T> {
    desk.run(&format!("run echo.tin --input {file} --output out"));
    desk.read_npy("out/output0.npy").1
}

#[test]
fn either_order_of_axes_and_of_bytes() {
    let desk = echoing(DType::I16, &[2, 3]);
    for (order, stored) in [(Order::C, [1_i16, 2, 3, 4, 5, 600]), (Order::Fortran, [1, 4, 2, 5, 3, 600])] {
        for dtype in ["<i2", ">i2"] {
            let mut file = Vec::new();
            let options = WriteOptions::new().dtype(npyz::DType::Plain(dtype.parse().unwrap())).order(order);
            let mut writer = options.shape(&[2, 3]).writer(&mut file).begin_nd().unwrap();
            writer.extend(stored).and_then(|()| writer.finish()).unwrap();
            desk.write("x.npy", file);
            assert_eq!(echo::<i16>(&desk, "x.npy"), [1, 2, 3, 4, 5, 600]);
        }
    }
}

#[test]
fn only_axes_of_cases_and_of_the_batch_may_differ() {
    let desk = echoing(DType::I8, &[1, 2, 3]);
    let fitting: [(&[u64], &[u64]); 4] =
        [(&[1, 2, 3], &[1, 2, 3]), (&[2, 3], &[1, 2, 3]), (&[1, 1, 2, 3], &[1, 1, 2, 3]), (&[5, 2, 3], &[5, 1, 2, 3])];
    for (given, written) in fitting {
        let values: Vec<_> = (0..given.iter().product::<u64>() as i8).collect();
        desk.write_npy("x.npy", given, values.clone());
        desk.run("run echo.tin --input x.npy --output out");
        assert_eq!(desk.read_npy("out/output0.npy"), (written.to_vec(), values));
    }
    for shape in [&[6][..], &[1, 6], &[1, 3, 2], &[2, 3, 1]] {
        desk.write_npy("x.npy", shape, 0..6_i8);
        desk.refuses("run echo.tin --input x.npy", &format!("i8{shape:?}, and the model has i8[1, 2, 3]"));
    }
    desk.write_npy("x.npy", &[0, 1, 2, 3], 0..0_i8);
    desk.refuses("run echo.tin --input x.npy", "no cases");
}

#[test]
fn floats_are_quantised_with_a_note() {
    let desk = echoing(halves(), &[3]);
    desk.write_npy("x.npy", &[3], [-1.0_f64, 2.2, 1000.0]);
    assert_eq!(echo::<i8>(&desk, "x.npy"), [8, 14, 127]);
    let note = desk.run("run echo.tin --input x.npy").err;
    assert!(note.contains("scale 0.5") && note.contains("1 of 3 values were out of range"), "{note}");
    desk.write_npy("x.npy", &[3], [0.0, f32::NAN, 0.0]);
    desk.refuses("run echo.tin --input x.npy", "NaN");
}

#[test]
fn integers_are_never_misread_or_saturated() {
    let desk = echoing(halves(), &[2]);
    desk.write_npy("x.npy", &[2], [0_u8, 200]);
    desk.refuses("run echo.tin --input x.npy", "would be misread");

    let desk = echoing(DType::I32, &[2]);
    desk.write_npy("x.npy", &[2], [-7_i64, 1 << 30]);
    assert_eq!(echo::<i32>(&desk, "x.npy"), [-7, 1 << 30]);
    desk.write_npy("x.npy", &[2], [0_i64, 1 << 31]);
    desk.refuses("run echo.tin --input x.npy", "element 1");
    desk.write_npy("x.npy", &[2], [16_777_217.0_f64, 0.0]);
    desk.refuses("run echo.tin --input x.npy", "give integers");
}

#[test]
fn a_header_cannot_claim_more_than_the_file_holds() {
    let desk = echoing(DType::I8, &[2]);
    for shape in ["(99999999999,)", "(4294967296, 4294967296, 2)"] {
        let header = format!("{{'descr': '|i1', 'fortran_order': False, 'shape': {shape}}}\n");
        desk.write("x.npy", [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat());
        desk.refuses("run echo.tin --input x.npy", "cut short");
    }
}

#[test]
fn inputs_go_by_name_or_in_order_and_optional_ones_can_be_left_out() {
    let (mut builder, ty) = (FunctionBuilder::new("main"), TensorType::new(DType::I8, [1]));
    let inputs = [builder.placeholder("a", ty.clone()), builder.optional_placeholder("b", ty, &[9_i8])];
    inputs.into_iter().try_for_each(|input| builder.retain(input?)).unwrap();
    let desk = Desk::new();
    desk.write_archive("two.tin", &builder.finish().unwrap().into());
    desk.write_npy("x.npy", &[2, 1], [1_i8, 2]);
    desk.write_npy("y=5.npy", &[1], [5_i8]);
    desk.write_npy("z.npy", &[3, 1], [0_i8; 3]);
    let outputs = |inputs: &str| {
        desk.run(&format!("run two.tin {inputs} --output out"));
        ["out/output0.npy", "out/output1.npy"].map(|file| desk.read_npy::<i8>(file).1)
    };
    assert_eq!(outputs("-i x.npy -i y=5.npy"), [[1, 2], [5, 5]]);
    assert_eq!(outputs("-i x.npy -i a=y=5.npy"), [[5, 5], [1, 2]]);
    assert_eq!(outputs("-i x.npy"), [[1, 2], [9, 9]]);
    desk.refuses("run two.tin -i b=x.npy", "no file was given for the input `a`");
    desk.refuses("run two.tin -i a=x.npy -i a=x.npy", "`a` is given twice");
    desk.refuses("run two.tin -i c=x.npy", "nothing is called `c`");
    desk.refuses("run two.tin -i x.npy -i x.npy -i x.npy", "too many files");
    desk.refuses("run two.tin -i x.npy -i z.npy", "3 cases, and an earlier input has 2");
}

#[test]
fn every_kind_of_png_gives_the_same_pixels() {
    let desk = echoing(halves(), &[1, 16, 16, 1]);
    let grey = DynamicImage::from(GrayImage::from_raw(16, 16, (0..=255).collect()).unwrap());
    let kinds: [DynamicImage; 6] = [
        grey.to_luma_alpha8().into(),
        grey.to_luma16().into(),
        grey.to_rgb8().into(),
        grey.to_rgba8().into(),
        grey.to_rgba16().into(),
        grey,
    ];
    for picture in kinds {
        picture.save(desk.path("x.png")).unwrap();
        assert_eq!(echo::<i8>(&desk, "x.png"), (-128..=127).collect::<Vec<_>>(), "{:?}", picture.color());
    }
}

#[test]
fn a_transparent_picture_is_refused() {
    let desk = echoing(DType::U8, &[1, 1, 2, 1]);
    // Black ink on a clear sheet, which without its alpha is all black.
    RgbaImage::from_raw(2, 1, vec![0, 0, 0, 255, 0, 0, 0, 0]).unwrap().save(desk.path("x.png")).unwrap();
    desk.refuses("run echo.tin -i x.png", "transparent pixels");
}

#[test]
fn a_name_cannot_add_lines_to_a_report() {
    let name = "x\npassed\x1b[2J";
    let mut builder = FunctionBuilder::new(name);
    let input = builder.placeholder(name, TensorType::new(DType::I8, [1])).unwrap();
    builder.retain(input).unwrap();
    let desk = Desk::new();
    desk.write_archive("odd.tin", &builder.finish().unwrap().into());
    desk.write_npy("x.npy", &[1], [1_i8]);
    desk.write_npy("y.npy", &[1], [2_i8]);
    for (status, words) in
        [(0, "run odd.tin -i x.npy"), (0, "inspect odd.tin"), (1, "check odd.tin -i x.npy --expect y.npy")]
    {
        let report = desk.exits(status, words).out;
        assert!(report.contains(r"x\npassed\u{1b}[2J") && !report.contains("\npassed"), "{words}: {report}");
    }
}

#[test]
fn a_picture_must_suit_the_input() {
    let with_picture = |element: DType, shape: &[usize]| {
        let desk = echoing(element, shape);
        RgbImage::from_raw(2, 1, vec![1, 2, 3, 4, 5, 255]).unwrap().save(desk.path("x.png")).unwrap();
        desk
    };
    assert_eq!(echo::<u8>(&with_picture(DType::U8, &[1, 1, 2, 3]), "x.png"), [1, 2, 3, 4, 5, 255]);
    with_picture(DType::U8, &[1, 2, 1, 3])
        .refuses("run echo.tin -i x.png", "2 wide and 1 high, and the model takes 1 by 2");
    with_picture(DType::F32, &[1, 1, 2, 3]).refuses("run echo.tin -i x.png", "which range");
    with_picture(DType::U8, &[6]).refuses("run echo.tin -i x.png", "a picture needs");
}
