//! The report formats. `ci/integrations` holds SARIF to its schema, and opens the page in a browser.

mod coverage;
mod formats;
mod hostile;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::{Output, stridefuzz};

/// The example's bug, without the search for it.
const OVERFLOW: &str = "R=3, L=1, S=1073741824";

/// A checkout, with the example `rowsum` in one of its folders.
struct Project {
    top: TempDir,
    kernels: PathBuf,
}

/// A run, with each of its reports.
struct Run {
    output: Output,
    json: Value,
    sarif: Value,
    junit: String,
    markdown: String,
    html: String,
}

impl Project {
    fn new(folder: &str) -> Self {
        let top = tempdir().unwrap();
        let kernels = top.path().join(folder);
        fs::create_dir_all(top.path().join(".git")).unwrap();
        fs::create_dir_all(kernels.join("ptx")).unwrap();
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
        for file in ["rowsum.cu", "rowsum.toml", "ptx/rowsum.ptx"] {
            fs::copy(examples.join(file), kernels.join(file)).unwrap();
        }
        Self { top, kernels }
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.kernels.join(file), text).unwrap();
    }

    fn edit(&self, file: &str, change: impl FnOnce(&str) -> String) {
        let text = fs::read_to_string(self.kernels.join(file)).unwrap();
        self.write(file, &change(&text));
    }

    fn write_case(&self, file: &str, sizes: &str) {
        let head = "stridefuzz 1 kernel\nkernel(\"rowsum\", file=\"rowsum.toml\")";
        self.write(file, &format!("{head}\n{}\n", sizes.replace(", ", "\n")));
    }

    /// Runs the command in the kernels' folder.
    fn run(&self, arguments: &[&str]) -> Run {
        let formats = ["json", "sarif", "junit", "markdown", "html"];
        let path = |format| self.top.path().join("reports").join(format);
        let options = formats.map(|format| format!("--{format}={}", path(format).display()));
        let options = options.each_ref().map(String::as_str);
        let output = stridefuzz(&self.kernels, &[arguments, &options].concat());
        let read = |format| fs::read_to_string(path(format)).expect(&output.stderr);
        let [json, sarif, junit, markdown, html] = formats.map(read);
        Run {
            output,
            json: json.parse().unwrap(),
            sarif: sarif.parse::<Value>().unwrap()["runs"][0].take(),
            junit,
            markdown,
            html,
        }
    }
}

impl Run {
    /// The name of each JUnit test, with "passed", "failure", "error" or "skipped".
    fn tests(&self) -> Vec<(String, String)> {
        let document = roxmltree::Document::parse(&self.junit).unwrap();
        let tests = document.descendants();
        let tests = tests.filter(|node| node.has_tag_name("testcase"));
        let test = |node: roxmltree::Node| {
            let mut tags = node.children().map(|child| child.tag_name().name());
            let status = tags.find(|tag| ["failure", "error", "skipped"].contains(tag));
            let name = node.attribute("name").unwrap();
            (name.into(), status.unwrap_or("passed").into())
        };
        tests.map(test).collect()
    }

    fn count(&self, status: &str) -> usize {
        self.tests().iter().filter(|test| test.1 == status).count()
    }
}
