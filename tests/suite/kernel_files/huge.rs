//! Cases past 2^31: the kernels whose files name a line that overflows, and the engine's own.

use std::fs;

use stridefuzz::oracles::scramble;
use stridefuzz::shrink::Failing;
use stridefuzz::{Case, Finding, Harness, Kind, Verdict, report};
use tempfile::tempdir;

use super::samples::{names, open};
use super::{copy_sample, root};

/// The first case, among those drawn, with a finding that names an overflow.
fn first_overflow(harness: &mut Harness) -> Option<Failing> {
    let target = harness.targets().remove(0);
    (0..20_000u64).find_map(|seed| {
        let case = harness.generate(&target, &scramble(seed).to_le_bytes())?;
        let finding = harness.check(&case).finding()?.clone();
        assert!(finding.overflow.is_some(), "{case}\n{finding:#?}");
        Some(Failing { case, finding })
    })
}

fn size(case: &Case, name: &str) -> u64 {
    match case {
        Case::Kernel(case) => case.size(name).unwrap(),
        other => panic!("{other}"),
    }
}

#[test]
fn each_overflow_is_found_and_its_line_is_named() {
    let mut count = 0;
    for name in names("faulty") {
        let folder = tempdir().unwrap();
        let file = copy_sample("faulty", &name, folder.path());
        let text = fs::read_to_string(&file).unwrap();
        let header = |key| text.lines().find_map(|line| line.strip_prefix(key));
        let Some(line) = header("# overflow: ") else {
            continue;
        };
        let Finding { kind, overflow, .. } = first_overflow(&mut open(&file)).expect(&name).finding;
        assert!(
            header("# finds: ").unwrap().contains(&kind.to_string()),
            "{name}: {kind}"
        );
        assert_eq!(overflow.as_deref(), Some(line.trim()));
        count += 1;
    }
    assert!(count >= 11, "{count}");
}

#[test]
fn a_finding_shrinks_to_the_smallest_size_and_gives_the_nearest_that_passes() {
    let folder = tempdir().unwrap();
    let mut harness = open(&copy_sample("faulty", "pixel_invert", folder.path()));
    let failing = first_overflow(&mut harness).unwrap();
    let Failing { case, finding } = harness.shrink(failing);
    assert_eq!(size(&case, "N"), 2_147_483_393);
    let text = report::describe(&finding, None);
    assert!(
        text.contains("2147483393 + 255 wraps in 32 bits")
            && text.contains("passes with N = 2147483392"),
        "{text}"
    );
    assert_eq!(finding.blocks.unwrap().to_string(), "all 128 blocks");
}

#[test]
fn a_narrow_kernel_of_the_engine_overflows_without_its_guard() {
    let file = |wide: u32| {
        let folder = tempdir().unwrap();
        let table =
            fs::read_to_string(root().join("tests/kernels/engine/narrow_copy.toml")).unwrap();
        let table = table
            .replace("../../..", root().to_str().unwrap())
            .replace("wide: u32 = 0", &format!("wide: u32 = {wide}"))
            // In 64 bits, both words are the multiplier.
            .replace("[1, 31]", if wide == 1 { "[0, 0]" } else { "[1, 31]" });
        fs::write(folder.path().join("copy.toml"), table).unwrap();
        (open(&folder.path().join("copy.toml")), folder)
    };
    let (mut unguarded, _folder) = file(0);
    let Failing { case, finding } = first_overflow(&mut unguarded).unwrap();
    assert!(
        matches!(
            finding.kind,
            Kind::OutOfBounds | Kind::WrongValue | Kind::Uninitialized | Kind::Race
        ),
        "{finding:#?}"
    );
    assert!(finding.overflow.unwrap().starts_with("walk.cuh:"));

    let (mut guarded, _folder) = file(1);
    let target = guarded.targets().remove(0);
    let Case::Kernel(mut same) = guarded.generate(&target, &[1]).unwrap() else {
        unreachable!("it is a kernel file")
    };
    same.sizes
        .iter_mut()
        .for_each(|(name, value)| *value = size(&case, name));
    let verdict = guarded.check(&Case::Kernel(same));
    assert!(
        matches!(verdict, Verdict::Agree(agreement) if agreement.huge),
        "{case}\n{verdict:#?}"
    );
}

#[test]
fn lanes_that_lie_4_gib_apart_read_their_own_elements() {
    let folder = tempdir().unwrap();
    let file = copy_sample("correct", "far_lanes", folder.path());
    let mut harness = open(&file);
    for stride in (1 << 29) - 2..=(1 << 29) + 2 {
        let case =
            format!("stridefuzz 1 kernel\nkernel(\"far_lanes\", file={file:?})\nS = {stride}");
        let verdict = harness.check(&case.parse().unwrap());
        assert!(matches!(verdict, Verdict::Agree(_)), "{verdict:#?}");
    }
}

#[test]
fn a_contract_may_allow_only_huge_sizes() {
    let folder = tempdir().unwrap();
    let file = copy_sample("correct", "stride_scale", folder.path());
    super::edit(
        &file,
        "grid",
        "require = [\"N >= 4294967296 && N % 1000003 == 7\"]\ngrid",
    );
    let output = crate::stridefuzz(&folder, &["fuzz", "stride_scale.toml", "--cases", "20"]);
    assert!(
        output.stdout.contains("20 compared (20 past 2^31"),
        "{output:#?}"
    );
}

#[test]
fn a_huge_case_is_exported_as_a_short_program() {
    let folder = tempdir().unwrap();
    let file = copy_sample("faulty", "pixel_invert", folder.path());
    let Case::Kernel(case) = first_overflow(&mut open(&file)).unwrap().case else {
        unreachable!("it is a kernel file")
    };
    let (program, last) = (
        stridefuzz::kernel::export(&case, &[]).unwrap(),
        case.size("N").unwrap() - 1,
    );
    assert!(program.len() < 100_000 && program.contains(".repeat(4099, "));
    assert!(program.contains(&format!("{{{last}, 0x")), "{program}");
}
