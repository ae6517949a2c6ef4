//! What the page says was reached.

use super::Project;

/// The class of each of the first file's lines, from 1 to `last`.
fn marks(page: &str, last: u32) -> Vec<&str> {
    let mark = |line| {
        let (_, rest) = page.split_once(&format!("<div id=\"file-0-{line}\""))?;
        rest.strip_prefix(" class=\"")?.split('"').next()
    };
    (1..=last).map(|line| mark(line).unwrap_or("")).collect()
}

/// The words of one cell in the table of operations.
fn cell<'a>(page: &'a str, op: &str, dtype: &str) -> Option<&'a str> {
    let (_, rest) = page.split_once(&format!("title=\"{op}, {dtype}: "))?;
    rest.split('"').next()
}

#[test]
fn a_line_is_marked_by_what_ran() {
    let project = Project::new("gpu");
    let after = |sizes: &[&str]| {
        let name = |index| format!("{index}.case");
        let names = Vec::from_iter((0..sizes.len()).map(name));
        for (name, sizes) in names.iter().zip(sizes) {
            project.write_case(name, sizes);
        }
        let names = names.iter().map(String::as_str);
        let page = project
            .run(&Vec::from_iter(["replay"].into_iter().chain(names)))
            .html;
        let marks = marks(&page, 10);
        [1, 9, 10].map(|line| marks[line - 1].to_owned())
    };
    let (empty_rows, long_rows) = ("R=1, L=0, S=0", "R=1, L=1000, S=1000");
    assert_eq!(after(&[empty_rows]), ["", "partly", "unreached"]);
    assert_eq!(after(&[empty_rows, long_rows]), ["", "reached", "reached"]);
}

#[test]
fn an_instance_that_was_never_launched_does_not_look_covered() {
    let project = Project::new("gpu");
    project.write("scale.cu", include_str!("../../../examples/scale.cu"));
    project.write(
        "ptx/scale.ptx",
        include_str!("../../../examples/ptx/scale.ptx"),
    );
    let tables = include_str!("../../../examples/scale.toml");
    project.write("scale.toml", tables.split("[scale_f16]").next().unwrap());
    let run = project.run(&["fuzz", "scale.toml", "--cases=100", "--seed=1"]);
    assert!(run.markdown.contains("| kernels launched | 1 of 2 |"));
    assert!(run.html.contains("never launched: scale&lt;__half"));
    assert_eq!(
        marks(&run.html, 8)[4..],
        ["partly", "", "reached", "reached"]
    );
}

#[test]
fn the_engine_shows_all_its_kernels_and_what_was_never_tried() {
    let project = Project::new("gpu");
    let case = "stridefuzz 1 array\na = input(f32, [3, 4])\nb = sum(a[:, ::2], axis=0)\n";
    project.write("sum.case", case);
    let page = project.run(&["replay", "sum.case"]).html;

    // Far from any checkout, and in a module that was never loaded.
    let (_, sort) = page.split_once("kernels&#x2f;sort.cu</span>").unwrap();
    let (sort, _) = sort.split_once("</details>").unwrap();
    assert!(sort.contains("DEVICE") && sort.contains("\"unreached\""));
    assert!(!sort.contains("\"reached\""));

    let rest = "contiguous, offset, permuted, reversed, broadcast, empty, huge";
    let tried = format!("never tried: {rest}; tried: strided");
    assert_eq!(cell(&page, "sum", "f32"), Some(&*tried));
    assert!(!cell(&page, "sum", "f64").unwrap().contains("; tried"));
    assert_eq!(cell(&page, "sqrt", "bool"), None);
}
