//! Every regression case passes on the built-in engine.

use crate::stridefuzz;

#[test]
fn the_corpus_replays_without_a_finding() {
    let output = stridefuzz(env!("CARGO_MANIFEST_DIR"), &["replay"]);
    assert_eq!(output.status, 0, "{output:#?}");
}

#[test]
fn a_missing_or_empty_corpus_does_not_pass() {
    let folder = tempfile::tempdir().unwrap();
    let missing = stridefuzz(&folder, &["replay"]);
    assert!(
        missing.status == 2 && missing.stderr.contains("cannot read corpus"),
        "{missing:#?}"
    );
    std::fs::create_dir(folder.path().join("corpus")).unwrap();
    let empty = stridefuzz(&folder, &["replay"]);
    assert!(
        empty.status == 3 && empty.stdout.contains("no case in corpus was compared"),
        "{empty:#?}"
    );
}
