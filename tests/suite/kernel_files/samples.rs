//! Every kernel of `tests/kernels`, in this process and without coverage.

use std::fs;
use std::path::Path;

use stridefuzz::kernel::Kernels;
use stridefuzz::oracles::scramble;
use stridefuzz::{Case, Device, Harness, Verdict};
use tempfile::tempdir;

use super::{copy_sample, root};

pub fn names(kind: &str) -> Vec<String> {
    let paths = fs::read_dir(root().join("tests/kernels").join(kind))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = paths.filter(|path| path.extension().is_some_and(|end| end == "toml"));
    files
        .map(|path| path.file_stem().unwrap().to_str().unwrap().into())
        .collect()
}

pub fn open(file: &Path) -> Harness {
    let attach = |harness: &mut Harness| {
        harness.add(Kernels::open(&[file.into()])?);
        Ok(())
    };
    Harness::open(Device::Virtual, attach).unwrap()
}

fn cases(harness: &Harness, count: u64) -> Vec<Case> {
    let target = &harness.targets()[0];
    (0..count)
        .filter_map(|seed| harness.generate(target, &scramble(seed).to_le_bytes()))
        .collect()
}

#[test]
fn correct_kernels_are_quiet_and_their_cases_are_compared() {
    for name in names("correct") {
        let folder = tempdir().unwrap();
        let mut harness = open(&copy_sample("correct", &name, folder.path()));
        let mut compared = 0;
        for case in cases(&harness, 150) {
            assert_eq!(case.to_string().parse(), Ok(case.clone()));
            match harness.check(&case) {
                Verdict::Agree(_) => compared += 1,
                Verdict::Inconclusive(_) => {}
                other => panic!("{case}\n{other:#?}"),
            }
        }
        assert!(compared >= 120, "{name}: {compared}");
    }
}

#[test]
fn faulty_kernels_are_found() {
    // The first needs the kernel's comparisons as feedback, and the others cases past 2^31.
    let elsewhere = ["tuned_copy", "message_reverse", "pixel_invert"];
    for name in names("faulty")
        .into_iter()
        .filter(|name| !elsewhere.contains(&name.as_str()))
    {
        let folder = tempdir().unwrap();
        let file = copy_sample("faulty", &name, folder.path());
        let text = fs::read_to_string(&file).unwrap();
        let kinds: Vec<_> = text.lines().next().unwrap().split(' ').collect();
        let mut harness = open(&file);
        let target = &harness.targets()[0];
        let is_found = (0..5000u64).any(|seed| {
            let verdict = harness
                .generate(target, &scramble(seed).to_le_bytes())
                .map(|case| harness.check(&case));
            verdict
                .as_ref()
                .and_then(Verdict::finding)
                .is_some_and(|finding| kinds.contains(&finding.kind.to_string().as_str()))
        });
        assert!(is_found, "{name}");
    }
}

#[test]
fn a_contract_steers_and_does_not_reject() {
    type Holds = fn(u64, u64, u64) -> bool;
    let contracts: [(&str, Holds); 6] = [
        ("L % 64 == 0 && S >= L", |_, l, s| l % 64 == 0 && s >= l),
        ("R * L == 360", |r, l, _| r * l == 360),
        ("(L + 3) % 7 == 0 && S == 2 * L + R", |r, l, s| {
            (l + 3) % 7 == 0 && s == 2 * l + r
        }),
        ("L == 96 || L == 160", |_, l, _| l == 96 || l == 160),
        ("R >= 1 && L % R == 0 && L % 8 == 0", |r, l, _| {
            r >= 1 && l % r == 0 && l % 8 == 0
        }),
        ("1000 < L < 1100 && L % 32 == 0", |_, l, _| {
            [1024, 1056, 1088].contains(&l)
        }),
    ];
    for (contract, holds) in contracts {
        let folder = tempdir().unwrap();
        let file = copy_sample("correct", "row_sum", folder.path());
        super::edit(&file, "S >= L", contract);
        let sizes = cases(&open(&file), 500).into_iter().map(|case| match case {
            Case::Kernel(case) => ["R", "L", "S"].map(|name| case.size(name).unwrap()),
            other => panic!("{other}"),
        });
        let mut sizes: Vec<_> = sizes.collect();
        assert!(sizes.len() >= 475, "{contract}: {}", sizes.len());
        assert!(sizes.iter().all(|&[r, l, s]| holds(r, l, s)), "{contract}");
        sizes.sort_unstable();
        sizes.dedup();
        assert!(sizes.len() >= 30, "{contract}: {sizes:?}");
    }
}
