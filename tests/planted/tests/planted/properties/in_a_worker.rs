//! Through `Test`, which starts the running test again as its worker.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use stridefuzz::array::ops::Copy;
use stridefuzz::array::{Host, Layout, Op, Order, Subject};
use stridefuzz::{Case, SubjectError, Test, Unsupported};
use tempfile::TempDir;

use super::MERGED_TRANSPOSE;

fn planted(subject: &str) -> Test<'_> {
    Test::new(move |harness| stridefuzz_planted::attach(subject, harness)).cases(300)
}

fn failure(test: Test<'_>) -> String {
    let panic = catch_unwind(AssertUnwindSafe(|| test.run())).expect_err("the test fails");
    *panic.downcast().unwrap()
}

/// The case that ends a failure's message.
fn case_in(message: &str) -> String {
    let case: Case = message.rsplit("\n\n").next().unwrap().parse().unwrap();
    case.to_string()
}

fn corpus(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    folder
}

/// It has only `copy`, which does this.
struct Copier(fn(&Host) -> Result<Host, SubjectError>);

impl Subject for Copier {
    type Tensor = Host;

    fn supports(&self, op: &Op, _: &[&Layout]) -> bool {
        matches!(op, Op::Input(_) | Op::Copy(Copy { order: Order::C }))
    }

    fn upload(&mut self, host: &Host) -> Result<Host, SubjectError> {
        Ok(host.clone())
    }

    fn apply(&mut self, _: &Op, x: &[&Host]) -> Result<Host, SubjectError> {
        self.0(x[0])
    }

    fn download(&mut self, host: &Host) -> Result<Host, SubjectError> {
        Ok(host.clone())
    }
}

fn copier(copy: fn(&Host) -> Result<Host, SubjectError>) -> Test<'static> {
    let test = Test::new(move |harness| {
        harness.array(Copier(copy));
        Ok(())
    });
    test.targets(["strides"]).cases(100)
}

#[test]
fn a_sound_subject_passes() {
    planted("strided:none").run();
}

#[test]
fn a_wrong_result_fails_with_a_small_case() {
    let message = failure(planted("strided:merges-any-axes"));
    assert!(message.contains("reshape gives a view where it must copy"));
    let case = case_in(&message);
    assert!(case.lines().count() <= 5 && case.len() < 200, "{message}");
}

#[test]
fn a_segfault_fails_with_a_small_case() {
    let message = failure(planted("strided:segfaults-on-zero").targets(["reshape"]));
    assert!(
        message.starts_with("crash: reshape dies of SIGSEGV\n\n"),
        "{message}"
    );
    assert!(
        case_in(&message).ends_with("b = reshape(a, [0])\n"),
        "{message}"
    );
}

#[test]
fn a_hang_fails_with_its_case() {
    let test = planted("strided:loops-on-zero").targets(["reshape"]);
    let message = failure(test.patience(Duration::from_secs(1)));
    assert!(
        message.starts_with("hang: reshape never returns"),
        "{message}"
    );
    assert!(case_in(&message).contains("= reshape("), "{message}");
}

#[test]
fn an_abort_fails_with_its_last_words() {
    let message = failure(copier(|x| {
        if x.shape.len() > 1 {
            eprintln!("too many axes");
            std::process::abort();
        }
        Ok(x.clone())
    }));
    assert!(
        message.starts_with("crash: copy dies of SIGABRT\n  too many axes\n"),
        "{message}"
    );
    assert!(case_in(&message).contains("input(f32, [1, "), "{message}");
}

#[test]
#[should_panic(expected = "crash: copy ends the process")]
fn a_subject_that_exits_with_success_does_not_pass() {
    copier(|_| std::process::exit(0)).run();
}

#[test]
#[should_panic(expected = "no case of `strides` was compared: the subject lacks a copier")]
fn a_subject_that_declines_every_case_does_not_pass() {
    copier(|_| Err(Unsupported("a copier".into()).into())).run();
}

#[test]
#[should_panic(expected = "nothing was compared")]
fn no_cases_and_no_corpus_do_not_pass() {
    planted("strided:none").cases(0).run();
}

#[test]
#[should_panic(expected = "the subject has no target `matmul`; it has reshape")]
fn a_target_that_the_subject_lacks_does_not_pass() {
    planted("strided:none").targets(["matmul"]).run();
}

#[test]
#[should_panic(expected = "no such bug")]
fn a_subject_that_cannot_be_opened_does_not_pass() {
    planted("strided:").run();
}

#[test]
#[should_panic(expected = "reshape copies although a view exists")]
fn each_run_in_a_test_has_its_own_subject() {
    for subject in ["strided:none", "strided:never-views"] {
        planted(subject).targets(["reshape"]).run();
    }
}

#[test]
fn every_file_of_the_corpus_that_fails_is_named() {
    let folder = corpus(&[
        ("a.case", b"stridefuzz 1 array\nb = reshape("),
        ("b.case", MERGED_TRANSPOSE.as_bytes()),
        ("c.case", b"stridefuzz 1 array\nb = exp(input(f32, [2]))"),
        ("d.case", b"\xff\x00"),
        ("e.case", b"stridefuzz 999 array\n"),
    ]);
    let message = failure(planted("strided:merges-any-axes").corpus(folder.path()));
    for part in [
        "a.case: line 2",
        "b.case: wrong-shape: reshape gives a view",
        "c.case: not checked: the subject lacks exp",
        "d.case: line 1",
        "e.case: line 1",
    ] {
        assert!(message.contains(part), "{part} is not in {message}");
    }
}

#[test]
fn a_corpus_alone_passes_as_people_save_it() {
    let saved = format!("\u{feff}{}", MERGED_TRANSPOSE.replace('\n', "\r\n"));
    let folder = corpus(&[("a.case", saved.as_bytes()), ("README.md", b"Notes")]);
    planted("strided:none").cases(0).corpus(folder.path()).run();
}

#[test]
#[should_panic(expected = "cannot read no-such-folder")]
fn a_corpus_that_is_not_there_does_not_pass() {
    planted("strided:none").corpus("no-such-folder").run();
}

#[test]
#[should_panic(expected = "no case in")]
fn a_named_corpus_that_is_empty_does_not_pass() {
    planted("strided:none").corpus(corpus(&[]).path()).run();
}

fn knowing(subject: &'static str, keys: &str) -> (Test<'static>, TempDir) {
    let list = format!("[[known]]\nissue = 'reported'\n{keys}");
    let folder = corpus(&[("known.toml", list.as_bytes())]);
    let test = planted(subject).known(folder.path().join("known.toml"));
    (test.targets(["reshape"]), folder)
}

#[test]
#[should_panic(expected = "reshape gives a view where it must copy")]
fn a_known_crash_hides_no_other_bug() {
    let (test, _folder) = knowing("strided:segfaults-and-merges", "kind = 'crash'");
    test.run();
}

#[test]
fn a_known_crash_passes() {
    let (test, _folder) = knowing("strided:segfaults-on-zero", "kind = 'crash'");
    test.run();
}

#[test]
#[should_panic(expected = "a known finding is in the way")]
fn a_list_that_excuses_every_case_does_not_pass() {
    let folder = corpus(&[("known.toml", b"[[known]]\nissue = 'everything'")]);
    let test = copier(|_| Err("broken".into()));
    test.known(folder.path().join("known.toml")).run();
}
