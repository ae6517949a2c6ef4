//! What each format says of a finding, a pass, and a run that checked nothing.

use serde_json::{Value, json};

use super::{OVERFLOW, Project};
use crate::stridefuzz;

fn place(location: &Value) -> (&str, u64) {
    let place = &location["physicalLocation"];
    (
        place["artifactLocation"]["uri"].as_str().unwrap(),
        place["region"]["startLine"].as_u64().unwrap(),
    )
}

#[test]
fn a_finding_points_at_its_lines_from_the_top_of_the_checkout() {
    let project = Project::new("gpu/my kernels");
    project.write_case("bad.case", OVERFLOW);
    project.write_case("good.case", "R=2, L=3, S=4");
    let run = project.run(&["replay", "bad.case", "good.case"]);
    assert_eq!(run.output.status, 1, "{:#?}", run.output);

    let (result, file) = (&run.sarif["results"][0], "gpu/my%20kernels/rowsum.cu");
    assert_eq!(result["ruleId"], "out-of-bounds");
    assert_eq!(result["level"], "error");
    assert_eq!(place(&result["locations"][0]), (file, 10));
    assert_eq!(place(&result["relatedLocations"][0]), (file, 7));
    assert_eq!(
        run.sarif["tool"]["driver"]["rules"][0]["id"],
        "out-of-bounds"
    );

    let expected = [("good.case", "passed"), ("bad.case", "failure")];
    assert_eq!(run.tests(), expected.map(|(a, b)| (a.into(), b.into())));
    assert!(run.markdown.starts_with("## stridefuzz: 1 finding\n"));
    assert!(run.html.contains("<h1>1 finding</h1>"));
}

#[test]
fn a_wrong_value_points_at_its_kernel() {
    let project = Project::new("gpu");
    project.edit("rowsum.toml", |text| text.replace("y = sum", "y = 1 + sum"));
    project.write_case("bad.case", "R=2, L=3, S=4");
    let run = project.run(&["replay", "bad.case"]);
    let result = &run.sarif["results"][0];
    assert_eq!(result["ruleId"], "wrong-value");
    assert_eq!(place(&result["locations"][0]), ("gpu/rowsum.cu", 2));
    assert!(run.output.stdout.contains("\n1 case: 1 compared"));
}

#[test]
fn a_fingerprint_outlasts_another_case_another_checkout_and_lines_added_above() {
    let fingerprint = |project: &Project, sizes| {
        project.write_case("bad.case", sizes);
        let result = project.run(&["replay", "bad.case"]).sarif["results"][0].take();
        let line = place(&result["locations"][0]).1;
        (result["partialFingerprints"].to_string(), line)
    };
    let (first, moved) = (Project::new("gpu"), Project::new("gpu"));
    moved.edit("rowsum.cu", |text| "\n".repeat(100) + text);
    moved.edit("ptx/rowsum.ptx", |text| {
        let shift = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [".loc", file, line, ..] if line != "0" => format!(".loc {file} 1{line:0>2} 0\n"),
            _ => format!("{line}\n"),
        };
        text.lines().map(shift).collect()
    });
    let (expected, _) = fingerprint(&first, OVERFLOW);
    let other_case = "R=4, L=2, S=1073741829";
    assert_eq!(fingerprint(&moved, other_case), (expected.clone(), 110));

    // The same line and kind, with no overflow behind it, is another bug.
    first.edit("rowsum.toml", |text| {
        text.replace("f32[R, L]", "f32[R, L - 1]")
    });
    let (other, line) = fingerprint(&first, "R=1, L=3, S=4");
    assert!(line == 10 && other != expected, "{other} at line {line}");
}

#[test]
fn a_known_finding_is_listed_and_fails_nothing() {
    let project = Project::new("gpu");
    project.write_case("bad.case", OVERFLOW);
    let known = "[[known]]\nkernel = \"rowsum\"\nissue = \"https://example.org/7\"\n";
    project.write("known.toml", known);
    let run = project.run(&["replay", "bad.case", "--known", "known.toml"]);
    assert_eq!(run.output.status, 0, "{:#?}", run.output);
    let suppression =
        json!({"kind": "external", "status": "accepted", "justification": "https://example.org/7"});
    assert_eq!(run.sarif["results"][0]["suppressions"][0], suppression);
    assert_eq!(run.sarif["results"][0]["level"], "note");
    assert_eq!(run.tests(), [("bad.case".into(), "skipped".into())]);
    assert_eq!(run.json["findings"][0]["known"], true);
    assert!(run.output.stdout.ends_with("no new findings, 1 known\n"));
}

#[test]
fn only_a_run_that_exits_with_0_is_green_in_any_format() {
    let project = Project::new("gpu");
    project.write("broken.case", "stridefuzz 1 array\na = nonsense(\n");
    project.write_case("good.case", "R=2, L=3, S=4");
    let runs: [(&[_], _, _); 4] = [
        (&["fuzz", "reshape", "--cases=20"], 0, "no findings\n"),
        (&["fuzz", "reshape", "--cases=0"], 3, "nothing was checked"),
        (&["replay", "good.case", "../.git"], 3, "not everything"),
        (&["replay", "good.case", "broken.case"], 2, "and 1 error"),
    ];
    for (arguments, status, headline) in runs {
        let run = project.run(arguments);
        assert_eq!(run.output.status, status, "{:#?}", run.output);
        assert_eq!(run.count("error") == 0, status == 0, "{}", run.junit);
        let invocation = &run.sarif["invocations"][0];
        assert_eq!(invocation["executionSuccessful"], status == 0);
        assert!(run.markdown.contains(headline), "{}", run.markdown);
        assert!(run.html.contains(&format!("class=\"status-{status}\"")));
    }
}

#[test]
fn a_report_that_cannot_be_written_costs_no_other() {
    let project = Project::new("gpu");
    project.write_case("bad.case", OVERFLOW);
    let run = |options: [&str; 2]| {
        let arguments = [&["replay", "bad.case"], &options[..]].concat();
        stridefuzz(&project.kernels, &arguments)
    };
    let full = run(["--json=/dev/full", "--html=page.html"]);
    assert!(full.status == 2 && full.stderr.contains("/dev/full"));
    let page = std::fs::read_to_string(project.kernels.join("page.html")).unwrap();
    assert!(page.contains("cannot write"));

    let forgotten = run(["--json", "rowsum.toml"]);
    assert!(forgotten.status == 2 && forgotten.stderr.contains("named like an input"));

    let clash = run(["--json=report", "--html=./report"]);
    assert!(clash.status == 2 && clash.stderr.contains("two reports"));
}

#[test]
fn an_early_error_replaces_the_last_runs_green_reports() {
    let project = Project::new("gpu");
    project.write_case("good.case", "R=1, L=1, S=1");
    assert_eq!(project.run(&["replay", "good.case"]).output.status, 0);
    for command in [["replay", "good.case"], ["fuzz", "rowsum.toml"]] {
        let run = project.run(&[&command[..], &["--known=missing.toml"]].concat());
        assert_eq!((run.output.status, run.count("error")), (2, 1));
        assert!(
            run.json["errors"][0]
                .as_str()
                .unwrap()
                .contains("missing.toml")
        );
    }
}
