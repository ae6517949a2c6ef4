//! Runs every family of instructions on edge-rich operands, against an independent reference.
//!
//! With `STRIDEFUZZ_TEST_DEVICE=cuda` the same tests run on a card. `STRIDEFUZZ_TEST_RECORD=DIR`
//! writes each family's PTX, raw results and digests there. A family whose digests from a card are
//! in `answers/` must match them bit for bit as well.

#![allow(clippy::type_complexity, reason = "tables of named closures")]

mod bits;
mod convert;
mod float;
mod form;
mod integer;
mod matrix;
mod memory;
mod operands;
mod real;
mod warp;

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use form::Form;

use crate::bench::Bench;

fn conform(family: &str, forms: &[Form]) {
    let bench = Bench::any_device();
    let recorded = std::fs::read_to_string(format!(
        "{}/tests/vgpu/conformance/answers/{family}.txt",
        env!("CARGO_MANIFEST_DIR")
    ));
    let recorded = recorded.unwrap_or_default();
    let recorded: HashMap<_, _> = recorded
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(digest, name)| (name, digest))
        .collect();
    let ptx = form::module(forms);
    let record = std::env::var_os("STRIDEFUZZ_TEST_RECORD").map(|dir| Path::new(&dir).join(family));
    let save = |extension, bytes: &[u8]| {
        record
            .iter()
            .for_each(|path| std::fs::write(path.with_extension(extension), bytes).unwrap())
    };
    save("ptx", ptx.as_bytes());
    let module = bench.module(&ptx);
    let (mut failures, mut digests, mut raw) = (String::new(), String::new(), Vec::new());
    for (index, form) in forms.iter().enumerate() {
        let (name, results) = (
            &form.name,
            form.run(
                &bench,
                &module.load_function(&format!("form{index}")).unwrap(),
            ),
        );
        raw.extend(results.iter().flat_map(|result| result.to_le_bytes()));
        if let Err(failure) = form.check(&results) {
            writeln!(failures, "{name}: {failure}").unwrap();
        }
        if let Some(digest) = form.digest(&results) {
            writeln!(digests, "{digest} {name}").unwrap();
            if record.is_none() && !recorded.is_empty() && recorded.get(&**name) != Some(&&*digest)
            {
                writeln!(
                    failures,
                    "{name}: the results are not those that the card gave"
                )
                .unwrap();
            }
        }
    }
    save("txt", digests.as_bytes());
    save("raw", &raw);
    assert!(failures.is_empty(), "{failures}");
    bench.assert_quiet();
}

macro_rules! families {
    ($($family:ident),*) => {$(
        #[test]
        fn $family() {
            conform(stringify!($family), &$family::forms());
        }
    )*};
}

families!(bits, convert, float, integer, matrix, memory, warp);
