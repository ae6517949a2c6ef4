//! `fuzz`, `replay`, `shrink`, `init`, `export` and `doctor` on kernel files.

use std::fs;

use tempfile::tempdir;

use super::{copy_sample, edit, root, sample};
use crate::stridefuzz;

fn fuzz(folder: impl AsRef<std::path::Path>, file: &str, cases: &str) -> crate::Output {
    stridefuzz(folder, &["fuzz", file, "--cases", cases, "--seed", "1"])
}

fn all(output: &crate::Output) -> String {
    format!("{}{}", output.stdout, output.stderr)
}

#[test]
fn the_examples_do_what_they_say_from_any_folder() {
    let folder = tempdir().unwrap();
    let run = |name: &str| {
        fuzz(
            &folder,
            root().join("examples").join(name).to_str().unwrap(),
            "600",
        )
    };
    let wrong = run("rowsum.toml");
    assert_eq!(wrong.status, 1, "{wrong:#?}");
    for part in [
        "out-of-bounds: rowsum reads 4 bytes",
        "before argument x",
        "rowsum.cu:10   s += x[base + j];",
        "<<<",
    ] {
        assert!(all(&wrong).contains(part), "{part}: {wrong:#?}");
    }
    assert!(all(&run("differences.toml")).contains("race: differences"));
    assert_eq!(run("scale.toml").status, 0);
}

#[test]
fn a_finding_shrinks_within_the_contract() {
    let folder = sample("faulty", "row_offsets");
    edit(
        &folder.path().join("row_offsets.toml"),
        "\"R <=",
        "\"L % 48 == 0 && R % 3 == 0\", \"R <=",
    );
    let output = fuzz(&folder, "row_offsets.toml", "300");
    assert!(
        all(&output).contains("smallest case    R = 3, L = 96;"),
        "{output:#?}"
    );
}

#[test]
fn a_size_that_the_kernel_compares_against_is_tried() {
    let folder = sample("faulty", "tuned_copy");
    let output = fuzz(&folder, "tuned_copy.toml", "3000");
    assert!(all(&output).contains("R = 1, W = 2880;"), "{output:#?}");
}

#[test]
fn a_case_replays_wherever_it_and_the_checkout_go() {
    let folder = tempdir().unwrap();
    let (before, after) = (folder.path().join("first"), folder.path().join("déjà vu"));
    copy_sample("faulty", "vec_scale", &before.join("my kernels"));
    assert_eq!(fuzz(&before, "my kernels/vec_scale.toml", "50").status, 1);
    fs::rename(&before, &after).unwrap();
    let case = after.join("stridefuzz-out/findings/vec_scale-out-of-bounds.case");
    fs::copy(&case, after.join("kept.case")).unwrap();
    let replay = |case: &std::path::Path| stridefuzz("/", &["replay", case.to_str().unwrap()]);
    assert_eq!(
        [
            replay(&case).status,
            replay(&after.join("kept.case")).status
        ],
        [1, 1]
    );

    edit(&case, "N = 1\n", "N = 999\n");
    assert_eq!(
        stridefuzz(
            &folder,
            &["shrink", case.to_str().unwrap(), "-o", "small/it.case"]
        )
        .status,
        1
    );
    let small = folder.path().join("small/it.case");
    assert!(fs::read_to_string(&small).unwrap().contains("N = 1\n"));

    copy_sample("correct", "vec_scale", &after.join("my kernels"));
    assert_eq!(replay(&small).status, 0);
    fs::remove_dir_all(after.join("my kernels")).unwrap();
    assert!(
        replay(&small)
            .stderr
            .contains("cannot find the kernel file")
    );
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let folder = sample("faulty", "vec_add");
    let plain = fuzz(&folder, "vec_add.toml", "200");
    for name in ["vec_add.toml", "vec_add.ptx"] {
        let file = folder.path().join(name);
        fs::write(
            &file,
            format!(
                "\u{feff}{}",
                fs::read_to_string(&file).unwrap().replace('\n', "\r\n")
            ),
        )
        .unwrap();
    }
    fs::remove_dir_all(folder.path().join("stridefuzz-out")).unwrap();
    let report = |output: &crate::Output| {
        all(output)
            .lines()
            .skip_while(|line| !line.starts_with("misaligned"))
            .take(6)
            .collect::<String>()
    };
    assert!(
        report(&plain).contains("b: f32[4] at offset 4"),
        "{plain:#?}"
    );
    assert_eq!(
        report(&fuzz(&folder, "vec_add.toml", "200")),
        report(&plain)
    );
}

#[test]
fn a_draft_runs_and_overwrites_nothing() {
    let folder = sample("correct", "vec_scale");
    let file = folder.path().join("vec_scale.toml");
    let before = fs::read(&file).unwrap();
    assert_eq!(stridefuzz(&folder, &["init", "vec_scale.ptx"]).status, 2);
    assert_eq!(fs::read(&file).unwrap(), before);

    fs::remove_file(&file).unwrap();
    assert_eq!(stridefuzz(&folder, &["init", "vec_scale.ptx"]).status, 0);
    assert!(fs::read_to_string(&file).unwrap().contains("# GUESS"));
    let output = fuzz(&folder, "vec_scale.toml", "100");
    assert_eq!(output.status, 0, "{output:#?}");
}

#[test]
fn cases_are_exported_with_their_data() {
    let folder = sample("faulty", "max_pool");
    fs::write(
        folder.path().join("k.case"),
        "stridefuzz 1 kernel\nkernel(\"max_pool\", file=\"max_pool.toml\")\nH = 2\nW = 2\n",
    )
    .unwrap();
    let program = stridefuzz(&folder, &["export", "k.case"]).stdout;
    for part in [
        ".entry max_pool",
        "int main(",
        "buffer_x.write(0, \"",
        "dim3(8, 4, 1)",
        "buffer_y.compare(",
    ] {
        assert!(program.contains(part), "{part}: {program}");
    }
    fs::write(
        folder.path().join("a.case"),
        "stridefuzz 1 array\nflip(input(u8, [2], values=[7, 9]))",
    )
    .unwrap();
    let script = stridefuzz(&folder, &["export", "a.case"]).stdout;
    assert!(
        script
            .contains("a = np.array([7, 9], np.uint8).reshape([2])\nb = np.flip(a, tuple([0]))\n"),
        "{script}"
    );
}

#[test]
fn the_doctor_reports_on_each_tool() {
    let output = stridefuzz(root(), &["doctor"]);
    let tools: Vec<_> = output
        .stdout
        .lines()
        .filter_map(|line| line.get(..15))
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .collect();
    assert_eq!(
        (output.status, tools),
        (
            0,
            vec![
                "virtual GPU",
                "card",
                "CUDA compiler",
                "Python",
                "cargo-fuzz"
            ]
        )
    );
}
