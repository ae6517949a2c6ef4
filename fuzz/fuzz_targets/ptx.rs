#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| stridefuzz_vgpu::device::exercise(text));
