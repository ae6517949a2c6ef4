//! The fuzzer must find each planted bug from an empty corpus, and leave its sound twin alone.

mod campaigns;
mod collective;
mod compilers;
mod history;
mod libfuzzer;
mod mishaps;
mod properties;
mod signs;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const PLANTED: &str = env!("CARGO_BIN_EXE_planted");

/// A command's status, and all that it printed.
fn output(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into();
    (output.status.code().unwrap_or(-1), text)
}

/// The last run of the command line on a planted subject, in a folder of its own.
struct Run {
    folder: TempDir,
    subject: String,
    status: i32,
    stdout: String,
    report: Value,
}

impl Run {
    fn new(subject: &str) -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            subject: subject.into(),
            status: 0,
            stdout: String::new(),
            report: Value::Null,
        }
    }

    fn fuzz(subject: &str, target: &str, cases: u32) -> Self {
        let mut run = Self::new(subject);
        run.with_report(&["fuzz", target, "--seed", "1", "--cases", &cases.to_string()]);
        run
    }

    fn with_report(&mut self, arguments: &[&str]) {
        (self.status, self.stdout) = self.again(&[arguments, &["--json", "report.json"]].concat());
        self.report = self.read_report();
    }

    fn read_report(&self) -> Value {
        let report = fs::read(self.folder.path().join("report.json"));
        serde_json::from_slice(&report.expect(&self.stdout)).unwrap()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env("PLANTED", &self.subject)
            .current_dir(&self.folder);
        command
    }

    /// Runs another command on the same subject, in the same folder.
    fn again(&self, arguments: &[&str]) -> (i32, String) {
        output(self.command(PLANTED).args(arguments))
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.path().join(file), text).unwrap();
    }

    /// The contents of the files in a folder that are not hidden, by name.
    fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let entries = fs::read_dir(self.folder.path().join(folder))
            .into_iter()
            .flatten()
            .flatten();
        entries
            .map(|entry| (entry.file_name().into_string().unwrap(), entry.path()))
            .filter(|(name, _)| !name.starts_with('.'))
            .map(|(name, path)| (name, fs::read(path).unwrap()))
            .collect()
    }

    fn kinds(&self) -> Vec<&str> {
        let kinds = self
            .findings()
            .iter()
            .map(|finding| finding["kind"].as_str().unwrap());
        let mut kinds: Vec<_> = kinds.collect();
        kinds.sort_unstable();
        kinds
    }

    fn findings(&self) -> &[Value] {
        self.report["findings"].as_array().unwrap()
    }

    /// The run's one finding, which must be of this kind.
    fn only(&self, kind: &str) -> &Value {
        assert_eq!(
            (self.status, self.kinds()),
            (1, vec![kind]),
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
        let text = fs::read_to_string(self.case_path(finding)).unwrap();
        text.lines()
            .skip(1)
            .take_while(|line| !line.is_empty())
            .map(String::from)
            .collect()
    }
}
