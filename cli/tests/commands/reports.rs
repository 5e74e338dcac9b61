use crate::Desk;

#[test]
fn inspect_states_the_ram_that_a_model_needs() {
    let desk = Desk::new();
    let report = desk.run("inspect shapes.tflite --json").json();
    assert_eq!(report["functions"][0]["inputs"][0]["shape"], serde_json::json!([1, 32, 32, 1]));
    let ram = report["ram"].as_u64().unwrap();
    let end = |buffer: &serde_json::Value| buffer["offset"].as_u64().unwrap() + buffer["bytes"].as_u64().unwrap();
    assert_eq!(report["memory"].as_array().unwrap().iter().map(end).max().unwrap().next_multiple_of(16), ram);
    desk.run(&format!("inspect shapes.tflite --ram {ram}"));
    desk.refuses("inspect shapes.tflite --ram 1000", "its peak is at");
}

#[test]
fn inspect_explains_only_when_asked() {
    let desk = Desk::new();
    let report = desk.run("inspect shapes.tflite --json").json();
    let step = &report["functions"][0]["steps"][0];
    let (kernel, note) = (step["kernel"].as_str().unwrap(), step["notes"][0].as_str().unwrap());
    let brief = desk.run("inspect shapes.tflite").out;
    assert!(brief.contains(kernel) && brief.contains("node 0") && !brief.contains(note));
    assert!(desk.run("inspect shapes.tflite --explain").out.contains(note));
    assert!(desk.run("compile shapes.tflite --core m4 -o a.tin --explain").err.contains(note));
}

#[test]
fn profile_times_each_step_of_the_schedule() {
    let desk = Desk::new();
    let profile = desk.run("profile shapes.tflite --on host --json").json();
    let schedule = &desk.run("inspect shapes.tflite --core host --json").json()["functions"][0];
    let kernels = |report: &serde_json::Value| -> Vec<_> {
        report["steps"].as_array().unwrap().iter().map(|step| step["kernel"].clone()).collect()
    };
    assert_eq!(kernels(&profile), kernels(schedule));
    assert!(profile["nanoseconds"].as_u64().unwrap() > 0);
    desk.refuses("profile shapes.tflite --on sim:m4", "`qemu:m4` gives modelled cycles");
}
