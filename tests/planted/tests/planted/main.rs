//! The fuzzer must find each planted bug from an empty corpus, and leave its sound twin alone.

mod campaigns;
mod collective;
mod compilers;
mod libfuzzer;
mod properties;
mod signs;

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A finished run of the command line on a planted subject, in a folder of its own.
struct Run {
    folder: TempDir,
    subject: String,
    status: i32,
    stdout: String,
    report: Value,
}

impl Run {
    fn fuzz(subject: &str, target: &str, cases: u32) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let run = Self {
            folder,
            subject: subject.into(),
            status: 0,
            stdout: String::new(),
            report: Value::Null,
        };
        let (status, stdout) = run.again(&[
            "fuzz",
            target,
            "--seed",
            "1",
            "--cases",
            &cases.to_string(),
            "--json",
            "report.json",
        ]);
        let report = std::fs::read(run.folder.path().join("report.json"))
            .unwrap_or_else(|_| panic!("{stdout}"));
        Self {
            status,
            stdout,
            report: serde_json::from_slice(&report).unwrap(),
            ..run
        }
    }

    /// Runs another command on the same subject, in the same folder.
    fn again(&self, arguments: &[&str]) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_planted"));
        let output = command
            .args(arguments)
            .env("PLANTED", &self.subject)
            .current_dir(&self.folder)
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    fn findings(&self) -> &[Value] {
        self.report["findings"].as_array().unwrap()
    }

    /// The run's one finding, which must be of this kind.
    fn only(&self, kind: &str) -> &Value {
        let kinds: Vec<_> = self
            .findings()
            .iter()
            .map(|finding| &finding["kind"])
            .collect();
        assert_eq!(
            (self.status, &kinds[..]),
            (1, &[&Value::from(kind)][..]),
            "{}",
            self.stdout
        );
        &self.findings()[0]
    }

    fn case_path(&self, finding: &Value) -> PathBuf {
        self.folder.path().join(finding["case"].as_str().unwrap())
    }

    /// The steps of a finding's case.
    fn steps(&self, finding: &Value) -> Vec<String> {
        let text = std::fs::read_to_string(self.case_path(finding)).unwrap();
        text.lines()
            .skip(1)
            .take_while(|line| !line.is_empty())
            .map(String::from)
            .collect()
    }
}
