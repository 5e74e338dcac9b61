//! Tells the crate which instruction sets its target has, and dependants where its sources are.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=root={}", env::var("CARGO_MANIFEST_DIR").unwrap_or_default());

    let target = env::var("TARGET").unwrap_or_default();
    println!("cargo::rustc-env=TINWORK_TARGET={target}");

    // Armv6-M and Armv8-M Baseline have no instruction for a 64-bit product.
    println!("cargo::rustc-check-cfg=cfg(short_multiply)");
    if target.starts_with("thumbv6m") || target.starts_with("thumbv8m.base") {
        println!("cargo::rustc-cfg=short_multiply");
    }

    // Every target that is none of the microcontrollers runs the images of `Core::Host`.
    println!("cargo::rustc-check-cfg=cfg(host)");
    if !["thumbv6m", "thumbv7m", "thumbv7em", "thumbv8m", "riscv32"].iter().any(|family| target.starts_with(family)) {
        println!("cargo::rustc-cfg=host");
    }

    // The DSP extension is part of Armv7E-M. On Armv8-M Mainline it is optional, and naming the core vouches for it.
    println!("cargo::rustc-check-cfg=cfg(arm_dsp)");
    if target.starts_with("thumbv7em") || target.starts_with("thumbv8m.main") {
        println!("cargo::rustc-cfg=arm_dsp");
    }

    println!("cargo::rustc-check-cfg=cfg(arm_fpu, arm_helium)");
    if target.starts_with("thumb") && target.ends_with("eabihf") {
        println!("cargo::rustc-cfg=arm_fpu");
        // Like the DSP extension, Helium is used only by an image that names a core which has it.
        if target.starts_with("thumbv8m.main") {
            println!("cargo::rustc-cfg=arm_helium");
        }
    }
}
